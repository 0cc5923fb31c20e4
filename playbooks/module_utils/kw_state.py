"""/var/lib/kubewright/state.json: what Kubewright began, finished and changed on this host."""

from __future__ import annotations

import hashlib
import json
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Iterator

from .kw_host import HOME, read, write

FORMAT = 1
STATE = HOME / "state.json"
ORIGINALS = HOME / "originals"


def load() -> dict[str, Any]:
    empty = {"format": FORMAT, "begun": [], "finished": [], "files": {}, "folders": [], "undo": [], "images": []}
    return {**empty, **json.loads(read(STATE))} if STATE.exists() else empty


def save(state: dict[str, Any], path: Path = STATE) -> None:
    HOME.mkdir(mode=0o700, parents=True, exist_ok=True)
    write(path, json.dumps(state, indent=1, sort_keys=True) + "\n", 0o600)


@contextmanager
def editing() -> Iterator[dict[str, Any]]:
    state = load()
    yield state
    save(state)


def begin(state: dict[str, Any], *work: str) -> None:
    state["begun"] = sorted({*state["begun"], *work})


def finish(state: dict[str, Any], *work: str) -> None:
    state["begun"] = sorted(set(state["begun"]) - set(work))
    state["finished"] = sorted({*state["finished"], *work})


def claim(state: dict[str, Any], path: Path, content: str | None = None) -> None:
    """Note a file before it is written, so that a reset can remove it or put the operator's back."""
    entry = state["files"].setdefault(str(path), {"existed": path.exists()})
    state["folders"] = sorted({*state["folders"], *(str(each) for each in path.parents if not each.exists())})
    kept = original(path)
    if entry["existed"] and content is not None and not kept.exists():
        write(kept, path.read_bytes(), path.stat().st_mode & 0o777)
    entry["sha256"] = None if content is None else digest(content)


def original(path: Path) -> Path:
    return ORIGINALS / path.relative_to("/")


def digest(content: str) -> str:
    return hashlib.sha256(content.encode("utf-8", "surrogateescape")).hexdigest()
