"""The remote reader's raw answer, as typed facts."""

import hashlib
import json
import re
import shlex
import sys
import warnings
from collections.abc import Iterator, Mapping, Sequence
from ipaddress import ip_interface, ip_network
from typing import Any

from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from bootstrap.core.architectures import ARCHITECTURES
from bootstrap.core.documents import mapping_in
from bootstrap.core.versions import Version
from bootstrap.probe import host

# Old kubeadm releases gave their CAs the serial number 0. Hosts are parsed in threads, where catch_warnings is unsafe.
warnings.filterwarnings("ignore", "Parsed a (negative )?serial number", module=__name__)


def parse_host(address: str, raw: Mapping[str, Any]) -> host.HostFacts:
    """`raw` also has `asked`, the controller's clock before and after the reading, and `ssh_address`."""
    files, commands = raw.get("files", {}), raw["commands"]
    (asked, answered), (began, ended) = raw["asked"], raw["time"]
    memory = re.search(r"MemTotal:\s*(\d+)", files.get("/proc/meminfo", ""))
    unread = dict(raw["unread"])
    try:
        state = _state(files.get(host.STATE, "{}"))
    except (ValueError, TypeError, AttributeError) as error:
        state, unread[host.STATE] = host.State(), str(error)

    def output(name: str) -> str | host.Unknown:
        return host.Unknown(unread[name]) if name in unread else str(commands.get(name, ""))

    links, swap_units = json.loads(commands.get("addresses") or "[]"), output("swap_units")
    routes = json.loads(commands.get("routes") or "[]")
    return host.HostFacts(
        address=address,
        ssh_address=raw["ssh_address"],
        python=raw["python"],
        hostname=raw["hostname"],
        arch=ARCHITECTURES.get(raw["machine"], raw["machine"]),
        kernel=raw["kernel"],
        os=_os(files.get("/etc/os-release", "")),
        cpus=raw["cpus"],
        memory=int(memory.group(1)) * 1024 if memory else 0,
        free_inotify=raw.get("free_inotify"),
        fixed_conntrack_max=raw.get("fixed_conntrack_max"),
        clock=(ended - answered, began - asked),
        interfaces=tuple(_interfaces(links)),
        routes=(*_routes(routes, "0.0.0.0/0"), *_routes(json.loads(commands.get("routes6") or "[]"), "::/0")),
        pod_routes=tuple(sys.intern(f"{route['dst']} {route['gateway']}") for route in routes if _is_pod_route(route)),
        listening=frozenset(raw.get("listening", ())),
        tools=raw["tools"],
        units=dict(_units(commands.get("units", ""))),
        disks={path: host.Disk(**disk) for path, disk in raw.get("disks", {}).items()},
        paths=frozenset(raw.get("paths", ())),
        files=files,
        local_ips=frozenset(ip["local"] for link in links for ip in link.get("addr_info", ()) if "local" in ip),
        iptables_rules=output("iptables"),
        ufw_status=output("ufw"),
        kernel_config=output("kernel_config"),
        swap_units=dict(re.findall(r"(?m)^(\S+\.swap) +(\S+)", swap_units))
        if isinstance(swap_units, str)
        else swap_units,
        firewalld=raw.get("firewalld"),
        runtimes={name: _runtime(name, runtime) for name, runtime in raw.get("runtimes", {}).items()},
        kubelet=_kubelet(raw["kubelet"], files, commands) if raw.get("kubelet") else None,
        kubeadm=Version.search(commands.get("kubeadm", "")),
        kubectl=Version.search(commands.get("kubectl", "")),
        runc=Version.search(commands.get("runc", "")),
        # The second line lists versions of the protocol.
        cni_plugins=Version.search(raw.get("cni_plugin", "").partition("\n")[0]),
        packages=dict(_packages(commands)),
        static_pods=tuple(parse_static_pods(files)),
        certificates=dict(_certificates(raw.get("certificates", {}), unread)),
        kubeconfigs=raw.get("kubeconfigs", {}),
        api=_api(raw["api"]) if raw.get("api") else None,
        etcd=_etcd(raw["etcd"]) if raw.get("etcd") else None,
        encryption_keys=tuple(raw.get("encryption_keys", ())),
        state=state,
        lock=raw["lock"],
        unread=unread,
    )


def parse_flags(words: Sequence[str]) -> tuple[tuple[str, str], ...]:
    """`--a=1 --b 2 --c`, as names and values."""
    flags = []
    for word, following in zip(words, [*words[1:], "-"], strict=False):
        if word.startswith("-"):
            name, equals, value = word.lstrip("-").partition("=")
            flags.append((name, value if equals else "true" if following.startswith("-") else following))
    return tuple(flags)


def _os(text: str) -> host.Os:
    values = dict(word.split("=", 1) for word in shlex.split(text, comments=True) if "=" in word)
    return host.Os(values.get("ID", "unknown"), values.get("VERSION_ID", ""), values.get("PRETTY_NAME", "unknown"))


def _interfaces(links: Sequence[Mapping[str, Any]]) -> Iterator[host.Interface]:
    for link in links:
        usable = (ip for ip in link.get("addr_info", ()) if ip.get("scope") == "global")
        addresses = tuple(ip_interface(f"{ip['local']}/{ip['prefixlen']}") for ip in usable)
        if "ifname" in link and link.get("link_type") != "loopback":
            yield host.Interface(link["ifname"], link.get("address"), link["mtu"], addresses)


def _is_pod_route(route: Mapping[str, Any]) -> bool:
    return route.get("protocol") == "211" and "gateway" in route and "/" in route["dst"]


def _routes(routes: list[dict[str, Any]], default: str) -> Iterator[host.Route]:
    for route in (route for route in routes if not _is_pod_route(route)):
        first = route.get("nexthops", [route])[0]
        destination = ip_network(default if route["dst"] == "default" else route["dst"], strict=False)
        if not destination.is_link_local and not destination.is_multicast:
            yield host.Route(destination, first.get("gateway"), first.get("dev"))


def _units(text: str) -> Iterator[tuple[str, host.Unit]]:
    for block in text.strip().split("\n\n"):
        shown = dict(line.split("=", 1) for line in block.splitlines() if "=" in line)
        if shown.get("LoadState") == "loaded":
            unit = host.Unit(
                exists=True,
                active=shown["ActiveState"] == "active",
                sub_state=shown["SubState"],
                enabled=shown.get("UnitFileState") == "enabled",
                environment=shown.get("Environment", ""),
            )
            yield shown["Id"].removesuffix(".service"), unit


def _runtime(name: str, raw: Mapping[str, Any]) -> host.Runtime:
    systemd_cgroup = raw["docker"] == "systemd" if raw.get("docker") else None
    config = json.loads(raw.get("config") or "{}")
    if runtimes := config.get("containerd"):
        default = runtimes.get("runtimes", {}).get(runtimes.get("defaultRuntimeName"), {})
        systemd_cgroup = bool((default.get("options") or {}).get("SystemdCgroup"))
    return host.Runtime(
        name=name,
        socket=raw["socket"],
        version=Version.search(raw.get("version") or raw.get("installed", "")),
        cri=raw.get("cri"),
        error=raw.get("error"),
        running="cri" in raw or raw.get("listens", False),
        spawned_by_docker=raw.get("parent") == "dockerd",
        config_path=raw.get("config_path"),
        files=raw.get("files", {}),
        images=frozenset(raw.get("images", ())),
        systemd_cgroup=systemd_cgroup,
        pause_image=config.get("sandboxImage"),
    )


def _kubelet(raw: Mapping[str, Any], files: Mapping[str, str], commands: Mapping[str, str]) -> host.Kubelet:
    flags = parse_flags(raw["argv"][1:])
    config = {**files, **raw["files"]}.get(dict(flags).get("config", host.KUBELET_CONFIG), "")
    return host.Kubelet(
        path=raw["path"],
        installed=Version.search(raw["installed"]),
        running=Version.search(raw["running"]),
        flags=flags,
        unit_text=commands.get("kubelet_unit", ""),
        files=raw["files"],
        config=mapping_in(config),
    )


def _packages(commands: Mapping[str, str]) -> Iterator[tuple[str, host.Package]]:
    for form, command in (("deb", "dpkg"), ("rpm", "rpm")):
        for name, version, wish in re.findall(r"(?m)^([\w-]+) (\S+) ([ih])[iUFWt]\b", commands.get(command, "")):
            yield name, host.Package(form, version, wish == "h")


def parse_static_pods(files: Mapping[str, str]) -> Iterator[host.StaticPod]:
    for path, text in files.items():
        manifest = mapping_in(text) if path.startswith("/etc/kubernetes/manifests/") else {}
        match manifest:
            case {"kind": "Pod", "metadata": {"name": str(name)}, "spec": {"containers": [dict(first), *_]}}:
                words = [str(word) for key in ("command", "args") for word in first.get(key) or ()]
                yield host.StaticPod(path, name, str(first.get("image", "")), parse_flags(words), manifest)


def _certificates(texts: Mapping[str, str], unread: dict[str, str]) -> Iterator[tuple[str, host.Certificate]]:
    for path, text in texts.items():
        try:
            yield path, parse_certificate(path, text)
        except ValueError as error:
            unread[path] = str(error)


def parse_certificate(path: str, text: str) -> host.Certificate:
    certificate = x509.load_pem_x509_certificate(text.encode())
    extensions = [extension.value for extension in certificate.extensions]
    key = certificate.public_key().public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)
    return host.Certificate(
        path=path,
        subject=certificate.subject.rfc4514_string(),
        names=tuple(
            str(n.value)
            for extension in extensions
            if isinstance(extension, x509.SubjectAlternativeName)
            for n in extension
        ),
        not_before=certificate.not_valid_before_utc,
        not_after=certificate.not_valid_after_utc,
        key_hash=f"sha256:{hashlib.sha256(key).hexdigest()}",
    )


def _api(raw: Mapping[str, Any]) -> host.ApiServer:
    return host.ApiServer(raw["server"], Version.search(raw.get("version", "")), raw.get("error"))


def _etcd(raw: Mapping[str, Any]) -> host.Etcd:
    status = raw.get("status", {})
    return host.Etcd(
        error=raw.get("error"),
        version=Version.search(status.get("version", "")),
        id=int(status.get("header", {}).get("member_id", 0)),
        leader=int(status.get("leader", 0)),
        size=int(status.get("dbSize", 0)),
        size_in_use=int(status.get("dbSizeInUse", 0)),
        members=tuple(
            host.EtcdPeer(int(peer["ID"]), peer.get("name", ""), peer["peerURLs"][0], peer.get("isLearner", False))
            for peer in raw.get("members", ())
        ),
        alarms=tuple(str(alarm.get("alarm")) for alarm in raw.get("alarms", ())),
    )


def _state(text: str) -> host.State:
    state = json.loads(text)
    begun, finished, files, images = (frozenset(state.get(k, ())) for k in ("begun", "finished", "files", "images"))
    entries = state["files"] if isinstance(state.get("files"), dict) else {}
    listed = frozenset(path for path, entry in entries.items() if isinstance(entry, dict) and entry.get("listed"))
    return host.State(int(state.get("format", 1)), begun, finished, files, images, listed)
