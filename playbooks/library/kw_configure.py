"""Writes files, runs commands and restarts units, noting in the host's state how each is undone."""

from __future__ import annotations

import tarfile
from pathlib import Path
from typing import Any, Sequence

from ..module_utils import kw_evidence, kw_install, kw_state
from ..module_utils.kw_cri import Cri
from ..module_utils.kw_host import change, log, relabel, set_hosts_line, until, write
from ..module_utils.kw_module import serve


def configure(
    work: str,
    archives: Sequence[dict[str, str]] = (),
    install: dict[str, Any] | None = None,
    files: Sequence[dict[str, Any]] = (),
    remove: Sequence[str] = (),
    hosts_line: str | None = None,
    commands: Sequence[dict[str, list[str]]] = (),
    enable: Sequence[str] = (),
    restart: Sequence[str] = (),
    runtime: str | None = None,
) -> None:
    with kw_state.editing() as state:
        kw_state.begin(state, work, *(f"restart {name}" for name in restart))
        for file in files:
            kw_state.claim(state, Path(file["path"]), file["content"])
        undo = [command["undo"] for command in commands if command["undo"]]
        state["undo"] += [argv for argv in undo if argv not in state["undo"]]
    for archive in archives:
        _unpack(Path(archive["path"]), Path(archive["into"]))
    if install:
        kw_install.install(**install)
    for file in files:
        path = Path(file["path"])
        # A file that the operator has closed to others stays so.
        write(path, file["content"], file["mode"] & (path.stat().st_mode if path.exists() else 0o777))
        log.append(f"wrote {file['path']}")
    for name in remove:
        Path(name).unlink(missing_ok=True)
    if hosts_line:
        set_hosts_line(hosts_line)
    relabel(file["path"] for file in files)
    if enable or restart or any(file["path"].startswith("/etc/systemd/") for file in files):
        change("systemctl", "daemon-reload")
    for command in commands:
        change(*command["argv"])
    if enable:
        change("systemctl", "enable", *enable)
    for name in restart:
        change("systemctl", "restart", name)
    if runtime:
        until(lambda: Cri(runtime).images(), 60, 0.2)
    with kw_state.editing() as state:
        kw_state.finish(state, work)
        state["begun"] = [each for each in state["begun"] if each.partition("restart ")[2] not in restart]


def _unpack(archive: Path, folder: Path) -> None:
    """Programs that are there already are the operator's, and stay."""
    with tarfile.open(archive, "r|*") as tar:
        for member in tar:
            path = folder / Path(member.name).name
            content = tar.extractfile(member) if member.isfile() and member.mode & 0o100 else None
            if content and not path.exists():
                with kw_state.editing() as state:
                    kw_state.claim(state, path)
                write(path, content.read(), 0o755)
    relabel([str(folder)])
    log.append(f"unpacked {archive.name} into {folder}")


if __name__ == "__main__":
    serve(configure, kw_evidence.gather)
