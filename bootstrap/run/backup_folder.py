"""The backups that the controller has of a cluster: where they lie, which is the newest, and which `keep` deletes."""

import json
import os
import tarfile
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from bootstrap.core.age import is_encrypted
from bootstrap.core.findings import Blocked, Finding, finding
from bootstrap.core.folders import state_folder
from bootstrap.core.text import counted
from bootstrap.plan.steps import BackupTarget
from bootstrap.run.backups import default_path, description_path, sha256_of
from bootstrap.run.open_backup import open_backup, read_description


@dataclass(frozen=True)
class SavedBackup:
    path: Path
    taken: datetime
    half_upgraded: bool
    has_snapshot: bool
    sha256: str | None
    """Of an encrypted one, which cannot be opened here."""


def newest_backup(cluster: str, ca_hash: str | None) -> SavedBackup | None:
    """By its description: the parts are not read again. With no `ca_hash`, the cluster's name alone decides."""
    elsewhere = _described(Path(os.path.realpath(_link(cluster))), cluster, ca_hash, own_name=False)
    candidates = filter(None, (next(_in_folder(cluster, ca_hash), None), elsewhere))
    return max(candidates, key=lambda backup: backup.taken, default=None)


def after_backup(order: BackupTarget, verified: Path) -> Iterator[Finding]:
    """Nothing here fails the run, which has its backup."""
    cluster, ca_hash = order.description["cluster"], order.description["ca"]
    if order.path:
        with suppress(OSError):
            link = _link(cluster)
            link.parent.mkdir(parents=True, exist_ok=True)
            if link.is_symlink():
                link.unlink()
            link.symlink_to(verified.resolve())
    elif order.keep and ca_hash:
        yield from _prune(list(_in_folder(cluster, ca_hash)), verified, order.keep)


def _prune(backups: list[SavedBackup], verified: Path, keep: int) -> Iterator[Finding]:
    # The new one stays even if a wrong clock makes it look the oldest.
    ranked = sorted(backups, key=lambda backup: backup.path != verified)
    deleted = []
    try:
        # The new file's name must be on the disk before an old file leaves it.
        descriptor = os.open(verified.parent, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
        last_good = _last_good(ranked, verified)
        for backup in reversed(ranked[keep:]) if last_good else ():
            if backup is not last_good:
                for path in (backup.path, *([description_path(backup.path)] if backup.sha256 else [])):
                    path.unlink(missing_ok=True)
                deleted.append(backup.path.name)
    except OSError as error:
        message = f"old backups could not be deleted: {error.strerror}"
        yield finding("backup-not-pruned", message, "delete them yourself", file=str(error.filename or verified.parent))
    if deleted:
        message = f"backup.keep is {keep}, so {counted(len(deleted), 'older backup')} went: {', '.join(deleted)}"
        yield finding("backup-pruned", message, file=str(verified.parent))


def _last_good(ranked: list[SavedBackup], verified: Path) -> SavedBackup | None:
    """The new one, unless it is half-upgraded or lacks etcd's snapshot, and an older one that still opens is not so."""
    if not (ranked and ranked[0].path == verified):
        return None
    for backup in sorted(ranked, key=lambda backup: (not backup.has_snapshot, backup.half_upgraded)):
        if backup.path == verified:
            break
        if backup.sha256:
            return backup if sha256_of(backup.path) == backup.sha256 else None
        with tempfile.TemporaryDirectory(dir=verified.parent, prefix=".kubewright-") as scratch:
            try:
                open_backup(backup.path, Path(scratch))
            except Blocked:
                # A full disk looks the same as damage, so nothing is deleted on this evidence.
                return None
        return backup
    return ranked[0]


def _in_folder(cluster: str, ca_hash: str | None) -> Iterator[SavedBackup]:
    """Newest first. A link, and a copy under another name, are the operator's."""
    for path in sorted((state_folder() / "backups").glob(f"{cluster}-*.tar*"), reverse=True):
        if backup := _described(path, cluster, ca_hash, own_name=True):
            yield backup


def _described(path: Path, cluster: str, ca_hash: str | None, *, own_name: bool) -> SavedBackup | None:
    with suppress(OSError, tarfile.TarError, KeyError, TypeError, ValueError):
        if path.is_file() and not path.is_symlink():
            if encrypted := is_encrypted(path):
                description = json.loads(description_path(path).read_text())
            else:
                with tarfile.open(path, "r:") as tar:
                    description = read_description(tar)
            ours = description["cluster"] == cluster and ca_hash in (None, description["ca"])
            if ours and (not own_name or path == default_path(description, encrypted=encrypted)):
                taken = datetime.fromisoformat(description["taken"])
                ahead, has_snapshot = bool(description["ahead"]), bool(description["snapshotFrom"])
                return SavedBackup(path, taken, ahead, has_snapshot, description.get("sha256"))
    return None


def _link(cluster: str) -> Path:
    """Leads to the latest backup that was written with --out."""
    return state_folder() / "backups-elsewhere" / cluster
