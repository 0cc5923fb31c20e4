"""A backup as it was read from its file, and the hosts that can give a snapshot of etcd."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from bootstrap.core.versions import Version
from bootstrap.model.change import Change
from bootstrap.model.health import stacked_etcd
from bootstrap.model.roster import Host, Standing
from bootstrap.probe.host import StaticPod


@dataclass(frozen=True)
class LocalFile:
    path: Path
    sha256: str
    size: int = 0


@dataclass(frozen=True)
class OpenedBackup:
    path: Path
    cluster: str
    taken: str
    ca_hash: str
    version: Version
    snapshot_from: str | None
    etcd_image: str | None
    archives: Mapping[str, LocalFile]
    """By node name."""
    control_planes: frozenset[str]
    kubelets: Mapping[str, Version]
    ahead: Mapping[str, Version]
    """The control planes that an unfinished upgrade had taken beyond `version`."""
    expires: datetime | None = None
    """The first of its API servers' certificates."""
    addresses: frozenset[str] = frozenset()
    """Of its control planes."""
    files: tuple[str, ...] = ()
    static_pods: Mapping[str, StaticPod] = field(default_factory=dict)
    """These two are of the host that gave the snapshot."""

    def flag(self, name: str, component: str = "kube-apiserver") -> str | None:
        pod = self.static_pods.get(component)
        return dict(pod.flags).get(name) if pod else None


def snapshot_host(change: Change) -> Host | None:
    """A healthy member of a stacked etcd."""
    stacked = stacked_etcd(change.roster)
    return next((host for host in stacked if host.facts.etcd and host.facts.etcd.healthy), None)


def rehearsal_host(change: Change) -> Host | None:
    """A healthy member of a stacked etcd; a follower if there is one, since the leader's disk holds up every write."""
    members = {host: host.facts.etcd for host in stacked_etcd(change.roster)}
    leads = {host: etcd.id == etcd.leader for host, etcd in members.items() if etcd and etcd.healthy}
    return min(leads, key=leads.__getitem__, default=None)


def restored_hosts(change: Change) -> list[Host]:
    return [host for host in change.roster.hosts if host.facts.kubelet and host.standing is not Standing.BARE]


def verifying_host(change: Change) -> Host | None:
    """A backup's keys go to no worker. A bare control plane will do."""
    return rehearsal_host(change) or next((host for host in change.roster.hosts if host.control_plane), None)


def old_api_servers(change: Change, backup: OpenedBackup) -> list[tuple[str, int]]:
    """Those of the backup whose addresses no host of the file has taken."""
    port, taken = backup.flag("secure-port") or "", {host.ip for host in change.roster.hosts}
    return [(address, int(port)) for address in sorted(backup.addresses - taken) if port.isdigit()]
