"""The plans that start from a backup's file: a restore, in place or onto bare hosts, and `backup verify`."""

from contextlib import suppress
from dataclasses import replace

from bootstrap.artifacts.addon_images import addon_images_at_hand
from bootstrap.artifacts.charts import with_charts_rendered
from bootstrap.artifacts.source import Source
from bootstrap.checks import restore
from bootstrap.checks.registry import run_checks
from bootstrap.checks.unplannable import newer_state, unplannable, unread_fact
from bootstrap.config.recipients import recipients_of
from bootstrap.core.findings import Blocked, Finding, Severity
from bootstrap.jobs.check_and_plan import attempted
from bootstrap.model.backup import OpenedBackup, old_api_servers, restored_hosts, verifying_host
from bootstrap.model.change import Change
from bootstrap.model.host_settings import questions
from bootstrap.model.port_checks import ports_to_check
from bootstrap.model.restore_bare import as_install, with_bare_control_planes
from bootstrap.plan.goals import Restore, VerifyBackup
from bootstrap.plan.rehearsal import verification
from bootstrap.plan.restore import restore_steps
from bootstrap.plan.restore_bare import bare_restore_steps
from bootstrap.plan.steps import Plan
from bootstrap.probe.gather_facts import check_ports
from bootstrap.probe.host_settings import read_settings
from bootstrap.probe.ssh.pool import Connections

INSTALLED = {"kubelet", "dpkg", "rpm"}
"""The facts that say how Kubernetes is installed on a host."""


def plan_restore(change: Change, backup: OpenedBackup) -> Plan:
    """`change.version` is the backup's. Nothing here needs the API, nor etcd's data."""
    hosts, plan = restored_hosts(change), _restoring(change, backup)
    refusals = (*plan.refusals, *restore.backup_fits(change, backup, hosts))
    steps = () if refusals else tuple(restore_steps(change, backup, hosts))
    findings = (*plan.findings, *restore.certificates_expired(change, backup))
    return replace(plan, findings=findings, refusals=refusals, steps=steps)


def for_bare_hosts(change: Change, backup: OpenedBackup, connections: Connections, source: Source) -> Change:
    """With what an install reads beside the facts."""
    spec, supplies = change.spec, change.supplies
    # The releases are in the backup. Rendering tells only which images and ports the new hosts need.
    with suppress(Blocked):
        spec = with_charts_rendered(spec, source, backup.version)
        supplies = replace(supplies, addon_images=addon_images_at_hand(spec, source))
    change = with_bare_control_planes(replace(change, spec=spec, supplies=supplies), backup)
    targets = ports_to_check(install := as_install(change))
    for host in install.roster.joining[:1]:
        targets[host.address] += old_api_servers(change, backup)
    ports, settings = check_ports(connections, targets), read_settings(connections, questions(install))
    return replace(change, facts=replace(change.facts, port_checks=ports, host_settings=settings))


def plan_bare_restore(change: Change, backup: OpenedBackup) -> Plan:
    """`change` is `with_bare_control_planes`."""
    change, unscheduled = _with_recipients(change)
    plan, install = _restoring(change, backup), as_install(change)
    refusals = (*plan.refusals, *restore.backup_fits_bare_hosts(change, backup), *unplannable(install))
    steps, refusals = ((), refusals) if refusals else attempted(lambda: bare_restore_steps(change, backup))
    findings = (
        *plan.findings,
        *unscheduled,
        *restore.old_control_planes_are_gone(change, backup),
        *run_checks(install),
    )
    return replace(plan, findings=findings, refusals=refusals, steps=steps, pins_after="init")


def plan_verification(change: Change, goal: VerifyBackup, backup: OpenedBackup) -> Plan:
    host = verifying_host(change)
    refusals = tuple(restore.has_a_control_plane(backup)) or (() if host else change.facts.failures)
    return Plan(
        goal,
        f"Verify the backup of {backup.cluster} at {backup.version}, from {backup.taken}",
        findings=(*restore.half_upgraded(backup), *restore.certificates_expired(change, backup)),
        refusals=refusals,
        steps=(verification(backup, host),) if host and not refusals else (),
        current=change.roster.version,
    )


def _restoring(change: Change, backup: OpenedBackup) -> Plan:
    """With no steps yet."""
    control_planes = {entry.address for entry in change.spec.cluster.control_planes}
    lost = [failure for failure in change.facts.failures if failure.host in control_planes]
    return Plan(
        Restore(backup.path),
        f"Restore {change.spec.cluster.name} to {backup.version}, as it was at {backup.taken}",
        findings=(
            *(failure for failure in change.facts.failures if failure not in lost),
            *(unread_fact(host, part) for host in change.roster.hosts for part in INSTALLED & host.facts.unread.keys()),
            *restore.half_upgraded(backup),
        ),
        refusals=(*lost, *newer_state(change.roster)),
        current=change.roster.version,
        path=(backup.version,),
        pins=max(backup.ahead.values(), default=backup.version),
        # With the newer version in the file, the next `apply` would upgrade again.
        pins_after="restore",
    )


def _with_recipients(change: Change) -> tuple[Change, list[Finding]]:
    """A public key that was lost with the site must not hold up the restore. The schedule then waits for `apply`."""
    spec = change.spec
    try:
        return replace(change, supplies=replace(change.supplies, recipients=recipients_of(spec))), []
    except Blocked as blocked:
        backup = spec.cluster.backup.model_copy(update={"schedule": None})
        spec = replace(spec, declared_cluster=spec.cluster.model_copy(update={"backup": backup}))
        return replace(change, spec=spec), [
            replace(problem, severity=Severity.WARNING, message=f"{problem.message}; no backups will be scheduled")
            for problem in blocked.findings
        ]
