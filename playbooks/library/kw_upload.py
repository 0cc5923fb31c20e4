"""Checks files that have just arrived, or fetches them from the run's registries, and puts them in place."""

from __future__ import annotations

import hashlib
import os
import shutil
import tarfile
from functools import partial
from pathlib import Path
from typing import Any

from ..module_utils import kw_state
from ..module_utils.kw_blobs import Registries
from ..module_utils.kw_host import Failure, flush, log, require, write
from ..module_utils.kw_inputs import SourceFile, Upload, UploadedFile
from ..module_utils.kw_module import serve


def upload(task: Upload[SourceFile]) -> dict[str, Any]:
    if not task.temporary:
        kw_state.save(kw_state.load())
    registries, lacking = Registries(task.registries or {}), []
    for file in task.files:
        path = Path(file.path)
        path.parent.mkdir(parents=True, exist_ok=True)
        arrived = path.with_name(f".{path.name}")
        if not task.registries:
            shutil.move(file.source["path"], arrived)
            _check(file, arrived)
            log.append(f"received {path}")
        elif server := registries.fetch(file.source["sha256"], arrived, partial(_check, file, arrived)):
            log.append(f"fetched {path} from {server}")
        else:
            lacking.append(file.path)
            continue
        if not task.temporary:
            flush(arrived)
        _place(file, arrived)
    return {"lacking": lacking}


def _check(file: UploadedFile[SourceFile], arrived: Path) -> None:
    os.chown(arrived, 0, 0)
    arrived.chmod(0o755)
    digest = hashlib.sha256()
    with arrived.open("rb") as stream:
        while chunk := stream.read(1 << 20):
            digest.update(chunk)
    require(digest.hexdigest() == file.source["sha256"], f"{file.path} was damaged on its way to the host")


def _place(file: UploadedFile[SourceFile], arrived: Path) -> None:
    path = Path(file.path)
    if file.packed:
        with tarfile.open(arrived) as tar:
            named = (tar.extractfile(member) for member in tar if Path(member.name).name == path.name)
            if not (program := next(filter(None, named), None)):
                raise Failure(f"the archive for {path} has no file named {path.name}")
            write(path, program.read(), 0o755)
        arrived.unlink()
    else:
        arrived.replace(path)


if __name__ == "__main__":
    serve(Upload, upload)
