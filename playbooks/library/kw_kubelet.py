"""Restarts the kubelet, on a new binary or config. One that does not come back is rolled back."""

from __future__ import annotations

import time
from typing import Any

from ..module_utils import kw_evidence, kw_install, kw_nodes, kw_rollback, kw_state
from ..module_utils.kw_host import Failure, change, require, unit, until
from ..module_utils.kw_kube import fetch, own_node
from ..module_utils.kw_module import serve

STEADY_SECONDS = 3
CRASHES = 2
READY_SECONDS = 300


def restart(
    label: str,
    health: str | None,
    install: dict[str, Any] | None = None,
    seconds: int = 90,
    ready: dict[str, str] | None = None,
) -> None:
    """`label` names the copy of the kubelet's files that was kept before kubeadm rewrote them."""
    with kw_state.editing() as state:
        kw_state.begin(state, "kubelet")
    if install:
        kw_rollback.keep(label, kw_install.paths(**install))
        kw_install.install(**install)
    since = f"@{int(time.time())}"
    try:
        _restart(health, seconds)
        if ready:
            until(lambda: kw_nodes.require_ready(own_node(ready["node"]), ready["version"]), READY_SECONDS)
    except Failure as failure:
        reason = kw_evidence.last_error(kw_evidence.journal("kubelet", since)) or str(failure)
        kw_rollback.put_back(label)
        try:
            _restart(health, seconds)
        except Failure:
            raise Failure(f"the kubelet did not come back, nor did the old one when put back: {reason}") from None
        raise Failure(f"the kubelet did not come back, so the old one and its config were put back: {reason}") from None
    with kw_state.editing() as state:
        kw_state.finish(state, "kubelet")
    kw_rollback.forget()


def _restart(health: str | None, seconds: int) -> None:
    change("systemctl", "daemon-reload")
    change("systemctl", "restart", "kubelet")
    seen: dict[str, float] = {}

    def steady() -> bool:
        pid = unit("kubelet", ["MainPID"])["MainPID"]
        if pid != "0":
            seen.setdefault(pid, time.monotonic())
        if int(unit("kubelet", ["NRestarts"])["NRestarts"]) >= CRASHES:
            return False
        require(pid in seen and time.monotonic() - seen[pid] > STEADY_SECONDS, "the kubelet does not stay up")
        return not health or bool(fetch(health))

    require(until(steady, seconds), "the kubelet keeps exiting")


if __name__ == "__main__":
    serve(restart, kw_evidence.gather)
