"""Gets images into the runtime, from an archive or a registry, and confirms that the kubelet will find them."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from ..module_utils import kw_state
from ..module_utils.kw_cri import Cri
from ..module_utils.kw_grpc import Refused
from ..module_utils.kw_host import Failure, change, log, require, until
from ..module_utils.kw_module import serve


def images(runtime: str, names: list[str], archives: Any = None, logins: Any = None) -> None:
    """`archives` has, by path, the commands that load each."""
    cri = Cri(runtime)
    with kw_state.editing() as state:
        state["images"] = sorted({*state["images"], *(name for name in names if not cri.has_image(name))})
    if archives:
        with ThreadPoolExecutor() as pool:
            list(pool.map(_load, archives, archives.values()))
    else:
        for name in names:
            try:
                cri.pull(name, (logins or {}).get(name))
            except Refused as refusal:
                raise Failure(f"cannot pull {name}: {refusal}") from None
            log.append(f"pulled {name}")

    def all_found() -> None:
        lacking = [name for name in names if not cri.has_image(name)]
        require(not lacking, f"the runtime does not list {', '.join(lacking)}")

    until(all_found, 20, 0.2)


def _load(archive: str, commands: list[list[str]]) -> None:
    try:
        for command in commands:
            change(*command, timeout=1800)
    finally:
        Path(archive).unlink()


if __name__ == "__main__":
    serve(images)
