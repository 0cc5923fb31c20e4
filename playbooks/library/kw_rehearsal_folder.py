"""Makes or removes the rehearsal's folder. It also goes by itself when the lock does."""

from __future__ import annotations

import os
from pathlib import Path

from ..module_utils import kw_lock_folder
from ..module_utils.kw_host import require, spare_disk
from ..module_utils.kw_inputs import RehearsalFolder
from ..module_utils.kw_module import serve
from ..module_utils.kw_sandbox import KEEPER, SANDBOX, spare_memory


def rehearsal_folder(task: RehearsalFolder) -> None:
    kw_lock_folder.discard(Path(task.folder), KEEPER)
    if task.disk:
        _check_room(Path(task.folder).parent, task.disk, task.memory)
        _open(Path(task.folder))


def _check_room(parent: Path, disk: int, memory: int) -> None:
    spare = spare_disk(parent)
    require(spare >= disk, f"it needs {disk >> 20} MiB in {parent}, where {spare >> 20} MiB can be spared")
    require(
        spare_memory() >= memory, f"it needs {memory >> 20} MiB of memory, and {spare_memory() >> 20} MiB are spare"
    )
    require(not os.statvfs(parent).f_flag & os.ST_NOEXEC, f"{parent} is mounted noexec")


def _open(folder: Path) -> None:
    kw_lock_folder.make(folder, KEEPER, SANDBOX)
    # Files arrive in `inbox` as the SSH user, who may look nowhere else.
    for path, mode in ((folder / "inbox", 0o1733), (folder / "work", 0o700)):
        path.mkdir(mode=0o700)
        path.chmod(mode)


if __name__ == "__main__":
    serve(RehearsalFolder, rehearsal_folder)
