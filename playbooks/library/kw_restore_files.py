"""Gives a bare host the keys and files of a backup's control plane, for kubeadm to build on."""

from __future__ import annotations

from pathlib import Path

from ..module_utils import kw_backup_files, kw_state
from ..module_utils.kw_etcd import install_restored_data
from ..module_utils.kw_inputs import RestoreFiles
from ..module_utils.kw_module import serve
from ..module_utils.kw_operations import Operation


def restore_files(task: RestoreFiles) -> None:
    with kw_state.editing() as state:
        # With its init begun, etcd's data is not taken for someone else's.
        kw_state.begin(state, Operation.RESTORE, Operation.RESTORE_BARE, *[Operation.INIT] * bool(task.etcd_folder))
        for path in task.paths:
            if path not in state["files"]:
                kw_state.claim(state, Path(path))
    kw_backup_files.put_back(task.archive, task.paths.__contains__)
    if task.etcd_folder:
        install_restored_data(task.etcd_folder)


if __name__ == "__main__":
    serve(RestoreFiles, restore_files)
