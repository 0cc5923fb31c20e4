"""etcd's own programs, unpacked for the length of one task."""

from __future__ import annotations

import shutil
import tarfile
import time
from contextlib import contextmanager
from pathlib import Path
from typing import Iterator, NamedTuple

from .kw_host import HOME, change, log, relabel, remove, require, write
from .kw_kube import etcd_client

SCRATCH = HOME / "etcd"
RESTORE = HOME / "restore"
"""Holds the backup's archives, and the data that is made from its snapshot."""
RESTORED_DATA = RESTORE / "data"


class Programs(NamedTuple):
    client: Path
    utility: Path


def unpack_programs(archive: str, folder: Path) -> Programs:
    with tarfile.open(archive, "r|*") as tar:
        for member in tar:
            name = Path(member.name).name
            if name in ("etcdctl", "etcdutl") and (content := tar.extractfile(member)):
                write(folder / name, content.read(), 0o755)
    return programs_in(folder)


def programs_in(folder: Path) -> Programs:
    client, utility = folder / "etcdctl", folder / "etcdutl"
    # Before etcd 3.5, etcdctl does both jobs.
    return Programs(client, utility if utility.exists() else client)


@contextmanager
def etcd_programs(archive: str) -> Iterator[Programs]:
    """SCRATCH is empty at the start, and gone at the end."""
    programs = unpack_programs(archive, Path(archive).parent)
    remove(SCRATCH)
    SCRATCH.mkdir(mode=0o700, parents=True)
    try:
        yield programs
    finally:
        for path in (SCRATCH, *programs):
            remove(path)


def snapshot(programs: Programs, path: Path) -> Path:
    url, ca, certificate, key = etcd_client()
    access = (f"--endpoints={url}", f"--cacert={ca}", f"--cert={certificate}", f"--key={key}")
    change(programs.client, *access, "snapshot", "save", path, timeout=1800)
    return path


def install_restored_data(folder: str) -> None:
    member = Path(folder, "member")
    require(member.is_absolute(), "etcd's manifest names no data folder")
    member.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    if member.exists():
        kept = HOME / time.strftime("etcd-before-restore-%Y%m%d-%H%M%S")
        shutil.move(str(member), kept)
        log.append(f"the data from before is in {kept}")
    shutil.move(str(RESTORED_DATA / "member"), member)
    relabel([folder])
