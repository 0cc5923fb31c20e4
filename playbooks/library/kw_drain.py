"""Drains a node within a deadline. One that cannot be drained is uncordoned, and what held it is named."""

from __future__ import annotations

import re
import time
from contextlib import suppress

from ..module_utils import kw_nodes
from ..module_utils.kw_host import Failure, attempt, log, require, until
from ..module_utils.kw_kube import get, kubectl_command
from ..module_utils.kw_module import serve

LOST_API = re.compile(r"connection refused|was refused|connection reset|unexpected EOF|etcdserver:")


def drain(node: str, seconds: int, flags: list[str], after_proxy: bool = False) -> None:
    if after_proxy:
        # A Node that is gone for good would hold the rollout up for ever.
        with suppress(Failure):
            until(_proxy_is_rolled_out, 300)
    deadline = time.monotonic() + seconds
    until(lambda: kw_nodes.cordon(node), 60)
    while True:
        left = max(1, int(deadline - time.monotonic()))
        done = attempt(*kubectl_command("drain", node, f"--timeout={left}s", *flags), timeout=left + 60)
        log.extend((done.stdout + done.stderr).splitlines())
        if done.returncode == 0:
            return
        if time.monotonic() > deadline or not LOST_API.search(done.stderr):
            break
        time.sleep(2)
    until(lambda: kw_nodes.uncordon(node), 60)
    cause = "; ".join(_held_by_budgets(node)) or done.stderr.strip().rpartition("error: ")[2]
    raise Failure(f"{node} could not be drained, and takes pods again: {cause}")


def _proxy_is_rolled_out() -> None:
    """A node whose kube-proxy is being replaced goes on sending traffic to a pod that has been evicted."""
    for each in get("/apis/apps/v1/namespaces/kube-system/daemonsets?labelSelector=k8s-app%3Dkube-proxy")["items"]:
        status = each["status"]
        updated = status.get("updatedNumberScheduled", 0) == status["desiredNumberScheduled"]
        require(updated and not status.get("numberUnavailable"), "kube-proxy is still rolling out")


def _held_by_budgets(node: str) -> list[str]:
    held = []
    for pod in kw_nodes.pods_on(node):
        name, namespace = pod["metadata"]["name"], pod["metadata"]["namespace"]
        if any(f'"{name}"' in line and "disruption budget" in line.lower() for line in log):
            version = "v1" if "policy/v1" in _policy_versions() else "v1beta1"
            budgets = get(f"/apis/policy/{version}/namespaces/{namespace}/poddisruptionbudgets")["items"]
            labels = pod["metadata"].get("labels", {})
            names = [
                each["metadata"]["name"] for each in budgets if kw_nodes.selects(each["spec"].get("selector"), labels)
            ]
            held.append(f"the disruption budget {', '.join(names)} does not let pod {namespace}/{name} go")
    return held


def _policy_versions() -> list[str]:
    return [each["groupVersion"] for each in get("/apis/policy")["versions"]]


if __name__ == "__main__":
    serve(drain)
