"""Reads a backup's file: one tar, with `backup.json` and an archive from each host, perhaps encrypted."""

import errno
import hashlib
import json
import tarfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from bootstrap.core import age
from bootstrap.core.findings import Blocked, finding
from bootstrap.core.folders import state_folder
from bootstrap.core.versions import Version
from bootstrap.model.backup import LocalFile, OpenedBackup
from bootstrap.probe.host import CA, SERVING
from bootstrap.probe.parse import parse_certificate, parse_static_pods
from bootstrap.run.playbook import private_folder
from playbooks.module_utils.kw_backup_files import DESCRIPTION, FORMAT, files_in
from playbooks.module_utils.kw_kube import MANIFESTS

MEMORY = Path("/dev/shm")
_BY_HAND = "decrypt it yourself with `age --decrypt`, to a place that you trust, and use that file"


def unpack_backup(path: Path, identities: Sequence[Path], exits: ExitStack) -> OpenedBackup:
    """Its parts last as long as `exits`. Those of an encrypted one are kept in memory. Raises Blocked."""
    with _refusing(path, None):
        encrypted = age.is_encrypted(path)
    if not encrypted:
        return open_backup(path, exits.enter_context(private_folder()))
    keys = [key for identity in identities for key in _keys(identity)]
    if not keys:
        raise Blocked(finding("backup-key", "it is encrypted", "give a private key with --identity", file=str(path)))
    if not MEMORY.is_dir():
        message = f"it is decrypted only in memory, and this machine has no {MEMORY}"
        raise Blocked(finding("backup-no-room", message, _BY_HAND, file=str(path)))
    scratch = exits.enter_context(private_folder(MEMORY))
    with _refusing(path, scratch), (plain := scratch / "backup.tar").open("wb") as file:
        age.decrypt(path, file, keys)
    backup = open_backup(plain, scratch, path)
    plain.unlink()
    return backup


def open_backup(path: Path, scratch: Path, named: Path | None = None) -> OpenedBackup:
    """Unpack each host's archive into `scratch`, checked against the description. Raises Blocked."""
    with _refusing(named or path, scratch), tarfile.open(path, "r:") as tar:
        description = read_description(tar)
        nodes = description["nodes"]
        archives = {
            name: _unpacked(tar, name, node["sha256"], scratch / f"{number}.tar")
            for number, (name, node) in enumerate(nodes.items())
        }
        with_files = (name for name, node in nodes.items() if node["controlPlane"])
        backup = OpenedBackup(
            path=named or path,
            cluster=description["cluster"],
            taken=description["taken"],
            ca_hash=description["ca"],
            version=Version.parse(description["kubernetesVersion"]),
            snapshot_from=description["snapshotFrom"],
            etcd_image=description["etcdImage"],
            archives=archives,
            control_planes=frozenset([*with_files, *description.get("controlPlanes", ())]),
            kubelets={name: Version.parse(text) for name, text in description["kubelets"].items()},
            ahead={name: Version.parse(text) for name, text in description["ahead"].items()},
            addresses=frozenset(description.get("addresses", ())),
        )
        for name, archive in archives.items():
            with suppress(tarfile.ReadError), tarfile.open(archive.path, "r:") as part:
                backup = _with_part(backup, name, part)
        return backup


def read_description(tar: tarfile.TarFile) -> dict[str, Any]:
    text = _member(tar, DESCRIPTION).read()
    if hashlib.sha256(text).hexdigest().encode() != _member(tar, f"{DESCRIPTION}.sha256").read():
        raise ValueError(f"{DESCRIPTION} does not match its checksum")
    description: dict[str, Any] = json.loads(text)
    if description["format"] > FORMAT:
        raise ValueError(f"its format is {description['format']}, which a newer Kubewright wrote")
    return description


@contextmanager
def _refusing(path: Path, scratch: Path | None) -> Iterator[None]:
    try:
        yield
    except age.WrongKey:
        message, fix = "none of the keys given opens it", "give the private key of one of its recipients"
        raise Blocked(finding("backup-key", message, fix, file=str(path))) from None
    except (OSError, tarfile.TarError, KeyError, TypeError, ValueError) as error:
        if scratch and isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            message = f"{scratch.parent} has no room to unpack it, which can take twice its size"
            fix = f"make room there, or {_BY_HAND if scratch.parent == MEMORY else 'set TMPDIR to a larger folder'}"
            raise Blocked(finding("backup-no-room", message, fix, file=str(path))) from None
        fix = f"use another backup; those taken before upgrades are in {state_folder() / 'backups'}"
        raise Blocked(finding("backup-damaged", f"this is not a whole backup: {error}", fix, file=str(path))) from None


def _keys(path: Path) -> list[age.Identity]:
    try:
        return age.identities(path.read_text("utf-8-sig", "replace"))
    except (OSError, ValueError) as error:
        message = f"this key cannot be used: {error.strerror if isinstance(error, OSError) else error}"
        fix = f"give --identity a private key; if it has a passphrase, {_BY_HAND.replace(' it ', ' the backup ')}"
        raise Blocked(finding("backup-key", message, fix, file=str(path))) from None


def _with_part(backup: OpenedBackup, node: str, part: tarfile.TarFile) -> OpenedBackup:
    files = files_in(part)

    def text(path: str) -> str:
        return str(_member(part, files[path].name).read().decode(errors="replace"))

    if SERVING in files:
        expires = parse_certificate(SERVING, text(SERVING)).not_after
        backup = replace(backup, expires=min(expires, backup.expires or expires))
    manifests = {path: text(path) for path in files if Path(path).parent == MANIFESTS}
    pods = {pod.name: pod for pod in parse_static_pods(manifests)}
    if address := replace(backup, static_pods=pods).flag("advertise-address"):
        backup = replace(backup, addresses=backup.addresses | {address})
    if node != backup.snapshot_from:
        return backup
    return replace(
        backup,
        # A host has no means to compute it, so a scheduled backup's description has none.
        ca_hash=backup.ca_hash or parse_certificate(CA, text(CA)).key_hash,
        files=tuple(files),
        static_pods=pods,
    )


def _member(tar: tarfile.TarFile, name: str) -> Any:
    if (content := tar.extractfile(name)) is None:
        raise ValueError(f"{name} is not a file")
    return content


def _unpacked(tar: tarfile.TarFile, name: str, sha256: str, path: Path) -> LocalFile:
    digest, content = hashlib.sha256(), _member(tar, f"nodes/{name}.tar")
    with path.open("wb") as file:
        while chunk := content.read(1 << 20):
            digest.update(chunk)
            file.write(chunk)
        size = file.tell()
    if digest.hexdigest() != sha256:
        raise ValueError(f"the part from {name} does not match its checksum")
    return LocalFile(path, sha256, size)
