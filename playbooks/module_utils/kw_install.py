"""Makes a staged release the host's own: as plain binaries, or through the package manager that it came from."""

from __future__ import annotations

from pathlib import Path
from typing import Mapping, Sequence

from . import kw_state
from .kw_host import change, log, place, relabel


def paths(programs: Mapping[str, str], commands: Sequence[Sequence[str]] = ()) -> list[Path]:
    return [Path(path) for path in programs]


def install(programs: Mapping[str, str], commands: Sequence[Sequence[str]] = ()) -> None:
    """`programs` has each path, and the staged file for it. Where there are `commands`, they do the placing."""
    for command in commands:
        change(*command)
    if commands:
        return
    with kw_state.editing() as state:
        for path in programs:
            kw_state.claim(state, Path(path))
    for path, staged in programs.items():
        place(Path(staged), Path(path))
        log.append(f"installed {path} from {staged}")
    relabel(programs)
