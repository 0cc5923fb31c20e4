"""Tries a plan's writes on the running cluster's API server, which stores none of them."""

from collections.abc import Iterator
from functools import partial

from bootstrap.checks import pod_security, proof
from bootstrap.checks.api_dry_run import dry_run_findings
from bootstrap.checks.encryption import rewriting, secrets_can_be_written
from bootstrap.config.hardening import ADMISSION, sets_pod_security
from bootstrap.core.findings import Finding, ObjectRef
from bootstrap.model.change import Change
from bootstrap.model.host_settings import pending, readers
from bootstrap.plan.api_writes import api_writes, drain_writes
from bootstrap.plan.objects import objects_in
from bootstrap.plan.proof import PORT, nodes_with_a_pod
from bootstrap.plan.steps import Plan
from bootstrap.probe.api_dry_run import send_dry_run
from bootstrap.probe.api_requests import Request
from bootstrap.probe.ssh.pool import Connections


def try_api_writes(change: Change, plan: Plan, connections: Connections) -> Iterator[Finding]:
    pods, writes = len(nodes_with_a_pod(plan.steps)), list(api_writes(change, plan.steps))
    ready = change.roster.ready_api_servers
    answers = send_dry_run(connections, ready, [*writes, *(proof.READS if pods else ())]) if writes else {}
    yield from dry_run_findings(change, answers, plan.findings)
    if plan.steps and sets_pod_security(change.spec):
        yield from _try_pod_security(change, connections)
    yield from try_secret_writes(change, plan, connections)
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
    planes = {host: pending(change, host) for host in change.roster.control_planes}
    if any(left.changes(admission) or not readers(host, ADMISSION) for host, left in planes.items()):
        names = sorted({item["metadata"]["name"] for item in live} - exempt)
        before = filter(None, (left.now.files.get(ADMISSION) for left in planes.values()))
        yield from pod_security.exemptions_stay((file.text or "" for file in before), names)
        tried = send_dry_run(connections, ready, list(map(pod_security.labelling, names)))
        yield from pod_security.running_pods_pass({**listed, **tried})


def try_secret_writes(change: Change, plan: Plan, connections: Connections) -> Iterator[Finding]:
    """Of a plan that stores every Secret anew: one in each namespace."""
    if any(step.id == "key-rewrite" for step in plan.steps):
        ask = partial(send_dry_run, connections, change.roster.ready_api_servers)
        namespaces = ask([pod_security.NAMESPACES])
        names = (item["metadata"]["name"] for answer in namespaces.values() for item in answer.items)
        lists = ask([Request("list", ObjectRef("v1", "Secret", name, ""), query="limit=1") for name in names])
        found = (item["metadata"] for answer in lists.values() for item in answer.items)
        writes = ask([rewriting(metadata["namespace"], metadata["name"]) for metadata in found])
        yield from secrets_can_be_written({**namespaces, **lists, **writes})


def try_drain_writes(change: Change, plan: Plan, connections: Connections) -> Iterator[Finding]:
    """For a plan that writes nothing else."""
    if change.facts.cluster and (writes := list(drain_writes(change, change.facts.cluster, plan.steps))):
        ready = change.roster.ready_api_servers
        yield from dry_run_findings(change, send_dry_run(connections, ready, writes), plan.findings)
