"""Whether a run's drains would end, and whether kubeadm's own test pod finds a node."""

import shlex
from collections.abc import Iterator

from bootstrap.checks.drain.check import check_drains
from bootstrap.checks.registry import check
from bootstrap.core.findings import Finding, ObjectRef, finding
from bootstrap.core.versions import Version
from bootstrap.knowledge import behaviours
from bootstrap.model.change import Change
from bootstrap.model.image_pinning import images_of
from bootstrap.model.runtime_upgrade import runtime_batches
from bootstrap.model.scheduling.nodes import repelling
from bootstrap.probe.cluster import NodeFacts

ENFORCE = "pod-security.kubernetes.io/enforce"


@check
def drains_would_end(change: Change) -> Iterator[Finding]:
    rolls = [(change.version, runtime_batches(change)), *((hop.version, hop.batches) for hop in change.planned_hops)]
    if first := next((version for version, batches in rolls if batches), None):
        images = change.images(first)
        sent = [set(images_of(change, host, ())) for host in change.roster.members]
        yield from check_drains(
            change.spec,
            change.facts,
            change.roster,
            ([host.name for host in batch] for _, batches in rolls for batch in batches),
            online=change.supplies.online,
            returning=True,
            loaded={*images.every_node, *set.intersection(*sent)},
            coredns_loaded=images.coredns is not None,
        )


@check
def health_check_job_finds_a_node(change: Change) -> Iterator[Finding]:
    """`kubeadm upgrade apply` first runs a Job, and stops if no node takes its pod."""
    for hop in (hop for hop in change.planned_hops if hop.control_planes):
        nodes, stop = hop.change.facts.nodes.values(), hop.version
        uncordoned = [node for node in nodes if not node.cordoned]
        usable = any(node.ready and not _taints(node, stop) for node in uncordoned)
        if nodes and not usable and (uncordoned or stop not in behaviours.HEALTH_JOB_SKIPPED_IF_ALL_CORDONED):
            nearest = min(nodes, key=lambda node: (not node.ready, len(_taints(node, stop)), node.cordoned))
            yield finding(
                "health-job-unschedulable",
                "kubeadm's health-check Job has no node: each is cordoned, not Ready, or has a taint of the operator's",
                _opening(nearest, stop),
            )
            return


@check
def kube_system_admits_kubeadms_pods(change: Change) -> Iterator[Finding]:
    """Under a Pod Security level, kube-system refuses kube-proxy's new pods and the control plane's mirror pods."""
    labels = change.facts.workloads.namespaces.get("kube-system", {}) if change.facts.workloads else {}
    if (level := labels.get(ENFORCE)) in (
        "baseline",
        "restricted",
    ) and change.target in behaviours.POD_SECURITY_ADMISSION:
        pods = (host.facts.static_pod("kube-apiserver") for host in change.roster.control_planes)
        may_be_exempt = any("admission-control-config-file" in dict(pod.flags) for pod in pods if pod)
        message = f"it enforces the Pod Security level {level}, which kubeadm's pods do not meet"
        fix, ref = f"kubectl label namespace kube-system {ENFORCE}-", ObjectRef("v1", "Namespace", name="kube-system")
        yield finding("system-pods-refused", message, fix, object=ref, harmless=may_be_exempt)


def _taints(node: NodeFacts, version: Version) -> list[str]:
    """Those that the Job's pod does not tolerate."""
    roles = [role for role, releases in behaviours.HEALTH_JOB_TOLERATES.items() if version in releases]
    tolerated = [f"node-role.kubernetes.io/{role}:NoSchedule" for role in roles]
    return [name for taint in repelling(node) if (name := f"{taint['key']}:{taint['effect']}") not in tolerated]


def _opening(node: NodeFacts, version: Version) -> str:
    if not node.ready:
        return "get a node Ready; `kubewright status` says what each lacks"
    commands = [["kubectl", "taint", "node", node.name, f"{taint}-"] for taint in _taints(node, version)]
    return " && ".join(map(shlex.join, commands + [["kubectl", "uncordon", node.name]] * node.cordoned))
