"""Whether a changed setting can be rolled out."""

from collections.abc import Iterator

from bootstrap.checks.registry import check
from bootstrap.config.dump import dump
from bootstrap.config.flags import flags_of
from bootstrap.config.kinds import header
from bootstrap.config.settings import nested
from bootstrap.core.findings import Finding, finding
from bootstrap.core.text import masked
from bootstrap.model.change import Change
from bootstrap.model.settings.difference import difference
from bootstrap.model.settings.host_files import FLAGS_FILE, written_flags
from bootstrap.model.settings.kubeadm_defaults import SECTIONS
from bootstrap.model.settings.kubelet_flags import flag_edits, flag_note, source_of
from playbooks.module_utils.kw_operations import Operation


@check
def control_planes_can_restart(change: Change) -> Iterator[Finding]:
    """With one control plane down, restarting another can cost etcd its quorum."""
    down = [
        host
        for host in change.roster.control_planes
        if not host.serves_api and Operation.RECONFIGURE not in host.facts.state.begun
    ]
    if down and (now := difference(change)) and any(now.is_rewritten(p) for p in now.parts if p.name in SECTIONS):
        for host in down:
            yield finding(
                "reconfigure-unhealthy",
                "its API server is not ready, and the file's changes restart the control planes in turn",
                "fix it first; if the change is what fixes it, waive this, and this host goes first",
                host=host.address,
            )


@check
def dropped_kubelet_flags_are_meant(change: Change) -> Iterator[Finding]:
    """No record says whether a kubelet flag was taken out of the file or put on the host by hand, and it is removed."""
    for host, edits in flag_edits(change):
        dropped = [
            name for name, values in edits.items() if not values and flag_note(name) not in host.facts.state.begun
        ]
        if dropped:
            flags = nested({("extraArgs", name): written_flags(host)[name] for name in dropped})["extraArgs"]
            lines = dump(header(source_of(change, host)) | {"nodeRegistration": {"kubeletExtraArgs": flags}})
            yield finding(
                "kubelet-flag-dropped",
                f"{FLAGS_FILE} has {', '.join(f'--{name}' for name in dropped)}: not in the file, so it is removed",
                masked(f"# To keep it, merge into {change.spec.path.name}:\n{lines}".rstrip()),
                host=host.address,
            )


@check
def etcd_keeps_its_folders(change: Change) -> Iterator[Finding]:
    """A member that does not find its log starts as a new one, and the API server then serves nothing."""
    wanted = {name: flag for name, flag in flags_of(change.spec, "etcd").by_name().items() if flag.value}
    for host in change.roster.control_planes:
        pod = host.facts.static_pod("etcd")
        for name in ("data-dir", "wal-dir"):
            if pod and name in wanted and wanted[name].value != dict(pod.flags).get(name):
                message = f"etcd's data on {host.name} is not where --{name} says, so it would start without it"
                fix = "remove that flag; or stop etcd, move its data, and edit its manifest first"
                yield finding("etcd-folder-changed", message, fix, **wanted[name].at_value)
