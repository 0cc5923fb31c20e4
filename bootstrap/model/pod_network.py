"""The pod network: who sets it up, its ranges, and what it needs between the nodes."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from ipaddress import ip_network
from typing import NamedTuple

from bootstrap.artifacts.needs import workload_images
from bootstrap.config.spec import Addon, Spec
from bootstrap.config.values import FORMS
from bootstrap.model.network_plugins import (
    Evidence,
    Needs,
    Port,
    calico_pools,
    field,
    flannel_config,
    needs_of,
    plugins_in,
    variables,
)
from bootstrap.model.roster import Host
from bootstrap.probe.cluster import ClusterFacts
from bootstrap.probe.host import Network

CNI_BIN, CNI_CONF = "/opt/cni/bin", "/etc/cni/net.d"


class Pool(NamedTuple):
    """A pod range that an add-on names."""

    network: Network
    plugin: str
    file: str
    line: int


@dataclass(frozen=True)
class PodNetwork:
    routed: bool
    """Kubewright sets it up: a bridge on each node, and a route to every other node's pod range."""
    pod_ranges: tuple[Network, ...]
    service_ranges: tuple[Network, ...]
    needs: Mapping[str, Needs]
    """Of flannel, calico and cilium, those that the file or the cluster has."""
    pools: tuple[Pool, ...] = ()
    expected: bool = True
    """False while the operator has yet to bring one: the Nodes then stay NotReady."""

    @property
    def bridge(self) -> str | None:
        """The device on each node that its pods are behind, where Kubewright makes it."""
        return "kubewright0" if self.routed else None

    @property
    def plugins(self) -> frozenset[str]:
        return frozenset(self.needs)

    @property
    def replaces_kube_proxy(self) -> bool:
        return any(needs.replaces_kube_proxy for needs in self.needs.values())

    @property
    def ports(self) -> tuple[Port, ...]:
        """Those that must be open between the nodes."""
        return tuple(port for needs in self.needs.values() for port in needs.ports)

    @property
    def ranges(self) -> tuple[Network, ...]:
        return (*self.pod_ranges, *self.service_ranges)


def pod_network(spec: Spec, cluster: ClusterFacts | None, members: Sequence[Host]) -> PodNetwork:
    """A running cluster keeps its ranges. A plugin is known by the add-ons' images, or the members' CNI config."""
    pods, services = spec.pod_subnet or "", spec.service_subnet
    if cluster and cluster.configuration:
        stored = cluster.configuration.get("networking", {})
        pods, services = stored.get("podSubnet", ""), stored.get("serviceSubnet", "")
    routed = spec.cluster.network == "routed"
    stored_maps = cluster.config_maps if cluster else {}
    types = " ".join({name for host in members for name in cni_types(host)})
    plugins = plugins_in(workload_images(spec)) | {name for name in ("flannel", "calico", "cilium") if name in types}
    # Canal is Calico's plugin over flannel's tunnels.
    plugins |= {"flannel"} if "calico" in plugins and "canal-config" in stored_maps else set()
    evidence = Evidence(
        spec.objects,
        stored_maps,
        devices={device.name for host in members for device in host.facts.interfaces if device.addresses},
        listening={port for host in members for port in host.facts.listening},
    )
    return PodNetwork(
        routed=routed,
        pod_ranges=_ranges(pods),
        service_ranges=_ranges(services),
        needs={plugin: needs_of(plugin, evidence) for plugin in sorted(plugins)},
        pools=tuple(_pools(spec)),
        expected=routed or bool(spec.addons or spec.charts) or any(host.node and host.node.ready for host in members),
    )


def cni_types(host: Host) -> list[str]:
    """The plugins that its CNI config files call."""
    texts = (text for path, text in host.facts.files.items() if path.startswith(f"{CNI_CONF}/"))
    return re.findall(r'"type"\s*:\s*"([^"]+)"', "".join(texts))


def _ranges(subnets: str) -> tuple[Network, ...]:
    return tuple(ip_network(subnet.strip(), strict=False) for subnet in subnets.split(",") if subnet)


def _pools(spec: Spec) -> Iterator[Pool]:
    for addon in spec.objects:
        for plugin, text in _named_ranges(addon):
            if isinstance(text, str) and FORMS["cidr"].fits(text):
                yield Pool(ip_network(text, strict=False), plugin, addon.file, addon.line)


def _named_ranges(addon: Addon) -> Iterator[tuple[str, object]]:
    if addon.ref.kind == "ConfigMap":
        settings = addon.data.get("data")
        yield from (("flannel", field(flannel_config(settings), key)) for key in ("Network", "IPv6Network"))
        if addon.ref.name == "cilium-config" and field(settings, "ipam") == "cluster-pool":
            yield from (("cilium", text) for text in str(field(settings, "cluster-pool-ipv4-cidr")).split())
    elif (addon.ref.group, addon.ref.kind) == ("operator.tigera.io", "Installation"):
        yield from (("calico", field(pool, "cidr")) for pool in calico_pools(addon.data.get("spec")))
    else:
        yield "calico", variables(addon.data).get("CALICO_IPV4POOL_CIDR")
