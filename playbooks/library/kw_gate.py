"""The health gate after a node's work: it is Ready at its version, takes pods again, and its system pods run."""

from __future__ import annotations

from ..module_utils import kw_nodes
from ..module_utils.kw_host import log, require, until
from ..module_utils.kw_kube import get, is_ready
from ..module_utils.kw_module import serve


def gate(node: str, version: str | None = None, ready: bool = True, seconds: int = 300) -> None:
    if ready:
        until(lambda: kw_nodes.require_ready(get(f"/api/v1/nodes/{node}"), version), seconds)
    until(lambda: kw_nodes.uncordon(node), 60)

    def system_pods_run() -> None:
        for pod in get("/api/v1/namespaces/kube-system/pods")["items"]:
            owners = {owner["kind"] for owner in pod["metadata"].get("ownerReferences", [])}
            here = pod["spec"].get("nodeName") == node and "DaemonSet" in owners
            dns = pod["metadata"].get("labels", {}).get("k8s-app") == "kube-dns" and pod["spec"].get("nodeName")
            if (here or dns) and "deletionTimestamp" not in pod["metadata"]:
                require(is_ready(pod), f"pod kube-system/{pod['metadata']['name']} is not ready: {kw_nodes.why(pod)}")

    if ready:
        until(system_pods_run, seconds)
        log.append(f"{node} is Ready, and its system pods run")


if __name__ == "__main__":
    serve(gate)
