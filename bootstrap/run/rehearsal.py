"""Runs an upgrade's rehearsal, and gives what the hosts report as findings."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from bootstrap.artifacts.source import Source
from bootstrap.checks.change import Change, Supplies
from bootstrap.config.spec import Spec
from bootstrap.core.findings import Finding, ObjectRef, blocker, blocks, info, warning
from bootstrap.core.text import masked, printable
from bootstrap.plan.goals import Upgrade
from bootstrap.plan.rehearsal import rehearsal, stand_in_host
from bootstrap.plan.steps import Plan
from bootstrap.probe.facts import Facts
from bootstrap.probe.roster import make_roster
from bootstrap.probe.ssh.pool import Connections
from bootstrap.run import events
from bootstrap.run.execute import Brakes, Run
from bootstrap.run.lock import Lock

Report = Mapping[str, Any]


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
    change = _change(spec, facts, plan, source)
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
    run = Run(spec, trial, change.roster, connections, source, lock, lambda: (), listen, Brakes(), collect)
    return verdict(change, reports, run.execute())


def verdict(change: Change, reports: Mapping[str, list[Report]], outcome: events.Outcome) -> list[Finding]:
    found = [_finding(host, report) for host, listed in reports.items() for report in listed]
    found += (_incomplete(failure.host, f"{failure.cause} (log: {failure.log})") for failure in outcome.failures)
    found += _no_copy(change)
    return list(dict.fromkeys(found if blocks(found) else [*found, _passed(change, outcome.seconds)]))


def _change(spec: Spec, facts: Facts, plan: Plan, source: Source) -> Change:
    roster = make_roster(spec, facts)
    version = roster.newest_version
    assert version and isinstance(plan.goal, Upgrade)
    hops, only = tuple(stop for stop in plan.path if stop != version), plan.goal.only_workers
    chosen = None if only is None else frozenset(h.name for h in roster.hosts if {h.name, h.address} & set(only))
    supplies = Supplies(source.kind == "online", {stop: source.image_tags(stop) for stop in (version, *hops)})
    return Change(spec, facts, roster, source.knowledge, supplies, version, hops, chosen)


def _finding(host: str, report: Report) -> Finding:
    text = printable(masked(report["text"]))
    match report["kind"]:
        case "refused":
            return _refused(host, report["component"], report["version"], text)
        case "unreadable":
            return _unreadable(ObjectRef(*report["object"]), report["key"], report["version"], text)
        case "unchecked":
            return _unchecked(text)
    return _incomplete(host, text)


def _refused(host: str, component: str, version: str, cause: str) -> Finding:
    """In the rehearsal, one of the target's programs did not run with the settings and files that it would be given."""
    fix = "correct that setting in the config file, or the file on the host that it names"
    return blocker(
        "rehearsal-refused", f"the {component} of Kubernetes {version} would not run: {cause}", fix, host=host
    )


def _unreadable(ref: ObjectRef, key: str, version: str, cause: str) -> Finding:
    """In the rehearsal, the target's API server could not read a stored object, which fails every list of its kind."""
    return blocker(
        "rehearsal-unreadable",
        f"the API server of Kubernetes {version} cannot read it from etcd: {cause}",
        "if it was encrypted with a key that is gone, put that key back in the encryption config; "
        f"else take a backup, and delete {f'the key {key}' if key else 'the damaged key'} with etcdctl",
        object=ref,
    )


def _unchecked(what: str) -> Finding:
    """The sandbox has no network and none of the host's sockets, so the rehearsal cannot try what needs them."""
    return info("rehearsal-unchecked", f"not rehearsed: {what}")


def _incomplete(host: str, cause: str) -> Finding:
    """The rehearsal could not be carried out, so it says nothing about the upgrade."""
    fix = "mend that and rehearse again, or go without --rehearse"
    return blocker("rehearsal-incomplete", f"the rehearsal could not be carried out: {cause}", fix, host=host)


def _no_copy(change: Change) -> Iterator[Finding]:
    """The control plane is rehearsed on a snapshot, which Kubewright takes only from a stacked etcd."""
    if stand_in_host(change) is None and any(map(change.control_planes_behind, change.stops)):
        yield warning(
            "rehearsal-no-copy", "only the kubelets were rehearsed: no control plane has a healthy etcd member"
        )


def _passed(change: Change, seconds: float) -> Finding:
    """The target's programs ran in the rehearsal."""
    return info("rehearsal-passed", f"the rehearsal of the way to {change.target} passed, in {seconds:.0f} s")
