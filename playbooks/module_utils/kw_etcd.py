"""etcd's own programs, unpacked for the length of one task."""

from __future__ import annotations

import tarfile
from contextlib import contextmanager
from pathlib import Path
from typing import Iterator, NamedTuple

from .kw_host import HOME, change, remove, write
from .kw_kube import etcd_client

SCRATCH = HOME / "etcd"


class Programs(NamedTuple):
    client: Path
    utility: Path


@contextmanager
def etcd_programs(archive: str) -> Iterator[Programs]:
    """SCRATCH is empty at the start, and gone at the end."""
    folder = Path(archive).parent
    with tarfile.open(archive, "r|*") as tar:
        for member in tar:
            name = Path(member.name).name
            if name in ("etcdctl", "etcdutl") and (content := tar.extractfile(member)):
                write(folder / name, content.read(), 0o755)
    remove(SCRATCH)
    SCRATCH.mkdir(mode=0o700, parents=True)
    client, utility = folder / "etcdctl", folder / "etcdutl"
    try:
        # Before etcd 3.5, etcdctl does both jobs.
        yield Programs(client, utility if utility.exists() else client)
    finally:
        for path in (SCRATCH, client, utility):
            remove(path)


def snapshot(programs: Programs) -> Path:
    url, ca, certificate, key = etcd_client()
    path = SCRATCH / "snapshot.db"
    access = (f"--endpoints={url}", f"--cacert={ca}", f"--cert={certificate}", f"--key={key}")
    change(programs.client, *access, "snapshot", "save", path, timeout=1800)
    return path
