"""Which hosts a change puts to work, and the settings that will be in force on each."""

from collections.abc import Mapping
from dataclasses import replace
from ipaddress import ip_network
from typing import Any

from bootstrap.checks.change import Change
from bootstrap.checks.host.kubelet_command import configured_flags
from bootstrap.core.documents import mapping_in
from bootstrap.core.findings import Finding, Severity
from bootstrap.core.versions import Version
from bootstrap.probe.host import Network
from bootstrap.probe.roster import Host, Standing

INIT, JOIN = "InitConfiguration", "JoinConfiguration"


def affected(change: Change) -> tuple[Host, ...]:
    """Those on which kubeadm will run."""
    return (*(change.roster.members if change.upgrading else ()), *change.roster.joining)


def in_cluster(change: Change) -> tuple[Host, ...]:
    return (*change.roster.members, *change.roster.joining)


def joins(host: Host) -> bool:
    return host.standing in (Standing.BARE, Standing.UNFINISHED)


def releases_for(change: Change, host: Host) -> list[Version]:
    """The releases that this host has yet to take."""
    if joins(host):
        return [change.target]
    lags = change.kubelet_is_behind(host, change.version) or host in change.control_planes_behind(change.version)
    return list(change.stops if lags else change.hops)


def warning_if(harmless: object, finding: Finding) -> Finding:
    return replace(finding, severity=Severity.WARNING) if harmless else finding


def ignores(change: Change, host: Host, preflight: str) -> bool:
    """Whether the file has kubeadm pass over this preflight check there."""
    listed = _registration(change, host).get("ignorePreflightErrors", ())
    if not joins(host):
        part = "apply" if host.control_plane else "node"
        listed = change.spec.get("UpgradeConfiguration", part, "ignorePreflightErrors", default=listed)
    return bool({"all", preflight.lower()} & {name.lower() for name in listed})


def kubelet_flags(change: Change, host: Host) -> dict[str, str]:
    """Those of its next start."""
    configured = {flag.name: flag.value for flag in configured_flags(host.facts)}
    if joins(host):
        given = _registration(change, host).get("kubeletExtraArgs", ())
        return {flag["name"]: flag.get("value", "") for flag in given} | configured
    # A unit may start a script, and then only the process tells.
    return configured or dict(host.facts.kubelet.flags if host.facts.kubelet else ())


def kubelet_config(change: Change, host: Host) -> Mapping[str, Any]:
    """Its config file after the change: kubeadm writes it anew, from the cluster's and the host's patches."""
    if not joins(host) and not change.upgrading:
        return host.facts.kubelet.config if host.facts.kubelet else {}
    config = dict(change.facts.cluster.kubelet_configuration if change.facts.cluster else {})
    config |= change.spec.documents.get("KubeletConfiguration", {})
    for path, text in sorted(host.facts.files.items()):
        if path.rpartition("/")[2].startswith("kubeletconfiguration"):
            config |= mapping_in(text)
    return config


def proxy_mode(change: Change) -> str | None:
    """None without kube-proxy."""
    cluster = change.facts.cluster
    skipped = {"addon", "addon/kube-proxy"} & set(change.spec.get(INIT, "skipPhases", default=()))
    if not (cluster.proxy_image if cluster else change.images(change.target).proxy and not skipped):
        return None
    stored = cluster and cluster.proxy_configuration.get("mode")
    return str(change.spec.get("KubeProxyConfiguration", "mode", default=stored or "iptables"))


def ranges(change: Change, name: str) -> list[Network]:
    """`podSubnet` or `serviceSubnet`."""
    default = change.spec.pod_subnet if name == "podSubnet" else change.spec.service_subnet
    text = change.stored.get("networking", {}).get(name, "") if change.stored else default or ""
    return [ip_network(each.strip(), strict=False) for each in text.split(",") if each]


def lacking_images(change: Change, host: Host) -> list[str]:
    """The images of Kubernetes itself that it must be given."""
    wanted = (
        name
        for images in map(change.images, releases_for(change, host))
        for name in (*images.every_node, *(images.control_plane if host.control_plane else ()))
    )
    return [name for name in dict.fromkeys(wanted) if not host.runtime or name not in host.runtime.images]


def stacks_etcd(change: Change) -> bool:
    return not (change.stored or change.configuration(change.version)).get("etcd", {}).get("external")


def _registration(change: Change, host: Host) -> Mapping[str, Any]:
    first = change.installing and host is change.roster.joining[0]
    kind = JOIN if joins(host) and not first and JOIN in change.spec.documents else INIT
    registration: Mapping[str, Any] = change.spec.get(kind, "nodeRegistration", default={})
    return registration
