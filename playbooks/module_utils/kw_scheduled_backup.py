"""What a control plane's timer runs: a backup of etcd and of this host's files, with no controller."""

from __future__ import annotations

import hashlib
import json
import os
import re
import signal
import subprocess
import sys
from contextlib import suppress
from datetime import datetime, timezone
from pathlib import Path
from typing import IO, Any, Iterator

from . import kw_backup_files
from .kw_contract import decode
from .kw_etcd import programs_in
from .kw_host import HOME, Failure, flush, read, remove, require, spare_disk, until, write
from .kw_inputs import ScheduledBackup
from .kw_kube import MANIFESTS, flag, get, read_manifest

UNIT = "kubewright-backup"
SETTINGS = Path("/etc/kubewright/backup.json")
PROGRAMS = Path("/usr/local/lib/kubewright/backup")
CODE = PROGRAMS / "code.zip"
RECORD = HOME / "backups.json"
"""The backups that this host wrote and has not deleted, oldest first; and why the last try failed, if it did."""
UNFINISHED = "it did not finish"
WORK = HOME / "scheduled-backup"
ETCD_PATIENCE_SECONDS = 120


def main() -> None:
    os.umask(0o077)
    settings = decode(ScheduledBackup, json.loads(read(SETTINGS)))
    backups: list[dict[str, Any]] = json.loads(read(RECORD))["backups"] if RECORD.exists() else []
    error = None
    _record(backups, UNFINISHED)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    try:
        new = _back_up(settings)
        backups = [*(backup for backup in backups if backup["file"] != new["file"]), new]
        _record(backups, None)
        _prune(backups, settings.keep)
    except (Failure, OSError) as failure:
        error = str(failure)
    finally:
        remove(WORK)
    _record(backups, error)
    print(error or f"wrote {backups[-1]['file']}")
    sys.exit(bool(error))


def _record(backups: list[dict[str, Any]], error: str | None) -> None:
    write(RECORD, json.dumps({"format": 1, "backups": backups, "error": error}), 0o600)


def _back_up(settings: ScheduledBackup) -> dict[str, Any]:
    remove(WORK)
    WORK.mkdir(parents=True)
    part, data = WORK / "part.tar", flag("etcd", "data-dir")
    # The snapshot, and the part that holds it.
    _require_room(WORK, 2 * Path(data or "", "member/snap/db").stat().st_size)
    pods = [pod for path in sorted(MANIFESTS.glob("[!.]*")) for pod in _pod_in(path)]
    paths = kw_backup_files.control_plane_paths(pods, data)
    until(lambda: kw_backup_files.pack(part, paths, programs_in(PROGRAMS), WORK), ETCD_PATIENCE_SECONDS, 10)
    description = _description(settings, {pod["metadata"]["name"]: pod for pod in pods})
    path = Path(settings.folder, kw_backup_files.file_name(description, bool(settings.recipients), settings.node))
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{settings.cluster}-{settings.node}.partial")
    try:
        partial.unlink(missing_ok=True)
        _require_room(path.parent, part.stat().st_size)
        with partial.open("xb") as file:
            _write(file, _stream(part, settings.node, description), settings)
        flush(partial)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
    sound = bool(description["kubelets"]) and not description["ahead"]
    return {"file": str(path), "taken": description["taken"], "sound": sound}


def _pod_in(path: Path) -> Iterator[dict[str, Any]]:
    """The kubelet passes over a file that is no pod, too."""
    with suppress(Failure, ValueError):
        if (pod := read_manifest(path)).get("kind") == "Pod":
            yield pod


def _require_room(folder: Path, size: int) -> None:
    spare = spare_disk(folder)
    require(spare >= size, f"no space: it needs {size >> 10} KiB in {folder}, where {spare >> 10} KiB can be spared")


def _description(settings: ScheduledBackup, pods: dict[str, Any]) -> dict[str, Any]:
    """A snapshot is worth having while the API is down, so it is taken without the others' versions too."""
    require({"etcd", "kube-apiserver"} <= pods.keys(), f"{MANIFESTS} lacks etcd or the API server")
    servers, kubelets = {}, {}
    with suppress(Failure):
        listed = get("/api/v1/namespaces/kube-system/pods?labelSelector=component%3Dkube-apiserver")["items"]
        servers = {pod["spec"]["nodeName"]: _version(_image(pod)) for pod in listed}
        nodes = get("/api/v1/nodes")["items"]
        kubelets = {node["metadata"]["name"]: _version(node["status"]["nodeInfo"]["kubeletVersion"]) for node in nodes}
    servers[settings.node] = _version(_image(pods["kube-apiserver"]))
    version = min(servers.values())

    def text(numbers: tuple[int, ...]) -> str:
        return ".".join(map(str, numbers))

    return {
        "format": kw_backup_files.FORMAT,
        "taken": datetime.now(timezone.utc).isoformat(timespec="seconds"),
        "cluster": settings.cluster,
        "ca": None,
        "kubernetesVersion": text(version),
        "snapshotFrom": settings.node,
        "etcdImage": _image(pods["etcd"]),
        "kubelets": {name: text(min(own, version)) for name, own in kubelets.items()},
        "ahead": {name: text(own) for name, own in servers.items() if own > version},
        "controlPlanes": sorted({*servers, *settings.control_planes}),
        "addresses": sorted(settings.control_planes.values()),
    }


def _image(pod: dict[str, Any]) -> str:
    return str(pod["spec"]["containers"][0]["image"])


def _version(text: str) -> tuple[int, ...]:
    if not (match := re.search(r"(\d+)\.(\d+)\.(\d+)", text.partition("@")[0].rpartition(":")[2])):
        raise Failure(f"{text} names no version")
    return tuple(map(int, match.groups()))


def _stream(part: Path, node: str, description: dict[str, Any]) -> Iterator[bytes]:
    digest, taken = hashlib.sha256(), datetime.fromisoformat(description["taken"])

    def chunks() -> Iterator[bytes]:
        with part.open("rb") as file:
            while chunk := file.read(1 << 20):
                digest.update(chunk)
                yield chunk

    yield from kw_backup_files.tar_member(f"nodes/{node}.tar", part.stat().st_size, chunks(), taken)
    nodes = {node: {"controlPlane": True, "sha256": digest.hexdigest()}}
    yield from kw_backup_files.tar_ending({**description, "nodes": nodes})


def _write(file: IO[bytes], stream: Iterator[bytes], settings: ScheduledBackup) -> None:
    if not settings.recipients:
        file.writelines(stream)
        return
    argv = [str(PROGRAMS / "age"), *(f"--recipient={recipient}" for recipient in settings.recipients)]
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=file, stderr=subprocess.PIPE) as age:
        assert age.stdin
        with suppress(BrokenPipeError):
            age.stdin.writelines(stream)
        said = age.communicate()[1].decode(errors="replace").partition("\n")[0]
    require(not age.returncode, said or f"age ended with status {age.returncode}")


def _prune(backups: list[dict[str, Any]], keep: int) -> None:
    """Only what this host wrote, and only after a backup of a cluster that answered and is not half-upgraded."""
    backups[:] = [backup for backup in backups if Path(backup["file"]).exists()]
    while len(backups) > keep and backups[-1]["sound"]:
        Path(backups[0]["file"]).unlink()
        del backups[0]


if __name__ == "__main__":
    main()
