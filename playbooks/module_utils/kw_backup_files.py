"""What a backup holds of a host, and how its file is laid out. The controller and the schedule both write it."""

from __future__ import annotations

import hashlib
import json
import re
import shutil
import tarfile
from datetime import datetime
from pathlib import Path
from typing import Any, Callable, Iterable, Iterator, Mapping, Sequence

from .kw_etcd import Programs, snapshot
from .kw_host import log, relabel, run, write

FORMAT = 1
DESCRIPTION, SNAPSHOT = "backup.json", "snapshot.db"
KUBELET = tuple(f"/var/lib/kubelet/{name}" for name in ("config.yaml", "instance-config.yaml", "kubeadm-flags.env"))
# The host's own trust store and plugins, logs, and sockets: mounted by kubeadm's pods, but no part of the cluster.
NOT_KEPT = (
    "/etc/ssl",
    "/etc/pki",
    "/etc/ca-certificates",
    "/usr",
    "/var/log",
    "/run",
    "/var/run",
    "/dev",
    "/proc",
    "/sys",
)


def control_plane_paths(manifests: Sequence[Mapping[str, Any]], etcd_folder: str | None) -> list[str]:
    volumes = (volume for pod in manifests for volume in pod["spec"].get("volumes") or ())
    paths = [volume["hostPath"]["path"] for volume in volumes if "hostPath" in volume]
    containers = (pod["spec"]["containers"][0] for pod in manifests)
    words = (str(word) for container in containers for key in ("command", "args") for word in container.get(key) or ())
    flagged = re.findall(r"--[\w-]*-(?:file|config)[=\0]([^\0]+)", "\0".join(words))
    others = [*NOT_KEPT, "/etc/kubernetes", "/var/lib/kubelet/pods", *filter(None, [etcd_folder])]
    # Nor is a mount such as / or /var/lib kept whole: a restore would write all of it back.
    whole = {path for path in paths if not is_under(path, others) and not any(is_under(o, [path]) for o in others)}
    # A file that a flag names is kept wherever it lies.
    named = {path for path in flagged if is_under(path, paths) and not is_under(path, [*whole, "/etc/kubernetes"])}
    return [*KUBELET, "/etc/kubernetes", *sorted(whole | named)]


def is_under(path: str, folders: Iterable[str]) -> bool:
    return any(Path(folder) in (Path(path), *Path(path).parents) for folder in folders)


def pack(archive: Path, paths: Sequence[str], etcd: Programs | None, scratch: Path) -> None:
    """One host's part. With `etcd`, it has the snapshot."""
    with tarfile.open(archive, "w") as tar:
        # Of a link, tar would keep nothing but the link.
        linked = [link for path in paths for name in ("pki", "manifests") if (link := Path(path, name)).is_symlink()]
        for path in filter(Path.exists, (*map(Path, paths), *linked)):
            tar.add(path.resolve(), f"files{path}", filter=_without_kubeadms_copies)
        if etcd:
            saved = snapshot(etcd, scratch / SNAPSHOT)
            status = json.loads(run(etcd.utility, "snapshot", "status", saved, "--write-out=json", timeout=600))
            tar.add(saved, SNAPSHOT)
            saved.unlink()
            log.append(f"the snapshot is sound: revision {status['revision']}, {status['totalKey']} keys")


def _without_kubeadms_copies(entry: tarfile.TarInfo) -> tarfile.TarInfo | None:
    return None if entry.name == "files/etc/kubernetes/tmp" else entry


def files_in(tar: tarfile.TarFile) -> dict[str, tarfile.TarInfo]:
    """Those of one host's part, by their paths on that host."""
    kept = (member for member in tar if member.name.startswith("files/") and (member.isfile() or member.islnk()))
    return {member.name[len("files") :]: member for member in kept}


def put_back(archive: str, wanted: Callable[[str], bool] = lambda _: True) -> None:
    with tarfile.open(archive) as tar:
        for path, member in files_in(tar).items():
            if wanted(path) and (content := tar.extractfile(member)):
                write(Path(path), content.read(), member.mode)
                shutil.chown(path, member.uid, member.gid)
    relabel(["/etc/kubernetes", "/var/lib/kubelet"])


def file_name(description: Mapping[str, Any], encrypted: bool, node: str = "") -> str:
    taken = datetime.fromisoformat(description["taken"])
    parts = (description["cluster"], f"{taken:%Y%m%d-%H%M%S}", f"v{version_of(description)}", node)
    return f"{'-'.join(filter(None, parts))}.tar{'.age' * encrypted}"


def version_of(description: Mapping[str, Any]) -> str:
    return f"{description['kubernetesVersion']}{'-half-upgraded' if description['ahead'] else ''}"


def tar_member(name: str, size: int, chunks: Iterable[bytes], taken: datetime) -> Iterator[bytes]:
    """The file is written as a stream, so that an encrypted one is never on a disk in the clear."""
    entry = tarfile.TarInfo(name)
    entry.size, entry.mtime, entry.mode = size, int(taken.timestamp()), 0o600
    yield entry.tobuf()
    yield from chunks
    yield bytes(-size % tarfile.BLOCKSIZE)


def tar_ending(description: Mapping[str, Any]) -> Iterator[bytes]:
    """The description comes last, so a file that was cut off has none."""
    text, taken = json.dumps(description, indent=1).encode(), datetime.fromisoformat(description["taken"])
    for name, content in ((DESCRIPTION, text), (f"{DESCRIPTION}.sha256", hashlib.sha256(text).hexdigest().encode())):
        yield from tar_member(name, len(content), [content], taken)
    yield bytes(2 * tarfile.BLOCKSIZE)
