"""Makes a staged release the host's own: as plain binaries, or through the package manager that it came from."""

from __future__ import annotations

import re
import tarfile
from pathlib import Path
from typing import Callable

from . import kw_state
from .kw_host import attempt, log, place, relabel, require, until, write
from .kw_inputs import Archive, Install

LOCK_SECONDS = 900


def install(release: Install) -> None:
    if release.command:
        try:
            _when_unlocked(*release.command)
        finally:
            if release.held:
                _when_unlocked("apt-mark", "hold", *release.held)
        return
    with kw_state.editing() as state:
        for path in release.programs:
            kw_state.claim(state, Path(path))
    for path, staged in release.programs.items():
        place(Path(staged), Path(path))
        log.append(f"installed {path} from {staged}")
    relabel(release.programs)


def unpack(archive: Archive, before_replacing: Callable[[Path], None] | None = None) -> None:
    """Programs that are there already stay. With `before_replacing`, only those that are the operator's do."""
    recorded = kw_state.load()["files"] if before_replacing else {}
    with tarfile.open(archive.path, "r|*") as tar:
        for member in tar:
            path = Path(archive.into, Path(member.name).name)
            content = tar.extractfile(member) if member.isfile() and member.mode & 0o100 else None
            if content and (not path.exists() or str(path) in recorded):
                if before_replacing:
                    before_replacing(path)
                with kw_state.editing() as state:
                    kw_state.claim(state, path)
                write(path, content.read(), 0o755)
    relabel([archive.into])
    log.append(f"unpacked {Path(archive.path).name} into {archive.into}")


def _when_unlocked(*argv: str) -> None:
    """Neither dpkg nor rpm waits for another program that holds its lock, such as unattended-upgrades."""

    def once() -> str | None:
        done = attempt(*argv, timeout=LOCK_SECONDS)
        complaint = f"{argv[0]}: {done.stderr.strip()[-4000:]}" if done.returncode else None
        require(not (complaint and re.search(r"\block(ed)?\b", complaint)), complaint or "")
        log.extend([f"$ {' '.join(argv)}", *done.stdout.splitlines()])
        return complaint

    complaint = until(once, LOCK_SECONDS, 3)
    require(not complaint, complaint or "")
