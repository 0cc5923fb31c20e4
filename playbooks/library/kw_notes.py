"""Drops notes of begun work from the host's state."""

from __future__ import annotations

from typing import Sequence

from ..module_utils import kw_state
from ..module_utils.kw_module import serve


def drop(names: Sequence[str] = (), starts: Sequence[str] = ()) -> None:
    with kw_state.editing() as state:
        state["begun"] = [each for each in state["begun"] if each not in names and not each.startswith(tuple(starts))]


if __name__ == "__main__":
    serve(drop)
