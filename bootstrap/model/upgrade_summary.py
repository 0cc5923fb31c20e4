"""A cluster before and after an upgrade: its versions, and its CVEs."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import date

from bootstrap.core.versions import Version
from bootstrap.model.change import Change
from bootstrap.model.exposure import Exposure, exposures, gravest_first, image_version, running_versions
from bootstrap.model.health import stacked_etcd
from bootstrap.model.runtime_upgrade import programs, upgrades_of


@dataclass(frozen=True)
class Running:
    versions: Mapping[str, tuple[Version, ...]]
    """By component, oldest first."""
    cves: tuple[Exposure, ...]


@dataclass(frozen=True)
class UpgradeSummary:
    cluster: str
    files: tuple[str, ...]
    """The flags that name the config files."""
    before: Running
    after: Running
    knowledge_date: date
    external_etcd: bool
    names: Mapping[str, str]
    """The nodes', by address."""
    waiting: tuple[str, ...]
    """The workers whose kubelets are left for a later run."""
    runtimes: tuple[tuple[str, Version | None, Version], ...] = ()
    """Each program of the runtime that is replaced, from and to."""
    encrypted: bool = False
    """Its backups are."""

    @property
    def closed(self) -> list[Exposure]:
        """On every node."""
        left = {cve.id for cve in self.after.cves}
        return [cve for cve in self.before.cves if cve.id not in left]


def upgrade_summary(change: Change) -> UpgradeSummary:
    after = change.planned_hops[-1].result
    return UpgradeSummary(
        cluster=change.spec.cluster.name,
        files=tuple(change.spec.file_flags),
        before=_running(change),
        after=_running(after),
        knowledge_date=change.knowledge.date,
        external_etcd=not stacked_etcd(change.roster),
        names={host.address: host.name for host in change.roster.hosts},
        waiting=tuple(host.name for host in after.kubelets_behind(change.target) if change.waits(host)),
        runtimes=tuple(dict.fromkeys(_runtimes(change))),
        encrypted=bool(change.supplies.recipients),
    )


def _runtimes(change: Change) -> Iterator[tuple[str, Version | None, Version]]:
    for host in change.roster.members:
        new = upgrades_of(change, host)
        yield from ((old.name, old.version, new[old.name]) for old in programs(host) if old.name in new)


def _running(change: Change) -> Running:
    members, cluster = change.roster.members, change.facts.cluster
    # Most nodes run the same.
    kinds = dict.fromkeys(tuple(running_versions(host).items()) for host in members)
    seen = [pair for kind in kinds for pair in kind]
    seen += [("etcd", pod.version) for host in members if (pod := host.facts.static_pod("etcd"))]
    if cluster:
        seen += [("kube-proxy", image_version(cluster.proxy_image)), ("CoreDNS", image_version(cluster.coredns_image))]
    versions: dict[str, set[Version]] = defaultdict(set)
    for component, version in seen:
        if version:
            versions[component].add(version)
    cves = gravest_first(cve for kind in kinds for cve in exposures(dict(kind), change.facts, change.knowledge))
    return Running({component: tuple(sorted(found)) for component, found in versions.items()}, cves)
