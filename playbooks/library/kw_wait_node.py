"""Waits until a node is Ready at its version, uncordons it, and waits for its system pods."""

from __future__ import annotations

from ..module_utils import kw_nodes
from ..module_utils.kw_host import log, require, until
from ..module_utils.kw_inputs import WaitNode
from ..module_utils.kw_kube import get, is_ready
from ..module_utils.kw_module import serve

SECONDS = 300


def wait_node(task: WaitNode) -> None:
    if task.ready:
        until(lambda: kw_nodes.require_ready(get(f"/api/v1/nodes/{task.node}"), task.version), SECONDS)
    until(lambda: kw_nodes.uncordon(task.node), 60)
    if task.ready:
        until(lambda: _system_pods_run(task), SECONDS)
        log.append(f"{task.node} is Ready, and its system pods run")


def _system_pods_run(task: WaitNode) -> None:
    selectors = (f"fieldSelector=spec.nodeName%3D{task.node}", "labelSelector=k8s-app%3Dkube-dns")
    for pod in (pod for chosen in selectors for pod in get(f"/api/v1/namespaces/kube-system/pods?{chosen}")["items"]):
        metadata, node = pod["metadata"], pod["spec"].get("nodeName")
        daemon_sets = {owner["name"] for owner in metadata.get("ownerReferences", []) if owner["kind"] == "DaemonSet"}
        here = node == task.node and daemon_sets - set(task.ignored_daemon_sets)
        # A DaemonSet replaces a pod that has ended, but a Deployment leaves it beside the new one.
        ended = pod["status"].get("phase") in ("Succeeded", "Failed")
        dns = node and metadata.get("labels", {}).get("k8s-app") == "kube-dns" and not ended
        if (here or dns) and "deletionTimestamp" not in metadata:
            require(is_ready(pod), f"pod kube-system/{metadata['name']} is not ready: {kw_nodes.why(pod)}")


if __name__ == "__main__":
    serve(WaitNode, wait_node)
