"""What `status` tells of a cluster."""

from collections.abc import Iterable
from dataclasses import dataclass, fields, is_dataclass
from datetime import date, datetime
from typing import Any

from pydantic.alias_generators import to_camel

from bootstrap.core.findings import Finding
from bootstrap.core.versions import Version


@dataclass(frozen=True)
class Exposure:
    """A CVE that affects the version at which a component runs."""

    id: str
    component: str
    version: Version
    score: float | None
    fixed_in: tuple[Version, ...]
    summary: str
    url: str


@dataclass(frozen=True)
class NodeStatus:
    name: str
    address: str | None
    """None for a Node that the file lacks."""
    role: str
    """`control-plane` or `worker`."""
    standing: str
    """One of `Standing`; `unreachable` for a host that was not read; `unlisted` for a Node that the file lacks."""
    ip: str | None = None
    kubelet: Version | None = None
    control_plane: Version | None = None
    """Its oldest component's."""
    runtime: str | None = None
    health: str = "unknown"
    """`healthy`, `unhealthy`, `unknown`, or `absent` for a host that is not part of the cluster."""
    problems: tuple[str, ...] = ()
    cordon: str | None = None
    """Who cordoned it: `kubewright` or `operator`."""
    cves: tuple[Exposure, ...] = ()
    """The gravest first, each once."""
    certificate_days: int | None = None


@dataclass(frozen=True)
class EtcdStatus:
    name: str
    peer_url: str
    leader: bool
    learner: bool
    healthy: bool | None
    """None for a member that no host of the file runs, or whose host was not read."""
    version: Version | None
    size: int | None
    size_in_use: int | None
    alarms: tuple[str, ...]


@dataclass(frozen=True)
class NextUpgrade:
    version: Version
    reason: str


@dataclass(frozen=True)
class Status:
    cluster: str
    taken: datetime
    version: Version | None
    """The oldest control plane component's. None where there is no cluster."""
    nodes: tuple[NodeStatus, ...]
    """The file's hosts in its order, and then the Nodes that it lacks."""
    etcd: tuple[EtcdStatus, ...]
    external_etcd: bool
    certificate_days: int | None
    end_of_life: date | None
    knowledge_date: date
    next_upgrade: NextUpgrade | None
    findings: tuple[Finding, ...]
    """Only a host that could not be read blocks."""

    @property
    def cves(self) -> list[Exposure]:
        """Over all nodes, the gravest first, each once."""
        return list(gravest_first(cve for node in self.nodes for cve in node.cves))

    def to_json(self) -> dict[str, Any]:
        """Without the findings, which every report adds in the same way."""
        return {key: value for key, value in _plain(self).items() if key != "findings"}


def gravest_first(exposures: Iterable[Exposure]) -> tuple[Exposure, ...]:
    once = {each.id: each for each in reversed(list(exposures))}
    return tuple(sorted(once.values(), key=lambda each: (-(each.score or 0), each.id)))


def _plain(value: Any) -> Any:
    if is_dataclass(value):
        return {to_camel(each.name): _plain(getattr(value, each.name)) for each in fields(value)}
    if isinstance(value, Version):
        return str(value)
    if isinstance(value, date):
        return value.isoformat()
    return [_plain(each) for each in value] if isinstance(value, tuple) else value
