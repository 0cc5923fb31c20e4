"""What a change does to a running cluster, as far as several checks need to know."""

from collections.abc import Iterator
from typing import NamedTuple

from bootstrap.checks.change import Change
from bootstrap.checks.config.release import ETCD_TAG
from bootstrap.checks.health import stacked_etcd
from bootstrap.core.findings import Severity
from bootstrap.core.versions import Version
from bootstrap.probe.roster import Host


class EtcdMove(NamedTuple):
    stop: Version
    before: Version
    after: Version


def control_plane_stops(change: Change) -> list[Version]:
    """The releases whose kubeadm upgrades a control plane."""
    return [stop for stop in change.stops if change.control_planes_behind(stop)]


def kubelet_stops(change: Change, host: Host) -> list[Version]:
    """The releases at which this host's kubelet is started."""
    return [] if change.waits(host) else [stop for stop in change.stops if change.kubelet_is_behind(host, stop)]


def joining_control_planes(change: Change) -> list[Host]:
    """Those that join a cluster which runs already."""
    return [] if change.installing else [host for host in change.roster.joining if host.control_plane]


def left_unfinished(change: Change, host: Host) -> bool:
    """A run of Kubewright's stopped here half-way, and the plan finishes it. An upgrade mends nothing by its proof."""
    begun = set(host.facts.state.begun) - ({"proof"} if change.upgrading else set())
    return bool(begun or host.facts.kubeadm_is_running or (host.node and host.node.cordoned_by_us))


def blocking_if(condition: object) -> Severity:
    return Severity.BLOCKER if condition else Severity.WARNING


def etcd_moves(change: Change) -> Iterator[EtcdMove]:
    """From the oldest member's version. kubeadm never takes etcd back."""
    hosts = change.roster.control_planes
    running = [host.facts.etcd.version for host in hosts if host.facts.etcd and host.facts.etcd.version]
    written = [pod.version for host in hosts if (pod := host.facts.static_pod("etcd")) and pod.version]
    version = min(running or written, default=None)
    moves = stacked_etcd(change.roster) and change.spec.get(
        "UpgradeConfiguration", "apply", "etcdUpgrade", default=True
    )
    for stop in control_plane_stops(change):
        if version:
            wanted = (
                Version.search(change.spec.get(*ETCD_TAG, default=change.supplies.tags[stop].etcd)) if moves else None
            )
            before, version = version, max(version, wanted or version)
            yield EtcdMove(stop, before, version)
