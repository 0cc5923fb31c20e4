"""The runtime of one host: used as it is, with the fewest keys changed, and installed only where there is none."""

from collections import deque
from collections.abc import Mapping
from dataclasses import replace

from bootstrap.artifacts.needs import tool
from bootstrap.artifacts.references import Reference
from bootstrap.config.kubeadm import kubelet_configuration
from bootstrap.config.pools import containerd_of
from bootstrap.core.findings import Blocked
from bootstrap.core.memo import once_each
from bootstrap.core.versions import Version
from bootstrap.model.change import Change
from bootstrap.model.image_pinning import can_pin, images_of
from bootstrap.model.pod_network import CNI_BIN, CNI_CONF
from bootstrap.model.registry_logins import logins_in_use, pods_are_known
from bootstrap.model.roster import Host, Standing
from bootstrap.plan.edits import Edits
from bootstrap.plan.runtimes.containerd import containerd_files, containerd_unit, effective_settings
from bootstrap.plan.runtimes.crio import crio_files
from bootstrap.plan.runtimes.proxy import proxy_dropin
from bootstrap.plan.runtimes.wanted import RuntimeFile, Wanted
from playbooks.module_utils.kw_operations import Operation

CONTAINERD_CONFIG = "/etc/containerd/config.toml"
_Given = tuple[Version, str, Mapping[str, str], Wanted]


def needs_containerd(host: Host) -> bool:
    unit = host.facts.unit("containerd")
    ours_unfinished = (
        Operation.PREPARE in host.facts.state.begun
        and "/etc/systemd/system/containerd.service" in host.facts.state.files
    )
    return host.standing is not Standing.MEMBER and (not host.facts.runtimes or (ours_unfinished and not unit.active))


def configure(change: Change, edits: Edits, version: Version, containerd: Version | None = None) -> None:
    """`containerd` is the one that the run has installed by then, in place of the host's."""
    host, cluster = edits.host, change.spec.cluster
    runtime, unit = host.runtime, host.runtime.unit if host.runtime else "containerd"
    restart = Operation.RESTART.of(unit) in host.facts.state.begun
    try:
        files = _files(change, host, _wanted(change, host, version), containerd)
    except Blocked as blocked:
        raise Blocked(*(replace(finding, host=host.address) for finding in blocked.findings)) from None
    proxied = change.roster.hosts if cluster.proxy.http or cluster.proxy.https else ()
    direct = [*(node.ip for node in proxied if node.ip), change.endpoint.partition(":")[0]]
    direct += f"{change.spec.pod_subnet or ''},{change.spec.service_subnet}".split(",")
    if dropin := proxy_dropin(unit, cluster.proxy, list(filter(None, direct))):
        files.append(dropin)
    for path in host.facts.state.files - host.facts.state.listed:
        if not dropin and path.startswith(f"/etc/systemd/system/{unit}.service.d/") and path in host.facts.files:
            edits.remove.append(path)
            restart = True
    for file in files:
        restart |= edits.write(file) and file.restart
    if unit == "containerd" and not host.facts.unit(unit).enabled:
        edits.enable.append(unit)
    # Files that are right under a daemon that is not: it was started before they were written.
    stale = not runtime or not runtime.cri or runtime.systemd_cgroup not in (None, _systemd_cgroup(change, host))
    if restart or (unit == "containerd" and stale):
        edits.restart.append(unit)


def pause_image(host: Host) -> str | None:
    """The sandbox image that the runtime is set to now."""
    runtime = host.runtime
    if runtime and runtime.name == "containerd" and runtime.version and runtime.config_path:
        return (
            runtime.pause_image or effective_settings(runtime.version, runtime.config_path, runtime.files).pause_image
        )
    return None


def _files(change: Change, host: Host, wanted: Wanted, containerd: Version | None) -> list[RuntimeFile]:
    runtime = host.runtime
    if needs_containerd(host):
        version = Version.parse(tool(change.spec, "containerd", host.facts.arch, change.target).version)
        unit = RuntimeFile("/etc/systemd/system/containerd.service", containerd_unit())
        return [unit, *_containerd_files(change, version, CONTAINERD_CONFIG, runtime.files if runtime else {}, wanted)]
    if runtime and runtime.name == "containerd" and runtime.version:
        path = runtime.config_path or CONTAINERD_CONFIG
        return _containerd_files(change, containerd or runtime.version, path, runtime.files, wanted)
    return crio_files(runtime.files, wanted) if runtime and runtime.name == "cri-o" else []


def _containerd_files(change: Change, *given: *_Given) -> list[RuntimeFile]:
    """Editing TOML is slow, and most hosts have the same files."""
    recent = _recent_edits(change)
    if (files := next((files for earlier, files in recent if earlier == given), None)) is None:
        recent.appendleft((given, files := containerd_files(*given)))
    return list(files)


@once_each
def _recent_edits(change: Change) -> deque[tuple[_Given, list[RuntimeFile]]]:
    return deque(maxlen=16)


def _systemd_cgroup(change: Change, host: Host) -> bool:
    """A member's runtime follows its kubelet: changing the driver under running pods breaks them."""
    kubelet = host.facts.kubelet if host.standing is Standing.MEMBER else None
    stored = change.facts.cluster.kubelet_configuration if change.facts.cluster else None
    config = (kubelet and kubelet.config) or stored or kubelet_configuration(change.spec)
    return bool(dict(kubelet.flags if kubelet else ()).get("cgroup-driver", config.get("cgroupDriver")) == "systemd")


def _wanted(change: Change, host: Host, version: Version) -> Wanted:
    cluster = change.spec.cluster
    images = change.images(version if version in change.supplies.tags else change.version)
    pulled = (*images.control_plane, *images.every_node, *change.workload_images, change.endpoint_image)
    logins = logins_in_use(change, host)
    pins = not change.supplies.online and can_pin(host)
    return Wanted(
        # A kubelet that lags keeps the sandbox image that it has, until it moves.
        pause_image=images.pause if version in change.supplies.tags else pause_image(host) or images.pause,
        systemd_cgroup=_systemd_cgroup(change, host),
        cni_bin_dir=CNI_BIN,
        cni_conf_dir=CNI_CONF,
        extra=containerd_of(cluster, host.entry),
        mirrors=cluster.mirrors.registries,
        ca_pem=change.supplies.ca_pem,
        credentials=logins,
        unused_credentials={name: login for name, login in change.supplies.credentials.items() if name not in logins},
        pods_known=pods_are_known(change),
        pinned_images=tuple(images_of(change, host, change.supplies.tags)) if pins else (),
        registries=tuple(sorted({Reference.parse(name).registry for name in pulled if name})),
    )
