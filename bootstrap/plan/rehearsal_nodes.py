"""The kubelets and the kube-proxy that a rehearsal starts."""

import posixpath
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from bootstrap.config.dump import dump
from bootstrap.config.kinds import header
from bootstrap.config.kubeadm import kubelet_configuration
from bootstrap.config.pools import overlaid, pool_of
from bootstrap.config.settings import PROXY
from bootstrap.core.versions import Version
from bootstrap.knowledge import behaviours
from bootstrap.model.change import Change
from bootstrap.model.effective_settings import kubelet_config, kubelet_flags
from bootstrap.model.host.kubelet_command import edited_flags
from bootstrap.model.host_settings import wanted_files
from bootstrap.model.roster import Host
from bootstrap.model.settings.difference import changed_in_run
from bootstrap.model.settings.kubelet_flags import Flags
from bootstrap.model.settings.patches import patches_folder
from bootstrap.model.upgrade_progress import control_plane_stops, kubelet_stops
from bootstrap.plan.rehearsal_scope import Scope
from bootstrap.plan.rehearsal_uploads import Uploads
from bootstrap.plan.stage import CLEARED_BY_KUBEADM
from bootstrap.probe.host import CA, KUBELET_CONFIG
from playbooks.module_utils.kw_inputs import KubeadmPhases, RehearsedKubelet, RehearsedProxy
from playbooks.module_utils.kw_rehearsal_node import PROXY_KUBECONFIG

# They name programs that the sandbox hides, or a cloud.
OUT_OF_REACH = (
    "image-credential-provider-bin-dir",
    "image-credential-provider-config",
    "cloud-provider",
    "cloud-config",
)
NAMING_FILES = ("kubeconfig", "config-dir", "cert-dir", "-file", "File")
KUBECONFIG = "/etc/kubernetes/kubelet.conf"
Pairs = list[tuple[str, str]]


def kubelets(scope: Scope, uploads: Uploads) -> Iterator[RehearsedKubelet]:
    change, host = scope.change, uploads.host
    if host.joins:
        yield _new(scope, uploads)
        return
    now = host.facts.kubelet.config if host.facts.kubelet else {}
    for version in (versions := kubelet_stops(change, host)):
        stop = scope.stops[version]
        config = _edited(now, stop.kubelet_fields.get(host.address, {})) | kubelet_configuration(stop.change.spec)
        config = overlaid(config, pool_of(change.spec.cluster, host.entry).kubelet)
        flags = _flags(host, stop.kubelet_flags.get(host, {}), CLEARED_BY_KUBEADM)
        yield _kubelet(change, uploads, version, flags, config)
    if not versions and (edits := scope.kubelet_edits(host)) and host.facts.kubelet and host.facts.kubelet.installed:
        fields, edited = ({key: value for edit in edits for key, value in edit[x].items()} for x in ("fields", "flags"))
        yield _kubelet(change, uploads, host.facts.kubelet.installed, _flags(host, edited), _edited(now, fields))


def kube_proxy(change: Change, uploads: Uploads) -> RehearsedProxy | None:
    """Every node has the same, so one host tries it."""
    starts = change.installing or control_plane_stops(change) or changed_in_run(change)[PROXY]
    if not (starts and change.has_kube_proxy and (image := change.images(change.target).proxy)):
        return None
    from_kubeadm = {
        "clientConnection": {"kubeconfig": PROXY_KUBECONFIG},
        "clusterCIDR": change.configuration(change.target).get("networking", {}).get("podSubnet", ""),
    }
    config = dump(overlaid(header(PROXY) | from_kubeadm, change.spec.documents.get(PROXY, {})))
    return RehearsedProxy(str(change.target), image, uploads.images("proxy-image", image), config, uploads.host.name)


def _new(scope: Scope, uploads: Uploads) -> RehearsedKubelet:
    """kubeadm writes its config and its flags, patches included, and gives it a certificate of a throwaway CA."""
    change, host, version = scope.change, uploads.host, scope.change.target
    flags = [("kubeconfig", KUBECONFIG), ("config", KUBELET_CONFIG), *_flags(host, {})]
    task = _kubelet(change, uploads, version, flags, {})
    pki = change.configuration(version).get("certificatesDir") or CA.rpartition("/")[0]
    own = [KUBECONFIG, f"{pki}/ca.crt", f"{pki}/ca.key"]
    named = _named(list(kubelet_flags(change, host).items()), kubelet_config(change, host))
    phases = [["certs", "ca"], ["kubeconfig", "kubelet"], ["kubelet-start"]]
    return replace(
        task,
        files={file.path: file.content for file in wanted_files(change.spec, host) if file.path not in own},
        reads=[*named, *filter(None, [patches_folder(change.spec, host)])],
        removed=own,
        kubeadm=KubeadmPhases(uploads.program(change.spec, "kubeadm", version), scope.config_as_new(host), phases),
    )


def _edited(config: Mapping[str, Any], fields: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in {**config, **fields}.items() if value is not None}


def _flags(host: Host, edits: Flags, cleared: tuple[str, ...] = ()) -> Pairs:
    flags = edited_flags(host.facts, {**dict.fromkeys(cleared, ()), **edits})
    return [flag for flag in flags if flag[0] not in OUT_OF_REACH]


def _kubelet(
    change: Change, uploads: Uploads, version: Version, flags: Pairs, config: Mapping[str, Any]
) -> RehearsedKubelet:
    host = uploads.host
    if host.facts.cgroup_v2 and version in behaviours.KUBELET_FAIL_CGROUP_V1_FLAG:
        # With the cgroups hidden, it takes the host for one with v1.
        flags = [*flags, ("fail-cgroupv1", "false")]
    named = _named(flags, config)
    starts = tuple(f"{path.rstrip('/')}/" for path in named)
    listed = {
        file.path: file.content for file in change.spec.files_of(host.address) if f"{file.path}/".startswith(starts)
    }
    return RehearsedKubelet(
        version=str(version),
        program=uploads.program(change.spec, "kubelet", version),
        flags=[f"--{name}={value}" for name, value in flags],
        files=listed | {dict(flags).get("config", KUBELET_CONFIG): dump(dict(config))},
        reads=["/var/lib/kubelet/pki", CA, *named],
        cgroup_v2=host.facts.cgroup_v2,
        runtime=host.endpoint,
    )


def _named(flags: Pairs, config: Mapping[str, Any]) -> list[str]:
    """The files and folders that it reads. A relative path in its config starts at the config's own folder."""
    folder = posixpath.dirname(dict(flags).get("config", KUBELET_CONFIG))
    paths = (*flags, *((name, posixpath.join(folder, value)) for name, value in _settings(config) if value))
    return [value for name, value in paths if name.endswith(NAMING_FILES) and value[:1] == "/"]


def _settings(config: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    for name, value in config.items():
        if isinstance(value, Mapping):
            yield from _settings(value)
        elif isinstance(value, str):
            yield name, value
