"""Packs this host's part of a backup, for the controller to fetch."""

from __future__ import annotations

import os
from contextlib import nullcontext

from ..module_utils.kw_backup_files import pack
from ..module_utils.kw_etcd import SCRATCH, etcd_programs
from ..module_utils.kw_host import BACKUP
from ..module_utils.kw_inputs import Backup
from ..module_utils.kw_module import serve


def backup(task: Backup) -> None:
    os.umask(0o077)
    BACKUP.parent.mkdir(parents=True, exist_ok=True)
    with etcd_programs(task.etcd_tools) if task.etcd_tools else nullcontext() as programs:
        pack(BACKUP, task.paths, programs, SCRATCH)


if __name__ == "__main__":
    serve(Backup, backup)
