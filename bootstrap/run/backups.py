"""Takes a backup's parts from the hosts, and writes them as one file on the controller."""

import base64
import hashlib
import json
import os
import tempfile
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path
from typing import IO, Any, cast

from bootstrap.core import age
from bootstrap.core.findings import Finding, finding
from bootstrap.core.folders import state_folder
from bootstrap.plan.steps import BackupTarget, Step
from bootstrap.probe.gather_facts import HOSTS_AT_ONCE
from bootstrap.probe.ssh.connection import Connection
from bootstrap.probe.ssh.pool import Connections
from playbooks.module_utils.kw_backup_files import FORMAT, file_name, tar_ending, tar_member, version_of
from playbooks.module_utils.kw_host import BACKUP


def collect(step: Step, order: BackupTarget, connections: Connections) -> Finding:
    """Fetch what the step packed on each host, and read the result back before it counts as a backup."""
    now = datetime.now(UTC)
    description = {"format": FORMAT, "taken": now.isoformat(timespec="seconds"), **order.description, "nodes": {}}
    path = Path(order.path) if order.path else default_path(description, encrypted=bool(order.recipients))
    written, read = _Checksum(), _Checksum()

    def stream() -> Iterator[bytes]:
        nodes, parts = order.description["nodes"], {address: _Checksum() for address in step.hosts}

        def fetch(address: str) -> Iterator[bytes]:
            return _fetch(connections[address], nodes[address]["name"], now, parts[address])

        workers = [address for address in step.hosts if not nodes[address]["controlPlane"]]
        for address in (address for address in step.hosts if nodes[address]["controlPlane"]):
            yield from fetch(address)
        # A worker's part is its kubelet's config, and small enough to wait in memory.
        with ThreadPoolExecutor(HOSTS_AT_ONCE) as pool:
            yield from pool.map(lambda address: b"".join(fetch(address)), workers)
        for address, part in parts.items():
            node = nodes[address]
            description["nodes"][node["name"]] = {"controlPlane": node["controlPlane"], "sha256": part.hexdigest()}
        yield from tar_ending(description)

    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".kubewright-") as scratch:
        partial, key = Path(scratch, "backup"), None
        partial.touch(0o600)
        with partial.open("wb") as file:
            if order.recipients:
                key = age.encrypt(map(written.passing, stream()), file, order.recipients)
            else:
                file.writelines(map(written.passing, stream()))
            file.flush()
            os.fsync(file.fileno())
        if key:
            age.decrypt(partial, cast(IO[bytes], read), [key])
        if (read.hexdigest() if key else sha256_of(partial)) != written.hexdigest():
            raise OSError("the backup did not read back as it was written, and was not kept")
        if key:
            note = description_path(partial)
            note.parent.mkdir(parents=True, exist_ok=True)
            note.write_text(json.dumps({**description, "sha256": sha256_of(partial)}))
        partial.replace(path)
    message = f"a verified{', encrypted' * bool(key)} backup of {version_of(description)} was saved"
    return finding("backup-saved", message, file=str(path))


def default_path(description: Mapping[str, Any], *, encrypted: bool) -> Path:
    return state_folder() / "backups" / file_name(description, encrypted)


def description_path(encrypted: Path) -> Path:
    """Of the copy of its description, by which it is listed and pruned with no key. Its header is unique to it."""
    with encrypted.open("rb") as file:
        return state_folder() / "backup-descriptions" / f"{hashlib.sha256(file.read(4096)).hexdigest()[:32]}.json"


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def place_is_free(path: Path) -> Iterator[Finding]:
    """The backup would be taken, and then have nowhere to go."""
    folder = next(parent for parent in path.absolute().parents if parent.exists()) if not path.is_dir() else None
    if not (folder and folder.is_dir() and os.access(folder, os.W_OK)):
        message = "the backup cannot be written here" if folder else "this is a folder"
        yield finding("backup-unwritable", message, "give --out a file in a folder that you may write", file=str(path))


class _Checksum:
    def __init__(self) -> None:
        self._digest = hashlib.sha256()
        self.hexdigest = self._digest.hexdigest

    def write(self, chunk: bytes) -> int:
        self._digest.update(chunk)
        return len(chunk)

    def passing(self, chunk: bytes) -> bytes:
        self.write(chunk)
        return chunk


def _fetch(connection: Connection, node: str, taken: datetime, checksum: _Checksum) -> Iterator[bytes]:
    """In lines of base64, so that it is never whole in memory."""
    script = f'echo "$(wc -c < {BACKUP}) $(sha256sum < {BACKUP})" && base64 --wrap=1048576 {BACKUP}'
    remote = connection.start(["sh", "-c", script])
    try:
        size, sha256, *_ = (*remote.readline(600).decode().split(), "0", "")
        chunks = (checksum.passing(base64.b64decode(line)) for line in iter(lambda: remote.readline(120), b""))
        yield from tar_member(f"nodes/{node}.tar", int(size), chunks, taken)
    finally:
        remote.close()
    if checksum.hexdigest() != sha256:
        raise OSError(f"the backup did not arrive whole, and was not kept: the part from {node} is damaged")
