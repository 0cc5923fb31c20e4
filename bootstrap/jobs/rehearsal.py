"""Runs a plan's rehearsal, and gives what the sandbox reports, of that or of a backup, as findings."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from bootstrap.artifacts.source import Source
from bootstrap.checks.api_dry_run import dry_run_findings
from bootstrap.core.findings import Blocked, Finding, ObjectRef, blocks, finding
from bootstrap.core.text import masked, printable
from bootstrap.model.settings.kubeadm_defaults import SECTIONS
from bootstrap.model.upgrade_progress import control_plane_stops, resumes
from bootstrap.plan.goals import Apply, Upgrade
from bootstrap.plan.rehearsal import rehearsal, subject
from bootstrap.plan.rehearsal_control_planes import is_needed, why_no_copy, writes
from bootstrap.plan.rehearsal_scope import Scope
from bootstrap.plan.steps import Plan
from bootstrap.probe.api_requests import Answer
from bootstrap.probe.ssh.pool import Connections
from bootstrap.run import events
from bootstrap.run.execute import Run, StopRequest
from bootstrap.run.lock import Lock

Report = Mapping[str, Any]


def asks_for_rehearsal(plan: Plan) -> bool:
    return _wish(plan) is True and bool(plan.steps) and not plan.blocked


def can_be_rehearsed(plan: Plan) -> bool:
    """A rehearsal would vouch for something that is unproven."""
    return bool(plan.needs_rehearsal) and not (plan.blocked or plan.rehearsed)


def run_rehearses_first(plan: Plan) -> bool:
    """A first install has nothing to harm, and nothing may hold up the run that finishes another."""
    change = plan.change
    return (
        _wish(plan) is None and can_be_rehearsed(plan) and bool(change and not (change.installing or resumes(change)))
    )


def _wish(plan: Plan) -> bool | None:
    return plan.goal.rehearse if isinstance(plan.goal, Apply | Upgrade) else False


def rehearse(
    plan: Plan, source: Source, connections: Connections, lock: Lock, say: Callable[[str], None], stop: StopRequest
) -> list[Finding]:
    """`plan` is that of an `apply` or an `upgrade`, and does not block."""
    change = plan.change
    assert change
    try:
        steps = tuple(rehearsal(change, plan.steps))
    except Blocked as blocked:
        return [_incomplete(plan, None, str(blocked))]
    if not steps:
        return list(_no_copy(Scope(change, plan.steps)))
    reports: dict[str, list[Report]] = {}
    begun: set[str] = set()

    def listen(event: events.Event) -> None:
        if isinstance(event, events.TaskStarted) and event.task not in begun:
            begun.add(event.task)
            say(f"rehearsal: {event.task[0].lower()}{event.task[1:]}")

    def collect(host: str, result: Report) -> None:
        reports.setdefault(host, []).extend(result.get("reports", ()))

    trial = Plan(plan.goal, steps[-1].title, steps=steps)
    run = Run(change.spec, trial, change.roster, connections, source, lock, lambda: (), listen, stop, collect)
    return verdict(plan, reports, run.execute())


def verdict(plan: Plan, reports: Mapping[str, list[Report]], outcome: events.Outcome) -> list[Finding]:
    assert plan.change
    scope = Scope(plan.change, plan.steps)
    findings: list[Finding] = []
    for host, report in ((host, report) for host, listed in reports.items() for report in listed):
        if report["kind"] == "answers":
            answers = {sent: Answer(**given) for sent, given in zip(writes(scope), report["answers"], strict=True)}
            findings += dry_run_findings(scope.change, answers, plan.findings, rehearsed=True)
        elif report["kind"] == "refused" and _runs_as_it_is(scope, host, report["component"]):
            text = printable(masked(report["text"]))
            findings.append(_incomplete(plan, host, f"its {report['component']} runs, but not in the sandbox: {text}"))
        elif report["kind"] != "read":
            findings.append(_reported(plan, host, report))
    findings += (_incomplete(plan, fault.host, f"{fault.cause} (log: {fault.log})") for fault in outcome.failures)
    findings += [_incomplete(plan, None, "it was stopped")] * (outcome.result == "stopped")
    findings += _no_copy(scope)
    if not blocks(findings) and all(item.id != "rehearsal-incomplete" for item in findings):
        message = f"the rehearsal of {subject(scope.change)} passed, in {outcome.seconds:.0f} s"
        findings.append(finding("rehearsal-passed", message))
    return list(dict.fromkeys(findings))


def _runs_as_it_is(scope: Scope, address: str, component: str) -> bool:
    """A join needs a copy of the control plane too, and cannot be the cause if that does not start."""
    member = any(host.address == address for host in scope.change.roster.control_planes)
    return member and component in SECTIONS and not (scope.all_reconfigured or control_plane_stops(scope.change))


def verified(backup: Path, host: str, reports: Sequence[Report]) -> list[Finding]:
    """What the sandbox reports of a backup."""
    findings, file = [], str(backup)
    for report in reports:
        text = printable(masked(report["text"]))
        if report["kind"] == "read":
            message = f"it was restored in a sandbox on {host}, and its API server read back all {text}"
            findings.append(finding("backup-verified", message, file=file))
        elif report["kind"] == "unchecked":
            # Nothing is written in the sandbox, so no webhook would have been called.
            findings += [finding("rehearsal-unchecked", f"not read: {text}")] * ("admission" not in text)
        else:
            ref = ObjectRef(*report["object"]) if "object" in report else None
            what = "it cannot be read" if ref else f"its {report.get('component', 'restore')} did not run"
            fix = "fix that cause in the cluster, and take a new backup; until then keep an older one"
            findings.append(finding("backup-not-verified", f"{what}: {text}", fix, file=file, object=ref))
    if not blocks(findings) and all(item.id != "backup-verified" for item in findings):
        fix = "restore it onto spare hosts that can reach the KMS"
        findings.append(finding("backup-not-verified", "its objects were not read", fix, file=file))
    return findings


def _reported(plan: Plan, host: str, report: Report) -> Finding:
    text = printable(masked(report["text"]))
    match report["kind"]:
        case "refused" if report["component"] == "join":
            fix = "correct the control plane's setting that forbids that; a join needs anonymous access and tokens"
            return finding("rehearsal-refused", f"no node could join the control plane: {text}", fix, host=host)
        case "refused":
            message = f"the {report['component']} of Kubernetes {report['version']} would not run: {text}"
            fix = "correct that setting in the config file, or the file on the host that it names"
            return finding("rehearsal-refused", message, fix, host=host)
        case "unreadable":
            key = f"the key {report['key']}" if report["key"] else "the damaged key"
            return finding(
                "rehearsal-unreadable",
                f"the API server of Kubernetes {report['version']} cannot read it from etcd: {text}",
                "if it was encrypted with a key that is gone, put that key back in the encryption config; "
                f"else take a backup, and delete {key} with etcdctl",
                object=ObjectRef(*report["object"]),
            )
        case "unchecked":
            return finding("rehearsal-unchecked", f"not rehearsed: {text}")
    return _incomplete(plan, host, text)


def _incomplete(plan: Plan, host: str | None, cause: str) -> Finding:
    """It blocks only a rehearsal that was asked for."""
    asked, message = _wish(plan), f"the rehearsal could not be carried out: {cause}"
    fix = "fix that and rehearse again, or go without --rehearse" if asked else "fix that before the next change"
    return finding("rehearsal-incomplete", message, fix, host=host, harmless=not asked)


def _no_copy(scope: Scope) -> Iterator[Finding]:
    """Kubewright takes a snapshot only from a stacked etcd, and has no image for an external one."""
    if is_needed(scope) and (cause := why_no_copy(scope.change)):
        yield finding("rehearsal-no-copy", f"the control plane was not rehearsed with the cluster's data: {cause}")
