"""Tries a plan's writes on the running cluster's API server, which stores none of them."""

from collections.abc import Iterator

from bootstrap.checks import pod_security, proof
from bootstrap.checks.api_dry_run import dry_run_findings
from bootstrap.config.hardening import ADMISSION, sets_pod_security
from bootstrap.core.findings import Finding
from bootstrap.model.change import Change
from bootstrap.model.host_settings import pending, readers
from bootstrap.plan.api_writes import api_writes, drain_writes
from bootstrap.plan.objects import objects_in
from bootstrap.plan.proof import PORT, nodes_with_a_pod
from bootstrap.plan.steps import Plan
from bootstrap.probe.api_dry_run import send_dry_run
from bootstrap.probe.ssh.pool import Connections


def try_api_writes(change: Change, plan: Plan, connections: Connections) -> Iterator[Finding]:
    pods, writes = len(nodes_with_a_pod(plan.steps)), list(api_writes(change, plan.steps))
    ready = change.roster.ready_api_servers
    answers = send_dry_run(connections, ready, [*writes, *(proof.READS if pods else ())]) if writes else {}
    yield from dry_run_findings(change, answers, plan.findings)
    if plan.steps and sets_pod_security(change.spec):
        yield from _try_pod_security(change, connections)
    if pods:
        addons = [item for addon in change.spec.objects for item in objects_in(addon.data)]
        yield from proof.quotas_have_room(change, answers, addons, pods)
        yield from proof.network_policies_let_it_through(change, answers, addons, pods, PORT)


def _try_pod_security(change: Change, connections: Connections) -> Iterator[Finding]:
    ready, read = change.roster.ready_api_servers, pod_security.NAMESPACES
    listed = send_dry_run(connections, ready, [read]) if ready else {}
    live = listed[read].items if listed else ()
    exempt = pod_security.with_own_level(change.spec, live)
    yield from pod_security.add_ons_pass(change.spec, exempt)
    admission = next(file for file in change.spec.host_files if file.path == ADMISSION)
    planes = change.roster.control_planes
    if any(pending(change, host).changes(admission) or not readers(host, ADMISSION) for host in planes):
        names = sorted({item["metadata"]["name"] for item in live} - exempt)
        tried = send_dry_run(connections, ready, list(map(pod_security.labelling, names)))
        yield from pod_security.running_pods_pass({**listed, **tried})


def try_drain_writes(change: Change, plan: Plan, connections: Connections) -> Iterator[Finding]:
    """For a plan that writes nothing else."""
    if change.facts.cluster and (writes := list(drain_writes(change, change.facts.cluster, plan.steps))):
        ready = change.roster.ready_api_servers
        yield from dry_run_findings(change, send_dry_run(connections, ready, writes), plan.findings)
