"""From a change to a plan: its checks and, unless they leave nothing to plan from, its steps."""

from collections.abc import Callable, Iterable

from bootstrap.checks import immutable_settings
from bootstrap.checks.encryption import keys_can_change
from bootstrap.checks.registry import run_checks
from bootstrap.checks.unplannable import unplannable
from bootstrap.core.findings import Blocked, Finding
from bootstrap.model.change import Change
from bootstrap.model.settings.difference import difference
from bootstrap.model.untried import unproven
from bootstrap.model.upgrade_summary import upgrade_summary
from bootstrap.plan.converge import converge
from bootstrap.plan.goals import Goal, Upgrade
from bootstrap.plan.rehearsal_scope import Scope
from bootstrap.plan.steps import Plan, Step

UNTRIED = {
    "reboot": "the reboots",
    "runtime": "the new runtime",
    "key": "the key for Secrets",
    "approver": "the kubelets' serving certificates",
    "virtual": "the virtual IP",
    **dict.fromkeys(("beforeDrain", "afterDrain", "beforeUncordon"), "the hooks"),
}
"""By the first word of a step's id."""


def plan_change(change: Change, goal: Goal) -> Plan:
    name, current = change.spec.cluster.name, change.roster.version
    if change.installing:
        title = f"Install Kubernetes {change.target} as {name}"
    elif change.hops or current != change.version:
        title = f"Upgrade {name} from {current} to {change.target}"
    else:
        title = f"Make {name} match {change.spec.path.name}, at {change.target}"
    unsound = tuple(unplannable(change)) or _immutable_settings(change) or tuple(keys_can_change(change))
    steps, refusals = ((), unsound) if unsound else attempted(lambda: converge(change))
    host_settings = (f'the step "{step.title}"' for step in steps if step.id == "prepare-members")
    parts = {step.id.partition("-")[0] for step in steps}
    own = (name for part, name in UNTRIED.items() if part in parts)
    unknown = dict.fromkeys((*unproven(change), *Scope(change, steps).unproven()) if steps else ())
    return Plan(
        goal,
        title,
        findings=tuple(run_checks(change)),
        refusals=(*change.facts.failures, *refusals),
        steps=steps,
        current=current,
        path=change.hops or (change.version,),
        pins=change.target if isinstance(goal, Upgrade) else None,
        needs_rehearsal=tuple(name for name, rehearsed in unknown if rehearsed),
        untried=(*(name for name, rehearsed in unknown if not rehearsed), *host_settings, *own),
        upgrade=upgrade_summary(change) if steps and change.upgrading else None,
        change=change,
    )


def _immutable_settings(change: Change) -> tuple[Finding, ...]:
    settings = difference(change)
    return tuple(dict.fromkeys(immutable_settings.refusals(change, settings))) if settings else ()


def attempted(steps: Callable[[], Iterable[Step]]) -> tuple[tuple[Step, ...], tuple[Finding, ...]]:
    """Some causes show only in the planning, such as a runtime config that cannot be edited."""
    try:
        return tuple(steps()), ()
    except Blocked as blocked:
        return (), blocked.findings
