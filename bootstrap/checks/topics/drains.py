"""Whether an upgrade's drains would end, and whether kubeadm's own test pod finds a node."""

import shlex
from collections.abc import Iterator

from bootstrap.checks.affected import warning_if
from bootstrap.checks.change import Change
from bootstrap.checks.drain.nodes import repelling
from bootstrap.checks.drain.play import play_drains
from bootstrap.checks.registry import check
from bootstrap.core.findings import Finding, ObjectRef, blocker
from bootstrap.core.versions import Minor, Version
from bootstrap.probe.cluster import NodeFacts

ENFORCE = "pod-security.kubernetes.io/enforce"
SKIPS_JOB_SINCE = Version(1, 30, 1)
"""From here on kubeadm leaves the Job out when every node is cordoned."""


@check
def drains_would_end(change: Change) -> Iterator[Finding]:
    batches = {stop: change.batches(stop) for stop in change.stops}
    if first := next((stop for stop in change.stops if batches[stop]), None):
        images = change.images(first)
        yield from play_drains(
            change.spec,
            change.facts,
            change.roster,
            ([host.name for host in batch] for stop in change.stops for batch in batches[stop]),
            online=change.supplies.online,
            returning=True,
            loaded={*images.every_node, *(() if change.supplies.online else change.workload_images)},
            coredns_loaded=images.coredns is not None,
        )


@check
def health_check_job_finds_a_node(change: Change) -> Iterator[Finding]:
    """`kubeadm upgrade apply` first runs a Job, and stops if no node takes its pod."""
    nodes = change.facts.cluster.nodes.values() if change.facts.cluster else ()
    for stop in filter(change.control_planes_behind, change.stops):
        # What an unfinished run left cordoned takes pods again before the first hop.
        uncordoned = [node for node in nodes if not node.cordoned or (node.cordoned_by_us and stop in change.hops)]
        usable = any(node.ready and not _taints(node, stop) for node in uncordoned)
        if nodes and not usable and (uncordoned or stop < SKIPS_JOB_SINCE):
            nearest = min(nodes, key=lambda node: (not node.ready, len(_taints(node, stop)), node.cordoned))
            yield blocker(
                "health-job-unschedulable",
                "kubeadm's health-check Job has no node: each is cordoned, not Ready, or has a taint of the operator's",
                _opening(nearest, stop),
            )
            return


@check
def kube_system_admits_kubeadms_pods(change: Change) -> Iterator[Finding]:
    """Under a Pod Security level, kube-system refuses kube-proxy's new pods and the control plane's mirror pods."""
    labels = change.facts.workloads.namespaces.get("kube-system", {}) if change.facts.workloads else {}
    if (level := labels.get(ENFORCE)) in ("baseline", "restricted") and change.target.branch >= Minor(1, 23):
        pods = (host.facts.static_pod("kube-apiserver") for host in change.roster.control_planes)
        may_be_exempt = any("admission-control-config-file" in dict(pod.flags) for pod in pods if pod)
        message = f"it enforces the Pod Security level {level}, which kubeadm's pods do not meet"
        fix, ref = f"kubectl label namespace kube-system {ENFORCE}-", ObjectRef("v1", "Namespace", name="kube-system")
        yield warning_if(may_be_exempt, blocker("system-pods-refused", message, fix, object=ref))


def _taints(node: NodeFacts, version: Version) -> list[str]:
    """Those that the Job's pod does not tolerate."""
    roles = ["control-plane"] * (version.branch >= Minor(1, 20)) + ["master"] * (version.branch <= Minor(1, 25))
    tolerated = [f"node-role.kubernetes.io/{role}:NoSchedule" for role in roles]
    return [name for taint in repelling(node) if (name := f"{taint['key']}:{taint['effect']}") not in tolerated]


def _opening(node: NodeFacts, version: Version) -> str:
    if not node.ready:
        return "get a node Ready; `kubewright status` says what each lacks"
    commands = [["kubectl", "taint", "node", node.name, f"{taint}-"] for taint in _taints(node, version)]
    return " && ".join(map(shlex.join, commands + [["kubectl", "uncordon", node.name]] * node.cordoned))
