"""Ends a run on a host: what was staged and is no longer needed goes, and the proof is noted as done."""

from __future__ import annotations

from pathlib import Path

from ..module_utils import kw_state
from ..module_utils.kw_host import BACKUP, attempt, remove
from ..module_utils.kw_module import serve


def finish(stale: list[str], proven: bool = False) -> None:
    for path in (BACKUP, *map(Path, stale)):
        remove(path)
    if proven:
        attempt("systemctl", "stop", "kubewright-proof")
        with kw_state.editing() as state:
            kw_state.finish(state, "proof")
            # An init that failed late, in a cluster that came into use all the same, must never be undone.
            state["begun"] = [work for work in state["begun"] if work != "init"]


if __name__ == "__main__":
    serve(finish)
