"""What is known of the releases on the way, and what no check can tell."""

from collections.abc import Iterator
from itertools import pairwise

from bootstrap.checks.registry import check
from bootstrap.core.findings import Finding, finding
from bootstrap.knowledge import behaviours
from bootstrap.knowledge.notes import actions, regressions
from bootstrap.knowledge.support import newer_than_data, stale_data
from bootstrap.model.change import Change
from bootstrap.model.health import stacked_etcd
from bootstrap.model.settings.host_files import FLAGS_FILE, written_flags
from bootstrap.model.upgrade_progress import control_plane_stops

VALUES = "the values of flags, and the files that they name, such as admission and encryption configs"


@check
def kubeadm_can_do_the_upgrade(change: Change) -> Iterator[Finding]:
    """A few releases of kubeadm lose settings, or fail half-way through an upgrade."""
    workers = (host for host in change.roster.members if not host.control_plane)
    renamed = [host.name for host in workers if host.name != host.facts.hostname.lower()]
    harms = {behaviours.KUBEADM_LOSES_KUBELET_CONFIG.start: "resets the kubelets' settings to their defaults"}
    if renamed:
        release = behaviours.KUBEADM_NEEDS_NODE_NAMED_AS_HOST.start
        harms[release] = f"fails on a worker whose Node is not named after its host: {', '.join(renamed)}"
    # It takes that flag out, so a second try finds the file empty.
    if bare := [
        host.name for host in change.roster.members if set(written_flags(host)) <= {"pod-infra-container-image"}
    ]:
        release = behaviours.KUBEADM_FAILS_ON_EMPTY_FLAGS_FILE.start
        harms[release] = f"fails on a node whose {FLAGS_FILE} is empty, or becomes so: {', '.join(bare)}"
    for stop in control_plane_stops(change):
        if stop in harms:
            fix = f"use a later patch of {stop.branch}, such as {change.knowledge.newest_patch(stop.branch)}"
            yield finding("kubeadm-release-faulty", f"kubeadm {stop} {harms[stop]}", fix)


@check
def regressions_are_told(change: Change) -> Iterator[Finding]:
    """A release that the cluster only passes through matters for its kubeadm alone."""
    for stop in [change.target] if change.installing else control_plane_stops(change):
        for regression in regressions(change.knowledge, stop):
            if stop == change.target or regression.summary.startswith("kubeadm"):
                yield regression.finding()


@check
def required_actions_are_told(change: Change) -> Iterator[Finding]:
    """Upstream asks for this before the release, and only the operator knows whether it applies."""
    for before, stop in pairwise(change.stops):
        for text, url in actions(change.knowledge, before, stop):
            yield finding("action-required", f"before {stop}: {text}", f"see {url}")


@check
def open_cves_are_told(change: Change) -> Iterator[Finding]:
    """These vulnerabilities are still there once the plan has run."""
    knowledge, target = change.knowledge, change.target
    cves = knowledge.cves_affecting(target)
    if fixable := [cve for cve in cves if cve.fixed_in]:
        closing = max(next(fix for fix in cve.fixed_in if fix > target) for cve in fixable)
        message = f"{target} has {', '.join(cve.id for cve in fixable)}, which later releases close"
        yield finding("cves-open", message, f"kubewright advise --from {target} --to {closing}")
    if unfixed := [cve.id for cve in cves if not cve.fixed_in and (change.installing or change.hops)]:
        message = f"no release closes {', '.join(unfixed)}, by the data of {knowledge.date}"
        yield finding("cves-open", message, f"kubewright advise --from {target}")
    waiting = {host: host.kubelet_version for host in change.roster.members if change.waits(host)}
    for host, version in waiting.items():
        if version and (kept := [cve.id for cve in knowledge.cves_affecting(version, "kubelet") if cve not in cves]):
            message = f"its kubelet waits at {version}, and keeps {', '.join(kept)}"
            yield finding("cves-open", message, f"kubewright upgrade --to {target}", host=host.address)
    yield from stale_data(knowledge, change.facts.taken.date())


@check
def the_unchecked_is_told(change: Change) -> Iterator[Finding]:
    """Green means that no known cause of failure is present, and these causes cannot be seen beforehand."""
    if unchecked := list(_unchecked(change)):
        yield finding("not-checked", "\n- ".join(["the plan could not check:", *unchecked]))


@check
def the_unrehearsed_is_told(change: Change) -> Iterator[Finding]:
    """No table knows which values the target takes, or whether it can read what is stored. A rehearsal does."""
    if change.upgrading or change.roster.joining:
        yield finding("not-rehearsed", f"only a rehearsal can try {VALUES}", "add --rehearse")


def _unchecked(change: Change) -> Iterator[str]:
    if not (change.upgrading or change.roster.joining):
        return
    if change.supplies.online:
        yield "whether the registries serve every image when it is pulled"
    if change.roster.joining:
        yield "whether the network carries pod traffic between the nodes; the run ends by sending some"
    if not change.network.routed:
        yield f"whether the pod network's own software supports {change.target.branch}"
    if control_plane_stops(change):
        yield f"whether workloads, operators and storage drivers work on {change.target.branch}"
        yield "whether a policy refuses kubeadm's RBAC objects, or the pods that replace the evicted ones"
        yield "clients that have not called a removed API since the API servers last started"
        if change.has_coredns:
            yield "the options inside the Corefile's plugins"
        if not stacked_etcd(change.roster):
            yield "external etcd, beyond the first endpoint of each API server"
    own_balancer = change.endpoint and not (change.endpoint_name or change.spec.cluster.virtual_ip)
    if own_balancer and len(change.spec.cluster.control_planes) > 1:
        yield f"whether {change.endpoint} steers clients away from an API server that restarts"
    if any(newer_than_data(change.knowledge, change.target)):
        yield f"what {change.target} changes: it is newer than the data of {change.knowledge.date}"
    else:
        yield f"CVEs and regressions made known since the data of {change.knowledge.date}"
