"""Tar files whose every byte follows from the names and contents of their members."""

import hashlib
import tarfile
from collections.abc import Iterable, Iterator
from typing import BinaryIO, NamedTuple, Self


class Member(NamedTuple):
    path: str
    size: int
    chunks: Iterable[bytes]

    @classmethod
    def of(cls, path: str, content: bytes) -> Self:
        return cls(path, len(content), [content])


def header(path: str, size: int) -> bytes:
    info = tarfile.TarInfo(path)
    info.size = size
    return info.tobuf(tarfile.PAX_FORMAT)


def padding(size: int) -> bytes:
    return bytes(-size % tarfile.BLOCKSIZE)


def trailer(length: int) -> bytes:
    """Two empty blocks, then zeros to the end of a record, as tar itself writes."""
    end = 2 * tarfile.BLOCKSIZE
    return bytes(end + -(length + end) % tarfile.RECORDSIZE)


def write_tar(file: BinaryIO, members: Iterable[Member]) -> str:
    """Returns the SHA-256 of what it wrote."""

    def chunks() -> Iterator[bytes]:
        for member in members:
            yield header(member.path, member.size)
            yield from member.chunks
            yield padding(member.size)
        yield trailer(file.tell())

    digest = hashlib.sha256()
    for chunk in chunks():
        digest.update(chunk)
        file.write(chunk)
    return digest.hexdigest()
