"""Restarts the kubelet, on a new binary or config. One that does not come back is rolled back."""

from __future__ import annotations

import time
from pathlib import Path
from urllib.parse import urlsplit

from ..module_utils import kw_evidence, kw_install, kw_kubelet_files, kw_nodes, kw_rollback, kw_state
from ..module_utils.kw_contract import HostState, TaskFailure
from ..module_utils.kw_host import Failure, change, listening_ports, log, require, unit, until, write
from ..module_utils.kw_inputs import Kubelet
from ..module_utils.kw_kube import fetch, own_node
from ..module_utils.kw_module import serve
from ..module_utils.kw_operations import Operation, Recorded
from ..module_utils.kw_static_pods import stop_for_new_kubelet

STEADY_SECONDS = 3
CRASHES = 2
START_SECONDS = 90
READY_SECONDS = 300


def restart(task: Kubelet) -> None:
    texts = kw_kubelet_files.edited(task.edit) if task.edit else {}
    # KUBELET stands for an upgrade: a run that finds it begun drains the node, and has kubeadm upgrade it.
    entries: list[Recorded] = [Operation.KUBELET]
    if task.edit:
        entries = [Operation.RECONFIGURE_KUBELET, *task.edit.unstored]
        kw_rollback.keep(task.label, kw_rollback.KUBELET_FILES)
    with kw_state.editing() as state:
        fresh = [entry for entry in entries if entry not in state["begun"]]
        kw_state.begin(state, *entries)
    for path, text in texts.items():
        write(path, text, path.stat().st_mode & 0o777)
        log.append(f"wrote {path}")
    if task.install:
        kw_rollback.keep(task.label, map(Path, task.install.programs))
    since = None
    try:
        if task.install:
            kw_install.install(task.install)
        if task.runtime:
            stop_for_new_kubelet(task.runtime)
        since = f"@{int(time.time())}"
        _restart(task.health)
        if task.edit and task.health and task.health != task.health_before:
            port, pid = urlsplit(task.health).port, unit("kubelet", ["MainPID"])["MainPID"]
            require(
                port in listening_ports(pid), f"another program answers on port {port}, the kubelet's for its health"
            )
        if ready := task.ready:
            until(lambda: kw_nodes.require_ready(own_node(ready.node), ready.version), READY_SECONDS)
    except Failure as failure:
        reason = (since and kw_evidence.last_error(kw_evidence.journal("kubelet", since, 1000))) or str(failure)
        kw_rollback.put_back(task.label)
        if task.edit:
            with kw_state.editing() as state:
                kw_state.drop(state, Operation.RECONFIGURE_KUBELET, *fresh)
        try:
            _restart(task.health_before if task.edit else task.health)
        except Failure:
            raise Failure(f"the kubelet did not come back, nor did the old one when put back: {reason}") from None
        what = "did not come back" if since else "could not be installed"
        message = f"the kubelet {what}, so the old one and its config were put back: {reason}"
        raise TaskFailure(message, host_state=HostState.ROLLED_BACK) from None
    if not task.edit:
        with kw_state.editing() as state:
            kw_state.finish(state, Operation.KUBELET)
    kw_rollback.forget()


def _restart(health: str | None) -> None:
    change("systemctl", "daemon-reload")
    change("systemctl", "restart", "kubelet")
    seen: dict[str, float] = {}
    # systemd goes on counting if the kubelet before was waiting to be started again.
    before = _restarts()

    def steady() -> bool:
        pid = unit("kubelet", ["MainPID"])["MainPID"]
        if pid != "0":
            seen.setdefault(pid, time.monotonic())
        if _restarts() - before >= CRASHES:
            return False
        require(pid in seen and time.monotonic() - seen[pid] > STEADY_SECONDS, "the kubelet does not stay up")
        return not health or bool(fetch(health))

    require(until(steady, START_SECONDS), "the kubelet keeps exiting")


def _restarts() -> int:
    return int(unit("kubelet", ["NRestarts"])["NRestarts"])


if __name__ == "__main__":
    serve(Kubelet, restart, kw_evidence.gather)
