"""Files in the age format, through pyrage."""

import io
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, Any

import pyrage

STARTS = (b"age-encryption.org/", b"-----BEGIN AGE ENCRYPTED FILE-----")
Identity = object
"""A private key, as pyrage holds it."""


class WrongKey(Exception):
    pass


def is_encrypted(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(64).startswith(STARTS)


def recipient(text: str) -> Any:
    """Raises ValueError."""
    try:
        return (pyrage.x25519 if text.startswith("age1") else pyrage.ssh).Recipient.from_str(text)
    except pyrage.RecipientError:
        raise ValueError("it is not an age key (`age1...`), an ssh-ed25519 key or an ssh-rsa key") from None


def key_lines(text: str) -> list[str]:
    return [line for line in map(str.strip, text.splitlines()) if line and not line.startswith("#")]


def identities(text: str) -> list[Identity]:
    """Those of a file from age-keygen or ssh-keygen. Raises ValueError, which never quotes the file."""
    lines = key_lines(text)
    try:
        if lines and all(line.startswith("AGE-SECRET-KEY-") for line in lines):
            return [pyrage.x25519.Identity.from_str(line) for line in lines]
        return [pyrage.ssh.Identity.from_buffer("\n".join([*lines, ""]).encode())]
    except pyrage.IdentityError:
        raise ValueError("it is not a private age, ssh-ed25519 or ssh-rsa key with no passphrase") from None


def encrypt(chunks: Iterator[bytes], file: IO[bytes], recipients: Sequence[str]) -> Identity:
    """Gives a key that opens the file too. It is made for this one file, to read it back, and is stored nowhere."""
    own, stream = pyrage.x25519.Identity.generate(), _Stream(chunks, file)
    try:
        pyrage.encrypt_io(stream, stream, [*map(recipient, recipients), own.to_public()])
    except (pyrage.EncryptError, OSError) as error:
        stream.error = stream.error or OSError(str(error))
    if stream.error:
        raise stream.error
    return own


def decrypt(path: Path, file: IO[bytes], keys: Sequence[Identity]) -> None:
    """Raises WrongKey; ValueError if the file is damaged; and OSError."""
    with path.open("rb") as source:
        stream = _Stream(iter(lambda: source.read(1 << 20), b""), file)
        try:
            pyrage.decrypt_io(stream, stream, list(keys))
        except (pyrage.DecryptError, OSError) as error:
            kind = WrongKey if "No matching keys" in str(error) else ValueError
            stream.error = stream.error or kind(f"it is cut off or damaged ({error})")
    if stream.error:
        raise stream.error


class _Stream:
    """pyrage turns what a reader or a writer raises into text, and drops it at the last write. So it is kept here."""

    def __init__(self, chunks: Iterator[bytes], file: IO[bytes]) -> None:
        self._chunks, self._file, self._chunk = filter(None, chunks), file, io.BytesIO()
        self.error: Exception | None = None

    def read(self, size: int) -> bytes:
        try:
            if not (data := self._chunk.read(size)):
                self._chunk = io.BytesIO(next(self._chunks, b""))
            return data or self._chunk.read(size)
        except Exception as error:
            self.error = error
            raise

    def write(self, data: bytes) -> int:
        try:
            return self._file.write(data)
        except OSError as error:
            self.error = error
            raise

    def flush(self) -> None:
        pass
