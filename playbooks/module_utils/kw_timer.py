"""Has a systemd timer run one of these modules, with no controller."""

from __future__ import annotations

import sys
from pathlib import Path
from types import ModuleType
from typing import Sequence

from . import kw_state
from .kw_host import log, relabel, which, write
from .kw_inputs import File

UNITS = Path("/etc/systemd/system")


def install(module: ModuleType, code: Path, unit: str, service: str, files: Sequence[File]) -> None:
    """`service` is the unit's text, up to where its command goes. `files` has the timer."""
    # The archive that Ansible runs this module from. It holds code alone, and none of a task's input.
    write(code, Path(str(module.__file__)).parents[module.__name__.count(".")].read_bytes())
    # A path with the minor in it would not outlive an upgrade of the distribution.
    usual = which("python3")
    python = usual if usual and Path(usual).samefile(sys.executable) else sys.executable
    service += f"Environment=PYTHONPATH={code}\nExecStart={python} -BSm {module.__name__}\n"
    for path, text in ((str(UNITS / f"{unit}.service"), service), *((file.path, file.content) for file in files)):
        with kw_state.editing() as state:
            kw_state.claim(state, Path(path), text)
        write(Path(path), text)
        relabel([path])
        log.append(f"wrote {path}")
