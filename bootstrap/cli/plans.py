"""A plan on a terminal."""

from rich.text import Text

from bootstrap.core.text import printable
from bootstrap.plan.markdown import shared_details
from bootstrap.plan.steps import Plan

DIFF_STYLES = {"+": "green", "-": "red", "@": "dim"}


def plan_text(plan: Plan, *, details: bool) -> Text:
    lines = [Text(printable(plan.title), "bold")]
    if len(plan.path) > 1:
        lines.append(Text(" → ".join(map(str, (plan.current, *plan.path)))))
    for number, step in enumerate(plan.steps, 1):
        lines.append(
            Text.assemble(f"{number:3}. ", printable(step.title), (f"  {printable(', '.join(step.hosts))}", "cyan"))
        )
        for hosts, shown in shared_details(step) if details else ():
            if hosts:
                lines.append(Text(f"     {printable(hosts)}:", "cyan"))
            for detail in shown:
                first, *diff = printable(detail).splitlines()
                lines.append(Text(f"       {first}", "dim"))
                lines += [Text(f"         {line}", DIFF_STYLES.get(line[:1], "")) for line in diff]
    if not plan.steps and not plan.blocked:
        lines.append(Text("Nothing to do."))
    return Text("\n").join(lines)
