"""flannel, Calico and Cilium: how each is recognised, and what its settings ask of the hosts."""

import json
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

from bootstrap.config.spec import Addon

# A mirror may join a name's parts with a dash. Tetragon and calicoctl come from the same makers, and are no network.
_IMAGES = {
    "flannel": re.compile(r"flannel[^/]*$"),
    "calico": re.compile(r"(calico[/-](node|cni)|tigera[/-]operator)$"),
    "cilium": re.compile(r"(^|[/-])cilium$"),
}
_BPF = ("BPF_SYSCALL", "BPF_JIT", "CGROUP_BPF", "NET_CLS_BPF", "NET_CLS_ACT", "NET_SCH_INGRESS")
_FLANNEL_PORTS = {"vxlan": 8472, "wireguard": 51820, "udp": 8285}
_FLANNEL_DEVICES = {"flannel.1": "vxlan", "flannel-wg": "wireguard", "flannel0": "udp"}
IPIP = "4"
"""IP-in-IP is a protocol of its own, and has no ports."""


class Port(NamedTuple):
    protocol: str
    number: int
    plugin: str

    def __str__(self) -> str:
        return "IP-in-IP (protocol 4)" if self.protocol == IPIP else f"{self.number}/{self.protocol}"


class Needs(NamedTuple):
    ports: tuple[Port, ...]
    kernel_options: tuple[str, ...]
    replaces_kube_proxy: bool = False


@dataclass(frozen=True)
class Evidence:
    """The file says how a plugin is set up. Else kube-system's ConfigMaps do, or else the members."""

    objects: tuple[Addon, ...]
    stored: Mapping[str, Mapping[str, str]]
    devices: Collection[str]
    """The members' network devices that have an address."""
    listening: Collection[int]

    def config_map(self, *names: str) -> Mapping[str, Any]:
        maps = (addon for addon in self.objects if addon.ref.kind == "ConfigMap" and addon.ref.name in names)
        given = (*(addon.data.get("data") for addon in maps), *map(self.stored.get, names))
        return next((data for data in given if isinstance(data, Mapping)), {})

    def first(self, kind: str, name: str) -> Any:
        return next((addon.data for addon in self.objects if (addon.ref.kind, addon.ref.name) == (kind, name)), None)


def plugins_in(images: Iterable[str]) -> set[str]:
    repositories = {re.sub(r":[^/]*$", "", image.partition("@")[0]) for image in images}
    return {plugin for plugin, pattern in _IMAGES.items() if any(map(pattern.search, repositories))}


def field(data: Any, *path: str) -> Any:
    """Nothing has validated an add-on yet."""
    for key in path:
        data = data.get(key) if isinstance(data, Mapping) else None
    return data


def entries(data: Any, *path: str) -> list[Any]:
    return value if isinstance(value := field(data, *path), list) else []


def variables(workload: Any) -> dict[str, Any]:
    """Those of its containers. One that comes from elsewhere has None."""
    pod = field(workload, "spec", "template") or workload
    listed = (entry for container in entries(pod, "spec", "containers") for entry in entries(container, "env"))
    return {str(field(entry, "name")): field(entry, "value") for entry in listed}


def flannel_config(config_map: Any) -> Any:
    with suppress(ValueError, RecursionError):
        return json.loads(str(field(config_map, "net-conf.json")))


def needs_of(plugin: str, evidence: Evidence) -> Needs:
    return {"flannel": _flannel, "calico": _calico, "cilium": _cilium}[plugin](evidence)


def _port(given: Any, default: int) -> int:
    return int(given) if re.fullmatch("[1-9][0-9]{0,4}", str(given)) and int(given) < 2**16 else default


def _flannel(evidence: Evidence) -> Needs:
    config = flannel_config(evidence.config_map("kube-flannel-cfg", "canal-config"))
    running = (kind for device, kind in _FLANNEL_DEVICES.items() if device in evidence.devices)
    backend = field(config, "Backend")
    kind = str(field(backend, "Type") or next(running, "vxlan"))
    given = field(backend, "ListenPort" if kind == "wireguard" else "Port")
    numbers = [_port(given, _FLANNEL_PORTS[kind])] if kind in _FLANNEL_PORTS else []
    if kind == "wireguard" and field(config, "EnableIPv6"):
        numbers.append(_port(field(backend, "ListenPortV6"), 51821))
    return Needs(tuple(Port("udp", number, "flannel") for number in numbers), ("VXLAN",) * (kind == "vxlan"))


def _calico(evidence: Evidence) -> Needs:
    uses = set(_calico_features(evidence))
    numbers = {"bgp": ("tcp", 179), "ipip": (IPIP, 0), "vxlan": ("udp", 4789), "typha": ("tcp", 5473)}
    numbers |= {"wireguard": ("udp", 51820), "wireguard6": ("udp", 51821)}
    options = {"ipip": ("NET_IPIP",), "vxlan": ("VXLAN",), "bpf": _BPF}
    return Needs(
        tuple(Port(*port, "calico") for feature, port in numbers.items() if feature in uses),
        tuple(option for feature, needed in options.items() if feature in uses for option in needed),
        "bpf" in uses,
    )


def _calico_features(evidence: Evidence) -> Iterator[str]:
    felix = field(evidence.first("FelixConfiguration", "default"), "spec")
    node = variables(evidence.first("DaemonSet", "calico-node"))
    yield from ["wireguard"] * bool(field(felix, "wireguardEnabled") or "wireguard.cali" in evidence.devices)
    yield from ["wireguard6"] * bool(field(felix, "wireguardEnabledV6") or "wg-v6.cali" in evidence.devices)
    yield from ["bpf"] * bool(field(felix, "bpfEnabled") or node.get("FELIX_BPFENABLED") == "true")
    yield from ["ipip"] * ("tunl0" in evidence.devices)
    yield from ["vxlan"] * ("vxlan.calico" in evidence.devices or "vxlan-v6.calico" in evidence.devices)
    yield from (feature for feature, port in (("bgp", 179), ("typha", 5473)) if port in evidence.listening)
    if installation := evidence.first("Installation", "default"):
        yield from _operator_features(field(installation, "spec"))
    elif settings := evidence.config_map("calico-config", "canal-config"):
        backend = settings.get("calico_backend")
        yield from ["bgp"] * (backend == "bird")
        yield from ["typha"] * (settings.get("typha_service_name", "none") != "none")
        yield from ["ipip"] * (node.get("CALICO_IPV4POOL_IPIP") in ("Always", "CrossSubnet"))
        yield from ["vxlan"] * (backend == "vxlan" or node.get("CALICO_IPV4POOL_VXLAN") in ("Always", "CrossSubnet"))
    elif not {179, 5473} & {*evidence.listening}:
        yield from _operator_features({})


def _operator_features(installation: Any) -> Iterator[str]:
    network = field(installation, "calicoNetwork")
    yield "typha"
    yield from ["bpf"] * (field(network, "linuxDataplane") == "BPF")
    if field(installation, "cni", "type") not in (None, "Calico"):
        return
    yield from ["bgp"] * (field(network, "bgp") != "Disabled")
    for pool in [{}] if field(network, "ipPools") is None else calico_pools(installation):
        default = "None" if ":" in str(field(pool, "cidr")) else "IPIP"
        yield str(field(pool, "encapsulation") or default).removesuffix("CrossSubnet").lower()


def calico_pools(installation: Any) -> list[Any]:
    """Of an Installation's spec. A pool for load balancers' addresses gives none to pods."""
    pools = entries(installation, "calicoNetwork", "ipPools")
    return [pool for pool in pools if field(pool, "allowedUses") != ["LoadBalancer"]]


def _cilium(evidence: Evidence) -> Needs:
    settings = evidence.config_map("cilium-config")
    # Before 1.14 `tunnel` held both the mode and the protocol.
    tunnel = settings.get("tunnel") or settings.get("tunnel-protocol") or "vxlan"
    tunnel = "disabled" if settings.get("routing-mode") == "native" else tunnel
    ports = (
        []
        if tunnel == "disabled"
        else [("udp", _port(settings.get("tunnel-port"), 8472 if tunnel == "vxlan" else 6081))]
    )
    ports += [("tcp", 4240)] * (settings.get("enable-health-checking") != "false")
    ports += [("udp", 51871)] * (settings.get("enable-wireguard") == "true")
    return Needs(
        tuple(Port(*port, "cilium") for port in ports),
        (*_BPF, *["VXLAN"] * (tunnel == "vxlan")),
        settings.get("kube-proxy-replacement") in ("true", "strict"),
    )
