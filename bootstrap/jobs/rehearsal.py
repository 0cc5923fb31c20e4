"""Runs an upgrade's rehearsal, and gives what the sandbox reports, of that or of a backup, as findings."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from bootstrap.artifacts.source import Source
from bootstrap.config.spec import Spec
from bootstrap.core.findings import Finding, ObjectRef, blocks, finding
from bootstrap.core.text import masked, printable
from bootstrap.jobs.apply import change_for
from bootstrap.model.backup import rehearsal_host
from bootstrap.model.change import Change
from bootstrap.model.roster import make_roster
from bootstrap.plan.goals import Upgrade
from bootstrap.plan.rehearsal import rehearsal
from bootstrap.plan.steps import Plan
from bootstrap.probe.facts import Facts
from bootstrap.probe.ssh.pool import Connections
from bootstrap.run import events
from bootstrap.run.execute import Run, StopRequest
from bootstrap.run.lock import Lock

Report = Mapping[str, Any]


def asks_for_rehearsal(plan: Plan) -> bool:
    return isinstance(plan.goal, Upgrade) and plan.goal.rehearse and not plan.blocked


def rehearse(
    spec: Spec,
    facts: Facts,
    plan: Plan,
    source: Source,
    connections: Connections,
    lock: Lock,
    say: Callable[[str], None],
) -> list[Finding]:
    """`plan` is an upgrade's, made from `facts`, and does not block."""
    version = make_roster(spec, facts).newest_version
    assert version
    change = change_for(spec, facts, source, plan.goal, version, tuple(hop for hop in plan.path if hop != version))
    steps = tuple(rehearsal(change))
    if not steps:
        return []
    reports: dict[str, list[Report]] = {}
    begun: set[str] = set()

    def listen(event: events.Event) -> None:
        if isinstance(event, events.TaskStarted) and event.task not in begun:
            begun.add(event.task)
            say(f"rehearsal: {event.task[0].lower()}{event.task[1:]}")

    def collect(host: str, result: Report) -> None:
        reports.setdefault(host, []).extend(result.get("reports", ()))

    trial = Plan(plan.goal, steps[0].title, steps=steps)
    run = Run(spec, trial, change.roster, connections, source, lock, lambda: (), listen, StopRequest(), collect)
    return verdict(change, reports, run.execute())


def verdict(change: Change, reports: Mapping[str, list[Report]], outcome: events.Outcome) -> list[Finding]:
    findings = [
        _reported(host, report) for host, listed in reports.items() for report in listed if report["kind"] != "read"
    ]
    findings += (_incomplete(failure.host, f"{failure.cause} (log: {failure.log})") for failure in outcome.failures)
    findings += _no_copy(change)
    if not blocks(findings):
        message = f"the rehearsal of the way to {change.target} passed, in {outcome.seconds:.0f} s"
        findings.append(finding("rehearsal-passed", message))
    return list(dict.fromkeys(findings))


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


def _reported(host: str, report: Report) -> Finding:
    text = printable(masked(report["text"]))
    match report["kind"]:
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
    return _incomplete(host, text)


def _incomplete(host: str, cause: str) -> Finding:
    fix = "fix that and rehearse again, or go without --rehearse"
    return finding("rehearsal-incomplete", f"the rehearsal could not be carried out: {cause}", fix, host=host)


def _no_copy(change: Change) -> Iterator[Finding]:
    """The control plane is rehearsed on a snapshot, which Kubewright takes only from a stacked etcd."""
    if rehearsal_host(change) is None and any(map(change.control_planes_behind, change.stops)):
        yield finding(
            "rehearsal-no-copy", "only the kubelets were rehearsed: no control plane has a healthy etcd member"
        )
