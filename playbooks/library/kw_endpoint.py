"""Points the API endpoint's name at the address that this host should use from now on."""

from __future__ import annotations

from ..module_utils import kw_evidence, kw_state
from ..module_utils.kw_cri import Cri
from ..module_utils.kw_host import log, set_hosts_line, until
from ..module_utils.kw_kube import fetch
from ..module_utils.kw_module import serve


def endpoint(hosts_line: str, url: str, runtime: str) -> None:
    until(lambda: fetch(f"{url}/readyz", also=(401, 403)), 180)
    with kw_state.editing() as state:
        kw_state.begin(state, "endpoint")
    set_hosts_line(hosts_line)
    # A container keeps the copy of /etc/hosts that it started with.
    cri = Cri(runtime)
    for container in cri.running(["kube-proxy"]).values():
        cri.stop(container)
        log.append("restarted kube-proxy")
    with kw_state.editing() as state:
        kw_state.finish(state, "endpoint")


if __name__ == "__main__":
    serve(endpoint, kw_evidence.gather)
