"""A plan as Markdown, for a change request."""

from collections import defaultdict

from bootstrap.core.markdown import escaped, fenced
from bootstrap.plan.steps import Plan, Step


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


def plan_markdown(plan: Plan) -> str:
    """The findings follow it, from `findings_markdown`."""
    verdict = "**Blocked.** See the findings." if plan.blocked else "No known cause of failure is present."
    parts = [f"# {escaped(plan.title)}", verdict]
    if len(plan.path) > 1:
        parts.append(" → ".join(map(str, (plan.current, *plan.path))))
    parts.append("## Steps" if plan.steps else "There are no steps.")
    for number, step in enumerate(plan.steps, 1):
        parts += [f"### {number}. {escaped(step.title)}", f"On {escaped(', '.join(step.hosts))}."]
        for hosts, details in shared_details(step):
            parts += [*([f"{escaped(hosts)}:"] if hosts else []), fenced("\n".join(details))]
    return "\n\n".join(parts)
