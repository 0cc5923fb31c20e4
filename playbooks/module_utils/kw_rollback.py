"""Copies of files, taken before a change, to put back if what uses them does not come up."""

from __future__ import annotations

import shutil
from pathlib import Path
from typing import Iterable

from .kw_host import HOME, log, remove

KEPT = HOME / "rollback"
KUBELET_FILES = [
    Path("/var/lib/kubelet", name) for name in ("config.yaml", "kubeadm-flags.env", "instance-config.yaml")
]


def keep(label: str, paths: Iterable[Path]) -> None:
    """The first copy under a label stays: a resumed run must not keep the files that it already changed."""
    for path in paths:
        copy = KEPT / label / path.relative_to("/")
        if path.exists() and not copy.exists():
            copy.parent.mkdir(parents=True, exist_ok=True)
            _copy(path, copy)


def put_back(label: str) -> None:
    for copy in sorted((KEPT / label).rglob("*")):
        if copy.is_file() and not copy.name.startswith("."):
            path = "/" / copy.relative_to(KEPT / label)
            _copy(copy, path)
            log.append(f"put back {path}")
    forget()


def forget() -> None:
    remove(KEPT)


def _copy(source: Path, path: Path) -> None:
    partial = path.with_name(f".{path.name}.kubewright")
    shutil.copy(source, partial)
    partial.replace(path)
