"""Files on the controller that no one else may read, or see half written."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


@contextmanager
def private_file(path: Path) -> Iterator[BinaryIO]:
    """Mode 0600 from its first byte, and in place only once it is whole, whatever was there."""
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".kubewright-") as scratch:
        partial = Path(scratch, "partial")
        with os.fdopen(os.open(partial, os.O_WRONLY | os.O_CREAT, 0o600), "wb") as file:
            yield file
        partial.replace(path)
