"""The settings that will be in force on a host once the change is made."""

from collections.abc import Mapping
from typing import Any

from bootstrap.core.documents import mapping_in
from bootstrap.model.change import Change
from bootstrap.model.host.kubelet_command import configured_flags
from bootstrap.model.roster import Host
from bootstrap.model.settings.patches import files_after

INIT, JOIN = "InitConfiguration", "JoinConfiguration"


def ignores(change: Change, host: Host, preflight: str) -> bool:
    """Whether the file has kubeadm pass over this preflight check there."""
    listed = node_registration(change, host).get("ignorePreflightErrors", ())
    if not host.joins:
        part = "apply" if host.control_plane else "node"
        listed = change.spec.get("UpgradeConfiguration", part, "ignorePreflightErrors", default=listed)
    return bool({"all", preflight.lower()} & {name.lower() for name in listed})


def kubelet_flags(change: Change, host: Host) -> dict[str, str]:
    """Those of its next start."""
    configured = {flag.name: flag.value for flag in configured_flags(host.facts)}
    if host.joins:
        given = node_registration(change, host).get("kubeletExtraArgs", ())
        return {flag["name"]: flag.get("value", "") for flag in given} | configured
    # A unit may start a script, and then only the process tells.
    return configured or dict(host.facts.kubelet_flags)


def kubelet_config(change: Change, host: Host) -> Mapping[str, Any]:
    """Its config file after the change: kubeadm writes it anew, from the cluster's and the host's patches."""
    if not host.joins and not change.upgrading:
        return host.facts.kubelet.config if host.facts.kubelet else {}
    config = dict(change.facts.cluster.kubelet_configuration if change.facts.cluster else {})
    config |= change.spec.documents.get("KubeletConfiguration", {})
    for path, text in sorted(files_after(change.spec, host).items()):
        if path.rpartition("/")[2].startswith("kubeletconfiguration"):
            config |= mapping_in(text)
    return config


def node_registration(change: Change, host: Host) -> Mapping[str, Any]:
    first = change.installing and host is change.roster.joining[0]
    kind = JOIN if host.joins and not first and JOIN in change.spec.documents else INIT
    registration: Mapping[str, Any] = change.spec.get(kind, "nodeRegistration", default={})
    return registration
