"""Sets up or removes the timer that approves the kubelets' serving certificates, and waits for those."""

from __future__ import annotations

from typing import Sequence

from ..module_utils import kw_kube, kw_serving_certs, kw_state, kw_timer
from ..module_utils.kw_host import Failure, attempt, change, log, remove, until
from ..module_utils.kw_inputs import Approver
from ..module_utils.kw_module import serve
from ..module_utils.kw_operations import Operation
from ..module_utils.kw_serving_certs import CODE, SETTINGS, UNIT

SERVICE = """\
# Written by Kubewright.
[Unit]
Description=Kubewright's approval of the kubelets' serving certificates

[Service]
Type=oneshot
TimeoutStartSec=5min
LogLevelMax=notice
"""


def approver(task: Approver) -> None:
    with kw_state.editing() as state:
        kw_state.begin(state, Operation.APPROVER)
    if task.files:
        kw_timer.install(kw_serving_certs, CODE, UNIT, SERVICE, task.files)
        change("systemctl", "daemon-reload")
        change("systemctl", "start", f"{UNIT}.service")
        change("systemctl", "enable", "--now", f"{UNIT}.timer")
    else:
        attempt("systemctl", "disable", "--now", f"{UNIT}.timer")
        for path in (*kw_timer.UNITS.glob(f"{UNIT}.*"), SETTINGS, CODE.parent):
            remove(path)
        change("systemctl", "daemon-reload")
    if task.confirm is not None:
        _confirm(task.confirm)
        with kw_state.editing() as state:
            kw_state.drop(state, Operation.APPROVER)


def _confirm(nodes: Sequence[str]) -> None:
    """The API server goes to each kubelet as it does for `kubectl logs`, and verifies its certificate."""
    left = list(nodes)

    def all_serve() -> None:
        refused = kw_serving_certs.approve()
        while left:
            try:
                kw_kube.ask(f"/api/v1/nodes/{left[-1]}/proxy/healthz")
            except Failure as failure:
                reason = refused.get(f"system:node:{left[-1]}")
                cause = f"its request stays pending, as {reason}" if reason else failure
                raise Failure(f"the kubelet on {left[-1]} has no serving certificate: {cause}") from None
            left.pop()

    if nodes:
        until(all_serve, 180, 1)
        log.append(f"the API server trusts the serving certificates of {len(nodes)} kubelets")


if __name__ == "__main__":
    serve(Approver, approver)
