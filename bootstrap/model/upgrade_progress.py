"""What a change does to a running cluster, as far as several checks need to know."""

from bootstrap.core.memo import once_each
from bootstrap.core.versions import Version
from bootstrap.model.change import Change
from bootstrap.model.roster import Host
from playbooks.module_utils.kw_operations import Operation


def control_plane_stops(change: Change) -> list[Version]:
    """The releases whose kubeadm upgrades a control plane."""
    return [hop.version for hop in change.planned_hops if hop.control_planes]


def kubelet_stops(change: Change, host: Host) -> list[Version]:
    """The releases at which this host's kubelet is started."""
    return [hop.version for hop in change.planned_hops if host.address in hop.kubelets]


def joining_control_planes(change: Change) -> list[Host]:
    """Those that join a cluster which runs already."""
    return [] if change.installing else [host for host in change.roster.joining if host.control_plane]


def left_unfinished(change: Change, host: Host) -> bool:
    """A run stopped here half-way, and this plan finishes it. Only then may the host's bad health be expected."""
    begun = set(map(Operation.parse, host.facts.state.begun))
    # Other commands finish a renewal and a restore. An upgrade repairs nothing by its proof.
    others = {None, Operation.RENEW, Operation.RESTORE, Operation.RESTORE_BARE, Operation.BACKUP_SCHEDULE}
    others |= {Operation.PROOF} if change.upgrading else set()
    if change.waits(host):
        others.add(Operation.KUBELET)
    elif host.is_out:
        return True
    return bool(begun - others) if begun else host.facts.kubeadm_is_running


def resumes(change: Change) -> bool:
    """An earlier run stopped half-way, on any host."""
    return any(host.is_out or set(host.facts.state.begun) - {Operation.BACKUP_SCHEDULE} for host in change.roster.hosts)


def unready_daemon_sets(change: Change, host: Host) -> list[str]:
    """Those of kube-system whose pod here was not ready before the run. The proof needs kube-proxy all the same."""
    names = _unready_by_node(change).get(host.name)
    return sorted(names - {"kube-proxy"}) if names and not left_unfinished(change, host) else []


@once_each
def _unready_by_node(change: Change) -> dict[str | None, set[str]]:
    names: dict[str | None, set[str]] = {}
    pods = change.facts.workloads.pods if change.facts.workloads else ()
    for pod in (pod for pod in pods if not pod.ready and not pod.gone_by):
        if (ref := pod.workload).name and (ref.kind, ref.namespace) == ("DaemonSet", "kube-system"):
            names.setdefault(pod.node, set()).add(ref.name)
    return names
