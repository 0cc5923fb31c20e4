"""Bringing a control plane back from a backup."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from bootstrap.core.versions import Version
from bootstrap.plan.late import LocalFile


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
