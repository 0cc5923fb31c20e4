"""kubeadm's command lines and configs."""

from typing import Any

from bootstrap.checks.change import Change
from bootstrap.checks.settings.patches import patches_folder
from bootstrap.config.convert import for_release
from bootstrap.config.dump import dump
from bootstrap.config.flags import flag_lists
from bootstrap.config.kinds import header
from bootstrap.config.kubeadm import NodeIdentity, kubelet_configuration
from bootstrap.core.versions import Minor, Version
from bootstrap.plan import binaries
from bootstrap.probe.roster import Host

RESOLVED = "/run/systemd/resolve/resolv.conf"


def identity(change: Change, host: Host) -> NodeIdentity:
    """The resolver file is given by host: kubeadm would store the first node's for all of them."""
    own = (
        RESOLVED if host.facts.unit("systemd-resolved").active and RESOLVED in host.facts.files else "/etc/resolv.conf"
    )
    chosen = change.spec.get("KubeletConfiguration", "resolvConf") or "resolv-conf" in dict(kubelet_flags(change))
    mixed = any(each.facts.unit("systemd-resolved").active for each in change.roster.hosts)
    return NodeIdentity(host.name, host.ip or "", host.endpoint, host.entry, own if mixed and not chosen else None)


def kubelet_flags(change: Change) -> list[tuple[str, str]]:
    return [flag for listed in flag_lists(change.spec) if listed.component == "kubelet" for flag in listed.flags]


def phase_config(change: Change, host: Host, version: Version, **init: Any) -> str:
    """What kubeadm's phases need on a host of this cluster."""
    api = host.facts.static_pod("kube-apiserver")
    flags = dict(api.flags) if api else {}
    init |= header("InitConfiguration") | {
        "nodeRegistration": {"name": host.name, "criSocket": host.kubeadm_socket},
        "localAPIEndpoint": {
            "advertiseAddress": flags.get("advertise-address", host.ip),
            "bindPort": int(flags.get("secure-port", change.spec.api_port)),
        },
    }
    if folder := patches_folder(change.spec, host):
        init["patches"] = {"directory": folder}
    proxy = header("KubeProxyConfiguration") | dict(change.spec.documents.get("KubeProxyConfiguration", {}))
    documents = (for_release(init, version), for_release(change.configuration(version), version))
    return dump(*documents, kubelet_configuration(change.spec), proxy)


def upgrade(change: Change, host: Host, version: Version, *, first: bool) -> dict[str, Any]:
    """The arguments of the `kw_kubeadm` module."""
    program = binaries.kubeadm(host, version)
    if host.facts.kubeadm == version and binaries.is_replaced_before(change, host, version):
        program = binaries.staged(version, "kubeadm")
    argv = [program, "upgrade", *(["apply", version.tag, "--yes"] if first else ["node"])]
    folder = patches_folder(change.spec, host)
    ignored = change.spec.get("InitConfiguration", "nodeRegistration", "ignorePreflightErrors", default=[])
    config = None
    if "UpgradeConfiguration" in change.spec.documents and version.branch >= Minor(1, 31):
        # kubeadm refuses most flags beside --config.
        document, part = dict(change.spec.documents["UpgradeConfiguration"]), "apply" if first else "node"
        own = {"ignorePreflightErrors": ignored} | ({"patches": {"directory": folder}} if folder else {})
        document[part] = own | dict(document.get(part, {}))
        config = dump(document)
    else:
        argv += [f"--{'patches' if version.branch >= Minor(1, 22) else 'experimental-patches'}={folder}"] * bool(folder)
        argv += [f"--ignore-preflight-errors={','.join(ignored)}"] * bool(ignored)
    return {
        "argv": argv,
        "config": config,
        "work": "upgrade" if host.control_plane else f"kubelet config {version}",
        "leaves": ["proof"],
        "keep_kubelet_for": version.tag,
    }
