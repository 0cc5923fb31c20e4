"""What an operator can ask for. Each goal has a planner."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path


@dataclass(frozen=True)
class Apply:
    """Make the hosts match the file."""

    prune: bool = False
    rehearse: bool | None = None
    """None: a run on a live cluster rehearses what is unproven, and a dry-run does not."""


@dataclass(frozen=True)
class Upgrade:
    to: str | None = None
    """A version, a minor, a label, or `fixed`."""
    cves: tuple[str, ...] = ()
    only_workers: tuple[str, ...] | None = None
    rehearse: bool | None = None
    reboot: str | None = None
    until: datetime | None = None
    """No node begins that would not be done by then."""


@dataclass(frozen=True)
class Maintain:
    nodes: tuple[str, ...] | None = None
    run: str | None = None
    reboot: str | None = None
    """`if-needed` or `always`."""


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
class VerifyBackup:
    path: Path
    identities: tuple[Path, ...] = ()
    """Files of private keys, for an encrypted backup."""


@dataclass(frozen=True)
class Restore:
    path: Path
    identities: tuple[Path, ...] = ()


@dataclass(frozen=True)
class RenewCertificates:
    pass


@dataclass(frozen=True)
class RotateKey:
    pass


Goal = Apply | Upgrade | Maintain | Reset | Remove | Backup | VerifyBackup | Restore | RenewCertificates | RotateKey


def is_destructive(goal: Goal) -> bool:
    """The operator is asked for the cluster's name first."""
    return isinstance(goal, Reset | Remove | Restore)
