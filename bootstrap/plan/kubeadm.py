"""kubeadm's command lines and configs."""

from collections.abc import Sequence
from typing import Any

from bootstrap.config.convert import for_release
from bootstrap.config.dump import dump
from bootstrap.config.flags import flag_lists
from bootstrap.config.kinds import header
from bootstrap.config.kubeadm import NodeIdentity, kubelet_configuration
from bootstrap.core.versions import Version
from bootstrap.knowledge import behaviours
from bootstrap.model.change import Change
from bootstrap.model.node_addresses import second_ip
from bootstrap.model.roster import Host
from bootstrap.model.settings.patches import patches_folder, pool_patch
from bootstrap.plan import binaries
from playbooks.module_utils.kw_inputs import Kubeadm
from playbooks.module_utils.kw_operations import Operation


def identity(change: Change, host: Host) -> NodeIdentity:
    """The resolver file is given by host: kubeadm would store the first node's for all of them."""
    chosen = change.spec.get("KubeletConfiguration", "resolvConf") or "resolv-conf" in dict(kubelet_flags(change))
    mixed = any(other.facts.unit("systemd-resolved").active for other in change.roster.hosts)
    resolver = host.facts.resolver_file if mixed and not chosen else None
    patches = patches_folder(change.spec, host) if pool_patch(change.spec, host) else None
    return NodeIdentity(host.name, host.ip or "", host.endpoint, host.entry, resolver, second_ip(change, host), patches)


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


def upgrade(change: Change, host: Host, version: Version, *, first: bool) -> Kubeadm:
    argv = [binaries.kubeadm(host, version), "upgrade", *(["apply", version.tag, "--yes"] if first else ["node"])]
    folder = patches_folder(change.spec, host)
    ignored = change.spec.get("InitConfiguration", "nodeRegistration", "ignorePreflightErrors", default=[])
    config = None
    if "UpgradeConfiguration" in change.spec.documents and version in behaviours.KUBEADM_V1BETA4:
        # kubeadm refuses most flags beside --config.
        document, part = dict(change.spec.documents["UpgradeConfiguration"]), "apply" if first else "node"
        own = {"ignorePreflightErrors": ignored} | ({"patches": {"directory": folder}} if folder else {})
        document[part] = own | dict(document.get(part, {}))
        document[part]["ignorePreflightErrors"] = _passed_over(change, document[part]["ignorePreflightErrors"], first)
        config = dump(document)
    else:
        argv += patches_flags(folder, version) or [f"--patches={folder}"] * bool(folder)
        ignored = _passed_over(change, ignored, first)
        argv += [f"--ignore-preflight-errors={','.join(ignored)}"] * bool(ignored)
    operation = Operation.UPGRADE if host.control_plane else Operation.KUBELET_CONFIG.of(version)
    runtime = host.endpoint if host.control_plane else None
    return Kubeadm(argv, operation, config, [Operation.PROOF], keep_kubelet_for=version.tag, runtime=runtime)


def _passed_over(change: Change, listed: Sequence[str], applies: bool) -> list[str]:
    """`upgrade apply` fails its checks of CoreDNS where there is none, disabled or not. It takes `all` only alone."""
    lacks_coredns = applies and not change.has_coredns and "all" not in map(str.lower, listed)
    return [*listed, *["CoreDNSUnsupportedPlugins", "CoreDNSMigration"] * lacks_coredns]


def patches_flags(folder: str | None, version: Version) -> list[str]:
    """Empty for later releases, which have `--patches` and a field in the config."""
    return [f"--experimental-patches={folder}"] if folder and version in behaviours.KUBEADM_EXPERIMENTAL_PATCHES else []
