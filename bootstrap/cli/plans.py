"""A plan on a terminal."""

from rich.text import Text

from bootstrap.core.text import printable
from bootstrap.plan.goals import Apply, Upgrade
from bootstrap.plan.markdown import shared_details
from bootstrap.plan.runtimes.wanted import is_login_note
from bootstrap.plan.steps import Plan
from bootstrap.plan.verdict import verdict_of

DIFF_STYLES = {"+": "green", "-": "red", "@": "dim"}
VERDICT_STYLES = {"blocked": "bold red", "proven": "bold green", "unproven": "bold yellow"}


def is_routine(plan: Plan) -> bool:
    """An install or an upgrade has much the same details everywhere. Of any other plan, they are what matters."""
    return isinstance(plan.goal, Apply | Upgrade) and plan.current not in plan.path[-1:]


def verdict_text(plan: Plan) -> Text:
    verdict = verdict_of(plan)
    word = (f"{verdict.word.capitalize()}:", VERDICT_STYLES[verdict.word])
    return Text.assemble(word, f" {verdict.explanation}{verdict.advice}")


def plan_text(plan: Plan, *, details: bool) -> Text:
    lines = [Text(printable(plan.title), "bold")]
    if len(plan.path) > 1:
        lines.append(Text(" → ".join(map(str, (plan.current, *plan.path)))))
    for number, step in enumerate(plan.steps, 1):
        lines.append(
            Text.assemble(f"{number:3}. ", printable(step.title), (f"  {printable(', '.join(step.hosts))}", "cyan"))
        )
        for hosts, all_details in shared_details(step):
            # Where a password goes is told even in short, as the user is about to agree to it.
            shown = [detail for detail in all_details if details or is_login_note(detail)]
            if hosts and shown:
                lines.append(Text(f"     {printable(hosts)}:", "cyan"))
            for detail in shown:
                first, *diff = printable(detail).splitlines()
                lines.append(Text(f"       {first}", "dim"))
                lines += [Text(f"         {line}", DIFF_STYLES.get(line[:1], "")) for line in diff]
    if not plan.steps and not plan.blocked:
        lines.append(Text("Nothing to do."))
    elif plan.steps and not details:
        lines.append(Text("--dry-run --verbose shows what each step does on each host.", "dim"))
    return Text("\n").join(lines)
