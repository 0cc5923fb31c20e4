"""The three parts of a restore. Every host ends one before any host begins the next."""

from __future__ import annotations

import shutil
import tarfile
import time
from pathlib import Path
from typing import Any

from ..module_utils import kw_evidence, kw_install, kw_pods, kw_proxy, kw_rollback, kw_state
from ..module_utils.kw_etcd import etcd_programs
from ..module_utils.kw_host import HOME, change, log, relabel, remove, require, write
from ..module_utils.kw_kube import flag
from ..module_utils.kw_module import serve

FOLDER = HOME / "restore"
DATA = FOLDER / "data"


def restore(
    unpack: dict[str, Any] | None = None, stop: dict[str, Any] | None = None, put_back: dict[str, Any] | None = None
) -> None:
    for part, arguments in ((_unpack, unpack), (_stop, stop), (_put_back, put_back)):
        if arguments:
            part(**arguments)


def _unpack(archive: str, etcd_tools: str, flags: list[str]) -> None:
    remove(DATA)
    with tarfile.open(archive) as tar, etcd_programs(etcd_tools) as programs:
        tar.extract("snapshot.db", FOLDER)
        snapshot = FOLDER / "snapshot.db"
        change(programs.utility, "snapshot", "restore", snapshot, f"--data-dir={DATA}", *flags, timeout=1800)


def _stop(runtime: str, control_plane: bool) -> None:
    with kw_state.editing() as state:
        kw_state.begin(state, "restore", "proof")
    change("systemctl", "stop", "kubelet")
    if control_plane:
        kw_pods.stop(runtime)


def _put_back(archive: str | None, install: dict[str, Any] | None) -> None:
    if archive:
        _extract(archive)
    if DATA.exists():
        member = Path(flag("etcd", "data-dir") or "", "member")
        require(member.is_absolute(), "etcd's manifest names no data folder")
        member.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if member.exists():
            kept = HOME / time.strftime("etcd-before-restore-%Y%m%d-%H%M%S")
            shutil.move(str(member), kept)
            log.append(f"the data from before is in {kept}")
        shutil.move(str(DATA / "member"), member)
        relabel([str(member.parent)])
    if install:
        kw_install.install(**install)
    # The kubelet replaces a kube-proxy that the backup does not know.
    kw_proxy.drop_emptied_chains()
    change("systemctl", "daemon-reload")
    change("systemctl", "restart", "kubelet")
    remove(FOLDER)
    kw_rollback.forget()
    # An upgrade that was under way is undone too.
    with kw_state.editing() as state:
        kw_state.finish(state, "restore")
        undone = ("upgrade", "kubelet")
        state["begun"] = [work for work in state["begun"] if not work.startswith(undone)]
        state["finished"] = [work for work in state["finished"] if not work.startswith(undone)]


def _extract(archive: str) -> None:
    with tarfile.open(archive) as tar:
        for member in tar:
            if member.name.startswith("files/") and (member.isfile() or member.islnk()):
                content = tar.extractfile(member)
                assert content
                path = Path(member.name[len("files") :])
                write(path, content.read(), member.mode)
                shutil.chown(path, member.uid, member.gid)
    relabel(["/etc/kubernetes", "/var/lib/kubelet"])


if __name__ == "__main__":
    serve(restore, kw_evidence.gather)
