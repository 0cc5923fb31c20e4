"""What an operator can ask for. Each goal has a planner."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Apply:
    """Make the hosts match the file."""


@dataclass(frozen=True)
class Upgrade:
    to: str | None = None
    """A version, a minor, a label, or `fixed`."""
    cves: tuple[str, ...] = ()
    only_workers: tuple[str, ...] | None = None
    rehearse: bool = False


@dataclass(frozen=True)
class Reset:
    pass


@dataclass(frozen=True)
class Remove:
    node: str


@dataclass(frozen=True)
class Backup:
    path: Path | None = None


@dataclass(frozen=True)
class Restore:
    path: Path


@dataclass(frozen=True)
class RenewCertificates:
    pass


Goal = Apply | Upgrade | Reset | Remove | Backup | Restore | RenewCertificates


def is_destructive(goal: Goal) -> bool:
    """The operator is asked for the cluster's name first."""
    return isinstance(goal, Reset | Remove | Restore)
