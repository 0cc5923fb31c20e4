"""Checks files that have just arrived, and puts them in place."""

from __future__ import annotations

import hashlib
import os
import shutil
import tarfile
from pathlib import Path

from ..module_utils import kw_state
from ..module_utils.kw_host import log, require, write
from ..module_utils.kw_module import serve


def receive(files: list[dict[str, str]]) -> None:
    kw_state.save(kw_state.load())
    for file in files:
        path = Path(file["path"])
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(f".{path.name}")
        shutil.move(file["sent"], partial)
        os.chown(partial, 0, 0)
        partial.chmod(0o755)
        digest = hashlib.sha256()
        with partial.open("rb") as stream:
            while chunk := stream.read(1 << 20):
                digest.update(chunk)
            # A file that has its name is taken to be whole, also after a power cut.
            os.fsync(stream.fileno())
        require(digest.hexdigest() == file["sha256"], f"{path} was damaged on its way to the host")
        if file["packed"]:
            with tarfile.open(partial) as tar:
                program = tar.extractfile(path.name)
                assert program
                write(path, program.read(), 0o755)
            partial.unlink()
        else:
            partial.replace(path)
        log.append(f"received {path}")


if __name__ == "__main__":
    serve(receive)
