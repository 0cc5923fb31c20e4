"""Drains a node within a deadline. One that cannot be drained is uncordoned, and what held it is named."""

from __future__ import annotations

import re
import time
from contextlib import suppress

from ..module_utils import kw_nodes
from ..module_utils.kw_contract import FailureCode, HostState, TaskFailure
from ..module_utils.kw_host import Failure, attempt, log, require, until
from ..module_utils.kw_inputs import Drain
from ..module_utils.kw_kube import flag, get, kubectl_command
from ..module_utils.kw_module import serve
from ..module_utils.kw_selectors import label_selector, selects

LOST_API = re.compile(r"connection refused|was refused|connection reset|unexpected EOF|etcdserver:")
LEASE = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/kube-controller-manager"
FRESH_SECONDS = 3
EVICTION = re.compile(r"^evicting pod |^pod/\S+ (evicted|deleted)")


def drain(task: Drain) -> None:
    if task.after_proxy:
        # A Node that is gone for good would hold the rollout up for ever.
        with suppress(Failure):
            until(_proxy_is_rolled_out, 300)
    with suppress(Failure, OSError):
        _wait_for_controller_manager()
    deadline = time.monotonic() + task.seconds
    until(lambda: kw_nodes.cordon(task.node), 60)
    while True:
        left = max(1, int(deadline - time.monotonic()))
        done = attempt(*kubectl_command("drain", task.node, f"--timeout={left}s", *task.flags), timeout=left + 60)
        log.extend((done.stdout + done.stderr).splitlines())
        if done.returncode == 0:
            return
        if time.monotonic() > deadline or not LOST_API.search(done.stderr):
            break
        time.sleep(2)
    until(lambda: kw_nodes.uncordon(task.node), 60)
    budgets = _held_by_budgets(task.node)
    cause = "; ".join(budgets) or done.stderr.strip().rpartition("error: ")[2]
    raise TaskFailure(
        f"{task.node} could not be drained, and takes pods again: {cause}",
        FailureCode.DISRUPTION_BUDGET if budgets else FailureCode.OTHER,
        HostState.PARTLY_DRAINED if any(map(EVICTION.search, log)) else HostState.UNCHANGED,
    )


def _wait_for_controller_manager() -> None:
    """One that has just restarted waits for its old lease to end. Until then no evicted pod leaves its Services."""

    def renewed() -> str:
        return str(get(LEASE)["spec"].get("renewTime") or "")

    if flag("kube-controller-manager", "leader-elect") != "false":
        first = renewed()
        if first < time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(time.time() - FRESH_SECONDS)):
            until(lambda: require(renewed() != first, "no controller manager leads"), 90)


def _proxy_is_rolled_out() -> None:
    """A node whose kube-proxy is being replaced goes on sending traffic to a pod that has been evicted."""
    daemon_sets = get("/apis/apps/v1/namespaces/kube-system/daemonsets?labelSelector=k8s-app%3Dkube-proxy")["items"]
    for daemon_set in daemon_sets:
        status = daemon_set["status"]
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
                budget["metadata"]["name"]
                for budget in budgets
                if selects(label_selector(budget["spec"].get("selector")), labels)
            ]
            held.append(f"the disruption budget {', '.join(names)} does not let pod {namespace}/{name} go")
    return held


def _policy_versions() -> list[str]:
    return [version["groupVersion"] for version in get("/apis/policy")["versions"]]


if __name__ == "__main__":
    serve(Drain, drain)
