"""A plan as Markdown."""

from collections import defaultdict
from collections.abc import Sequence

from bootstrap.core.markdown import escaped, fenced
from bootstrap.plan.steps import Plan, Step
from bootstrap.plan.verdict import verdict_of


def shared_details(step: Step) -> list[tuple[str, list[str]]]:
    """A step's details, each once, under the hosts that have it. The hosts are left out where that is all of them."""
    hosts_of: dict[str, list[str]] = defaultdict(list)
    for host, details in step.details.items():
        for detail in details:
            hosts_of[detail].append(host)
    groups: dict[str, list[str]] = defaultdict(list)
    for detail, hosts in hosts_of.items():
        groups["" if len(hosts) == len(step.hosts) else ", ".join(hosts)].append(detail)
    return sorted(groups.items(), key=lambda group: group[0] != "")


def verdict_markdown(plan: Plan) -> str:
    verdict = verdict_of(plan)
    return f"**{verdict.word.capitalize()}:** {escaped(verdict.explanation + verdict.advice)}"


def plan_markdown(plan: Plan, sections: Sequence[str] = ()) -> str:
    """`sections` come before the steps."""
    parts = [f"# {escaped(plan.title)}", verdict_markdown(plan)]
    if len(plan.path) > 1:
        parts.append(" → ".join(map(str, (plan.current, *plan.path))))
    parts += [*sections, "## Steps" if plan.steps else "There are no steps."]
    for number, step in enumerate(plan.steps, 1):
        parts += [f"### {number}. {escaped(step.title)}", f"On {escaped(', '.join(step.hosts))}."]
        for hosts, details in shared_details(step):
            parts += [*([f"{escaped(hosts)}:"] if hosts else []), fenced("\n".join(details))]
    return "\n\n".join(parts)
