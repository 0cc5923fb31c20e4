"""Gives kube-proxy its new ConfigMap, and replaces its pods one by one. If one fails, the ConfigMap is put back.

kube-proxy has no readiness probe, so a rollout would take a pod that is about to crash for a good one, and go on.
"""

from __future__ import annotations

import json
import time
from typing import Any

from ..module_utils import kw_evidence, kw_state
from ..module_utils.kw_contract import HostState, TaskFailure
from ..module_utils.kw_host import HOME, Failure, attempt, log, read, require, until, write
from ..module_utils.kw_inputs import KubeProxy
from ..module_utils.kw_kube import get, is_ready, kubectl, kubectl_command
from ..module_utils.kw_module import serve
from ..module_utils.kw_operations import Entry
from ..module_utils.kw_phase import run_phases

SYSTEM = "/api/v1/namespaces/kube-system"
KEPT = HOME / "kube-proxy.json"
STEADY_SECONDS = 5


def reconfigure(task: KubeProxy) -> None:
    if task.unstored not in kw_state.load()["begun"] or not KEPT.exists():
        write(KEPT, json.dumps({"data": get(f"{SYSTEM}/configmaps/kube-proxy")["data"]}), 0o600)
    with kw_state.editing() as state:
        kw_state.begin(state, task.unstored)
    nodes = [node["metadata"]["name"] for node in get("/api/v1/nodes")["items"] if is_ready(node)]
    replaced = []
    try:
        run_phases(task.kubeadm, task.config, [["addon", "kube-proxy"]])
        for node in nodes:
            replaced.append(node)
            _replace(node)
    except Failure as failure:
        kubectl("patch", "configmap", "kube-proxy", "-nkube-system", "--type=merge", f"--patch={read(KEPT)}")
        for node in reversed(replaced):
            _replace(node)
        _end(task.unstored)
        message = f"kube-proxy did not come back, so its ConfigMap was put back: {failure}"
        raise TaskFailure(message, host_state=HostState.ROLLED_BACK) from None
    _end(task.unstored)


def _end(unstored: Entry) -> None:
    with kw_state.editing() as state:
        kw_state.drop(state, unstored)
    KEPT.unlink()


def _pods(node: str) -> list[dict[str, Any]]:
    return list(get(f"{SYSTEM}/pods?labelSelector=k8s-app%3Dkube-proxy&fieldSelector=spec.nodeName%3D{node}")["items"])


def _replace(node: str) -> None:
    if not (old := [pod["metadata"]["name"] for pod in _pods(node)]):
        return
    kubectl("delete", "pods", "-nkube-system", "--wait=false", "--ignore-not-found", *old)
    since: dict[str, float] = {}

    def crashed() -> str | None:
        pod = next((pod for pod in _pods(node) if pod["metadata"]["name"] not in old), None)
        if pod and any(status["restartCount"] for status in pod["status"].get("containerStatuses", [])):
            return str(pod["metadata"]["name"])
        require(pod and is_ready(pod), f"kube-proxy does not run on {node}")
        require(time.monotonic() - since.setdefault(node, time.monotonic()) > STEADY_SECONDS, "it has only just begun")
        return None

    if pod := until(crashed, 120, 1):
        # The kubelet may have removed the container before, if the newest has ended too.
        asked = (kubectl_command("logs", "-nkube-system", f"--previous={x}", "--tail=20", pod) for x in (False, True))
        said = "".join(attempt(*command).stdout for command in asked).strip()
        raise Failure(f"it exits on {node}: {kw_evidence.last_error(said) or said.rpartition(chr(10))[2]}")
    log.append(f"kube-proxy was restarted on {node}")


if __name__ == "__main__":
    serve(KubeProxy, reconfigure)
