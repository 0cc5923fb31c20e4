"""The public keys of `backup.recipients`."""

from pathlib import Path

from bootstrap.config.spec import Spec
from bootstrap.core import age
from bootstrap.core.findings import Blocked, finding

LARGEST_FILE = 1 << 20


def recipients_of(spec: Spec) -> tuple[str, ...]:
    """Raises Blocked: a backup must not go out in the clear, or to fewer keys than the file names."""
    keys: list[str] = []
    for index, entry in enumerate(spec.declared_cluster.backup.recipients if spec.declared_cluster else ()):
        try:
            keys += map(_key, _lines(entry) if isinstance(entry, Path) else [entry])
        except (OSError, ValueError) as error:
            cause = error.strerror if isinstance(error, OSError) else error
            message = f"{entry if isinstance(entry, Path) else 'this recipient'} cannot be encrypted to: {cause}"
            fix = "give a public key, or a file of them, from the config file's folder"
            place = spec.at("Cluster", "backup", "recipients", index)
            raise Blocked(finding("backup-recipient-invalid", message, fix, **place)) from None
    return tuple(dict.fromkeys(keys))


def _lines(path: Path) -> list[str]:
    if path.stat().st_size > LARGEST_FILE or not (lines := age.key_lines(path.read_text("utf-8-sig"))):
        raise ValueError("it is empty, or over 1 MiB")
    return lines


def _key(line: str) -> str:
    """With no comment."""
    words = line.split()
    key = words[0] if line.startswith("age1") else " ".join(words[:2])
    age.recipient(key)
    return key
