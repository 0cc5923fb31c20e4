"""Writes files, runs commands and restarts units, noting in the host's state how each is undone."""

from __future__ import annotations

from pathlib import Path

from ..module_utils import kw_evidence, kw_install, kw_state
from ..module_utils.kw_cri import Cri
from ..module_utils.kw_host import change, log, relabel, until, write
from ..module_utils.kw_inputs import Configure
from ..module_utils.kw_module import serve
from ..module_utils.kw_operations import Operation


def configure(task: Configure) -> None:
    restarts = [Operation.RESTART.of(name) for name in task.restart]
    files = [task.routes.file(), *task.files] if task.routes else task.files
    with kw_state.editing() as state:
        kw_state.begin(state, task.operation, *restarts)
        for file in files:
            kw_state.claim(state, Path(file.path), file.content)
        undo = [command.undo for command in task.commands if command.undo]
        state["undo"] += [argv for argv in undo if argv not in state["undo"]]
    for archive in task.archives:
        kw_install.unpack(archive)
    for release in task.installs:
        kw_install.install(release)
    for file in files:
        path = Path(file.path)
        # A file that the operator has closed to others stays so.
        write(path, file.content, file.mode & (path.stat().st_mode if path.exists() else 0o777))
        log.append(f"wrote {file.path}")
    for name in task.remove:
        Path(name).unlink(missing_ok=True)
    relabel(file.path for file in files)
    if task.enable or task.restart or any(file.path.startswith("/etc/systemd/") for file in files):
        change("systemctl", "daemon-reload")
    for command in task.commands:
        change(*command.argv)
    if task.enable:
        change("systemctl", "enable", *task.enable)
    for name in task.restart:
        change("systemctl", "restart", name)
    if endpoint := task.runtime:
        until(lambda: Cri(endpoint).images(), 60, 0.2)
    with kw_state.editing() as state:
        kw_state.finish(state, task.operation)
        kw_state.drop(state, *restarts)


if __name__ == "__main__":
    serve(Configure, configure, kw_evidence.gather)
