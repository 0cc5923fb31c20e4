"""Points the API endpoint's name at the address that this host should use from now on."""

from __future__ import annotations

from ..module_utils import kw_evidence, kw_state
from ..module_utils.kw_cri import Cri
from ..module_utils.kw_host import HOSTS, Failure, change, log, read, set_hosts_line, until
from ..module_utils.kw_inputs import Endpoint
from ..module_utils.kw_kube import fetch
from ..module_utils.kw_module import serve
from ..module_utils.kw_operations import Operation


def endpoint(task: Endpoint) -> None:
    with kw_state.editing() as state:
        resumed, before = Operation.ENDPOINT in state["begun"], read(HOSTS)
        kw_state.begin(state, Operation.ENDPOINT)
    _wait_for_api(task)
    set_hosts_line(task.hosts_line)
    # A container keeps the copy of /etc/hosts that it started with.
    cri = Cri(task.runtime)
    for container in cri.running(["kube-proxy"]).values() if resumed or read(HOSTS) != before else ():
        cri.stop(container)
        log.append("restarted kube-proxy")
    with kw_state.editing() as state:
        kw_state.finish(state, Operation.ENDPOINT)


def _wait_for_api(task: Endpoint) -> None:
    def ready() -> None:
        fetch(f"{task.url}/readyz", also=(401, 403))

    try:
        until(ready, 10)
    except Failure:
        # A kubelet that has reached no API since it started never ends a static pod, and so never starts its successor.
        cri = Cri(task.runtime)
        proxies = [
            container for container in cri.system(["haproxy"]) if container.pod.startswith("kubewright-haproxy-")
        ]
        for container in (container for container in proxies if container.running):
            cri.stop(container.id, 1)
        if proxies:
            change("systemctl", "restart", "kubelet")
        until(ready, 180)


if __name__ == "__main__":
    serve(Endpoint, endpoint, kw_evidence.gather)
