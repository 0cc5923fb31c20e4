"""What `status` tells of a cluster."""

from dataclasses import dataclass, fields, is_dataclass
from datetime import date, datetime, timedelta
from typing import Any

from pydantic.alias_generators import to_camel

from bootstrap.core.findings import Finding
from bootstrap.core.text import counted
from bootstrap.core.versions import Version
from bootstrap.model.exposure import Exposure, gravest_first

BACKUP_OLD_DAYS = 7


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
    certificate_expires: datetime | None = None
    drift: tuple[str, ...] | None = None
    """The settings that were changed by hand, as `PATH: NAME`. None where that cannot be told; so too `pending`."""
    pending: tuple[str, ...] | None = None
    """The file's settings that `apply` has yet to bring here."""
    pool: str | None = None
    virtual_ip: str | None = None
    """If this node holds it now."""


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
class BackupStatus:
    file: str
    taken: datetime
    age_seconds: int

    @property
    def old(self) -> bool:
        return timedelta(seconds=self.age_seconds) > timedelta(days=BACKUP_OLD_DAYS)

    @property
    def age(self) -> str:
        hours = self.age_seconds // 3600
        return counted(hours // 24, "day") if hours >= 48 else counted(hours, "hour") if hours else "under an hour"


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
    backup: BackupStatus | None
    """The newest that this machine has."""
    findings: tuple[Finding, ...]
    """Only a host that could not be read blocks."""
    virtual_ip: str | None = None
    """The one that kube-vip is set to hold."""
    hardening: str = "none"
    """As the file has it."""
    encryption_keys: tuple[str, ...] = ()
    """The names of those that Kubewright manages. With more than one, a change of key is under way."""

    @property
    def cves(self) -> list[Exposure]:
        """Over all nodes, the gravest first, each once."""
        return list(gravest_first(cve for node in self.nodes for cve in node.cves))

    @property
    def safeguards(self) -> list[str]:
        """A line each for the virtual IP, the hardening and the key for Secrets."""
        holder = next((node.name for node in self.nodes if node.virtual_ip), "no host that answers")
        unfinished = ", half-way through a change" * (len(self.encryption_keys) > 1)
        return [
            *[f"Virtual IP {self.virtual_ip}, on {holder}"] * bool(self.virtual_ip),
            *[f"Hardening: {self.hardening}"] * (self.hardening != "none"),
            *[f"Key for Secrets: {', '.join(self.encryption_keys)}{unfinished}"] * bool(self.encryption_keys),
        ]

    def to_json(self) -> dict[str, Any]:
        """Without the findings, which every report adds in the same way."""
        return {key: value for key, value in _plain(self).items() if key != "findings"}


def _plain(value: Any) -> Any:
    if is_dataclass(value):
        return {to_camel(field.name): _plain(getattr(value, field.name)) for field in fields(value)}
    if isinstance(value, Version):
        return str(value)
    if isinstance(value, date):
        return value.isoformat()
    return [_plain(item) for item in value] if isinstance(value, tuple) else value
