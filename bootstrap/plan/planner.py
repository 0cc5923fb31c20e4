"""From a change to a plan: its checks and, unless they leave nothing to plan from, its steps."""

from collections.abc import Callable, Iterable

from bootstrap.checks.change import Change
from bootstrap.checks.registry import run_checks
from bootstrap.checks.unplannable import unplannable
from bootstrap.core.findings import Blocked, Finding
from bootstrap.plan.converge import converge
from bootstrap.plan.goals import Goal, Upgrade
from bootstrap.plan.steps import Plan, Step


def plan_change(change: Change, goal: Goal) -> Plan:
    name, current = change.spec.cluster.name, change.roster.version
    if change.installing:
        title = f"Install Kubernetes {change.target} as {name}"
    elif change.hops or current != change.version:
        title = f"Upgrade {name} from {current} to {change.target}"
    else:
        title = f"Make {name} match {change.spec.path.name}, at {change.target}"
    unsound = tuple(unplannable(change))
    steps, refusals = ((), unsound) if unsound else attempted(lambda: converge(change))
    return Plan(
        goal,
        title,
        findings=tuple(run_checks(change)),
        refusals=(*change.facts.failures, *refusals),
        steps=steps,
        current=current,
        path=change.hops or (change.version,),
        pins=change.target if isinstance(goal, Upgrade) else None,
    )


def attempted(steps: Callable[[], Iterable[Step]]) -> tuple[tuple[Step, ...], tuple[Finding, ...]]:
    """Some causes show only in the planning, such as a runtime config that cannot be edited."""
    try:
        return tuple(steps()), ()
    except Blocked as blocked:
        return (), blocked.findings
