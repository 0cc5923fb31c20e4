"""The last part of a restore: puts etcd's data, the files and the release in place, and starts the kubelet."""

from __future__ import annotations

import re
import time
from contextlib import suppress

from ..module_utils import kw_backup_files, kw_evidence, kw_install, kw_keys, kw_proxy, kw_rollback, kw_state
from ..module_utils.kw_etcd import RESTORED_DATA, install_restored_data
from ..module_utils.kw_host import HOME, change, read, write
from ..module_utils.kw_inputs import RestoreNode
from ..module_utils.kw_kube import KUBERNETES, flag
from ..module_utils.kw_module import serve
from ..module_utils.kw_operations import Operation


def restore_node(task: RestoreNode) -> None:
    if task.keys_from:
        _restore_keys(task.keys_from)
    if task.archive:
        kw_backup_files.put_back(task.archive)
    if RESTORED_DATA.exists():
        install_restored_data(flag("etcd", "data-dir") or "")
    if task.server:
        path = KUBERNETES / "kubelet.conf"
        write(path, re.sub(r"(?m)^( *server:) .*", rf"\1 {task.server}", read(path)), 0o600)
    if task.install:
        kw_install.install(task.install)
    # The kubelet replaces a kube-proxy that the backup does not know.
    kw_proxy.drop_emptied_chains()
    change("systemctl", "daemon-reload")
    change("systemctl", "restart", "kubelet")
    kw_rollback.forget()
    # An upgrade that was under way is undone too.
    with kw_state.editing() as state:
        kw_state.finish(state, Operation.RESTORE)
        for under in ("begun", "finished"):
            kw_state.drop(state, Operation.UPGRADE, Operation.KUBELET, Operation.KUBELET_CONFIG, under=under)


def _restore_keys(archive: str) -> None:
    """A scheduled backup has one control plane's files. If it has no keys, its Secrets are not encrypted."""
    with suppress(ValueError):
        if own := kw_keys.load():
            # The data that is kept from before needs them.
            write(HOME / time.strftime("encryption-before-restore-%Y%m%d-%H%M%S.json"), read(kw_keys.CONFIG), 0o600)
            write(kw_keys.CONFIG, kw_keys.document({kw_keys.IDENTITY: "", **own}), 0o600)
    kw_backup_files.put_back(archive, lambda path: path == str(kw_keys.CONFIG))


if __name__ == "__main__":
    serve(RestoreNode, restore_node, kw_evidence.gather)
