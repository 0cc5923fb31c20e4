"""A plan in two lines."""

from collections.abc import Iterator
from dataclasses import replace

from textual.content import Content

from bootstrap.core.grouping import summary
from bootstrap.jobs.rehearsal import can_be_rehearsed
from bootstrap.plan.steps import Plan
from bootstrap.plan.verdict import verdict_of
from tui.text import BAD, GOOD, MUTED, WARN, line, plain


def plan_verdict(plan: Plan) -> Iterator[Content]:
    way = " → ".join(map(str, (plan.current, *plan.path))) if len(plan.path) > 1 else ""
    yield line(plain(plan.title, "bold"), plain(f"  {way}", MUTED))
    if plan.blocked:
        yield line(plain("✗ Blocked", f"bold {BAD}"), f"  {summary(plan.findings)}. Fix and check again, or waive.")
    elif plan.steps:
        verdict = verdict_of(plan)
        colour = GOOD if verdict.word == "proven" else WARN
        keys = "  s starts it, R rehearses it.  " if can_be_rehearsed(plan) else "  s starts it.  "
        yield line(plain("✓ Ready", f"bold {GOOD}"), keys, plain(str(replace(verdict, advice="")), colour))
    else:
        yield line(plain("✓ Nothing to do", f"bold {GOOD}"), "  The hosts are as they should be.")
