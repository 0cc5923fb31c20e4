"""How far a plan can be trusted: blocked, proven by trying it, or only checked."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from bootstrap.core.finding_ids import declaration_of
from bootstrap.core.findings import Severity
from bootstrap.core.text import counted, printable
from bootstrap.plan.goals import Apply, Upgrade
from bootstrap.plan.steps import Plan

NAMES_SHOWN = 5
TRIED_STEPS = ("registry", "stage", "objects", "proof")
"""They only send files, write to the API, or test the result."""
_LEFT_OPEN = {
    "api-write-untried": "some writes to the API",
    "api-write-refused": "some writes to the API",
    "proof-network-policy": "the final proof's traffic",
    "proof-quota": "the final proof's pods",
    "rehearsal-no-copy": "the control plane",
    "rehearsal-unchecked": "what the rehearsal could not reach",
}


@dataclass(frozen=True)
class Verdict:
    word: Literal["blocked", "proven", "unproven"]
    explanation: str
    unproven: tuple[str, ...] = ()
    advice: str = ""

    def __str__(self) -> str:
        return f"{self.word.capitalize()}: {self.explanation}{self.advice}"


def verdict_of(plan: Plan) -> Verdict:
    if plan.blocked:
        blockers = sum(item.severity is Severity.BLOCKER for item in plan.findings)
        return Verdict("blocked", f"{counted(blockers, 'blocker')} to fix first.")
    if not plan.steps:
        return Verdict("proven", "there is nothing to do.")
    rehearsed = any(item.id == "rehearsal-passed" for item in plan.findings)
    names = tuple(dict.fromkeys(map(printable, _unproven(plan, rehearsed))))
    if not names:
        return Verdict("proven", "the rehearsal passed." if rehearsed else "the API server accepts every write.")
    more = f" and {len(names) - NAMES_SHOWN} more" if len(names) > NAMES_SHOWN else ""
    can_rehearse = isinstance(plan.goal, Apply | Upgrade) and not plan.rehearsed and plan.needs_rehearsal
    tried = "the upgrade" if isinstance(plan.goal, Upgrade) else "it in a sandbox"
    advice = f" Add --rehearse to try {tried}." if can_rehearse else ""
    return Verdict("unproven", f"checked, but not tried: {', '.join(names[:NAMES_SHOWN])}{more}.", names, advice)


def _unproven(plan: Plan, rehearsed: bool) -> Iterator[str]:
    if not rehearsed:
        yield from plan.needs_rehearsal
    yield from plan.untried
    if not (plan.needs_rehearsal or plan.untried):
        yield from (f'the step "{step.title}"' for step in plan.steps if step.id.partition(".")[0] not in TRIED_STEPS)
    for item in plan.findings:
        declared = declaration_of(item.id)
        if item.message.startswith("(waived)") and declared and declared.severity is Severity.BLOCKER:
            yield f"the waived {item.id}"
        elif item.id in _LEFT_OPEN:
            yield _LEFT_OPEN[item.id]
