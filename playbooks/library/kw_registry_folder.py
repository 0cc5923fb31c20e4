"""Makes an empty folder for the registry. It goes by itself when the lock does, and the registry with it."""

from __future__ import annotations

from pathlib import Path

from ..module_utils import kw_lock_folder
from ..module_utils.kw_blobs import KEEPER, UNIT
from ..module_utils.kw_inputs import RegistryFolder
from ..module_utils.kw_module import serve


def registry_folder(task: RegistryFolder) -> None:
    kw_lock_folder.discard(Path(task.folder), KEEPER)
    kw_lock_folder.make(Path(task.folder), KEEPER, UNIT)


if __name__ == "__main__":
    serve(RegistryFolder, registry_folder)
