"""Starts, replaces or removes this control plane's kube-vip, or has another take the address."""

from __future__ import annotations

import time
from contextlib import suppress

from ..module_utils import kw_evidence, kw_state
from ..module_utils.kw_contract import HostState, TaskFailure
from ..module_utils.kw_cri import Container, Cri
from ..module_utils.kw_host import Failure, change, log, read, relabel, require, run, until, write
from ..module_utils.kw_inputs import VirtualIp
from ..module_utils.kw_kube import KUBE_VIP, KUBERNETES, fetch
from ..module_utils.kw_module import serve
from ..module_utils.kw_operations import Operation

STEADY_SECONDS = 4
PATIENCE_SECONDS = 120


def virtual_ip(task: VirtualIp) -> None:
    if task.hand_over:
        _hand_over(task)
        return
    with kw_state.editing() as state:
        kw_state.begin(state, Operation.VIRTUAL_IP)
        kw_state.claim(state, KUBE_VIP)
    if task.manifest:
        _start(task, task.manifest)
    else:
        _remove(task)
    with kw_state.editing() as state:
        kw_state.drop(state, Operation.VIRTUAL_IP)


def _running(task: VirtualIp) -> list[Container]:
    listed = Cri(task.runtime).system(["kube-vip"])
    return [container for container in listed if container.running and container.pod.startswith(KUBE_VIP.stem)]


def _holds(task: VirtualIp) -> bool:
    return bool(run("ip", "-oneline", "address", "show", "to", f"{task.address}/32").strip())


def _answers(task: VirtualIp) -> None:
    fetch(f"https://{task.address}:{task.port}/readyz", also=(401, 403), timeout=2)


def _start(task: VirtualIp, manifest: str) -> None:
    before = read(KUBE_VIP) if KUBE_VIP.exists() else None
    old = {container.id for container in _running(task)} if before not in (None, manifest) else set()
    write(KUBE_VIP, manifest, 0o600)
    relabel([str(KUBE_VIP)])
    log.append(f"wrote {KUBE_VIP}")

    def works() -> None:
        ages = [time.time() - new.created / 1e9 for new in _running(task) if new.id not in old]
        require(ages and min(ages) > STEADY_SECONDS, "kube-vip does not stay up")
        _answers(task)

    try:
        if task.wait:
            until(works, PATIENCE_SECONDS, 0.5)
    except Failure as failure:
        cause = kw_evidence.last_error(kw_evidence.gather().get("kube-vip", "")) or str(failure)
        if before:
            write(KUBE_VIP, before, 0o600)
        else:
            _remove(task)
        message = f"the API does not answer at {task.address}, so kube-vip is as it was before: {cause}"
        raise TaskFailure(message, host_state=HostState.ROLLED_BACK) from None


def _remove(task: VirtualIp) -> None:
    """Told to stop, kube-vip gives up its lease, and another takes the address at once."""
    KUBE_VIP.unlink(missing_ok=True)
    with suppress(Failure):
        until(lambda: require(not _running(task), "kube-vip runs"), 10)
    # A kubelet that reaches no API ends no static pod.
    for container in _running(task):
        Cri(task.runtime).stop(container.id)
    change("ip", "address", "flush", "to", f"{task.address}/32")


def _hand_over(task: VirtualIp) -> None:
    """The kubelet starts a stopped kube-vip again, which may win the next election too, but then backs off.

    It reads admin.conf only as it starts, so one that is older than that file is stopped in any case.
    """
    renewed = (KUBERNETES / "admin.conf").stat().st_mtime_ns
    for _ in range(3):
        due = [container for container in _running(task) if _holds(task) or container.created < renewed]
        if not due:
            return
        for container in due:
            Cri(task.runtime).stop(container.id)
        log.append("restarted kube-vip")
        # The change that follows may be what repairs the API.
        with suppress(Failure):
            until(lambda: _answers(task), 20)


if __name__ == "__main__":
    serve(VirtualIp, virtual_ip, kw_evidence.gather)
