"""Ends a run on a host: what was staged and is no longer needed goes, and the proof is noted as done."""

from __future__ import annotations

from pathlib import Path

from ..module_utils import kw_state
from ..module_utils.kw_host import BACKUP, attempt, remove
from ..module_utils.kw_inputs import Cleanup
from ..module_utils.kw_module import serve
from ..module_utils.kw_operations import Operation


def cleanup(task: Cleanup) -> None:
    for path in (BACKUP, *map(Path, task.stale)):
        remove(path)
    if task.proven:
        attempt("systemctl", "stop", "kubewright-proof")
        with kw_state.editing() as state:
            kw_state.finish(state, Operation.PROOF)
            # An init that failed late, in a cluster that came into use all the same, must never be undone.
            kw_state.drop(state, Operation.INIT, Operation.RESTORE_BARE)


if __name__ == "__main__":
    serve(Cleanup, cleanup)
