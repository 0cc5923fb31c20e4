"""How every command that changes hosts goes: plan, show, ask, run, report."""

import signal
import sys
from typing import Any, NoReturn

import typer

from bootstrap.cli.findings import print_findings
from bootstrap.cli.hosts import controller
from bootstrap.cli.options import Changing
from bootstrap.cli.output import Exit, Format, console, finish, say
from bootstrap.cli.plans import plan_text
from bootstrap.cli.progress import Progress
from bootstrap.core.findings import by_severity
from bootstrap.plan.goals import Goal, Upgrade, is_destructive
from bootstrap.plan.markdown import plan_markdown
from bootstrap.plan.steps import Plan
from bootstrap.run.events import Outcome
from bootstrap.run.execute import Brakes

CODES = {"done": Exit.DONE, "failed": Exit.FAILED, "stopped": Exit.INTERRUPTED, "blocked": Exit.BLOCKED}


def change_hosts(options: Changing, goal: Goal) -> NoReturn:
    if not (options.dry_run or options.yes or sys.stdin.isatty()):
        raise typer.BadParameter("there is no terminal to ask on; give --yes, or --dry-run")
    with controller(options) as cluster:
        if not options.dry_run:
            cluster.lock()
        plan = cluster.plan(goal, options.ignore or ())
        if isinstance(goal, Upgrade) and goal.rehearse and not plan.blocked:
            plan = cluster.rehearse(plan, say)
        if options.dry_run or plan.blocked:
            text = plan_text(plan, details=True)
            finish(options.output, plan.findings, fields=_fields(plan), text=text, markdown=plan_markdown(plan))
        shown = console(stderr=True)
        shown.print(plan_text(plan, details=not options.yes))
        print_findings(shown, by_severity(plan.findings))
        if plan.steps and not options.yes and not _agreed(cluster.spec.cluster.name, is_destructive(goal)):
            finish(options.output, fields=_fields(plan), error="nothing was changed", code=Exit.INTERRUPTED)
        with Progress(plan, shown) as progress:
            outcome = cluster.execute(plan, progress.show, _brakes())
    _report(options.output, plan, outcome)


def _agreed(cluster: str, destructive: bool) -> bool:
    print(
        f"Type the cluster's name, {cluster}, to go on: " if destructive else "Go on? [y/N] ",
        end="",
        file=sys.stderr,
        flush=True,
    )
    answer = sys.stdin.readline().strip()
    return answer == cluster if destructive else answer.lower() in ("y", "yes")


def _brakes() -> Brakes:
    brakes = Brakes()

    def pull(*_: object) -> None:
        if brakes.after_step.is_set():
            brakes.at_once.set()
        else:
            brakes.after_step.set()
            say("Stopping once the steps under way are done. Interrupt again to stop at once.")

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, pull)
    return brakes


def _fields(plan: Plan) -> dict[str, Any]:
    return {"steps": [step.to_json() for step in plan.steps], "path": [str(version) for version in plan.path]}


def _report(output: Format, plan: Plan, outcome: Outcome) -> NoReturn:
    failures = [
        {
            "host": each.host,
            "step": each.step,
            "cause": each.cause,
            "evidence": each.evidence,
            "state": each.state,
            "fix": each.fix,
            "log": each.log,
        }
        for each in outcome.failures
    ]
    error = "; ".join(f"{each} (log: {each.log})" for each in outcome.failures) or None
    if outcome.result == "stopped":
        error = "stopped; the same command finishes the job"
    fields = _fields(plan) | {"failures": failures, "record": outcome.record}
    if output is Format.TEXT:
        # The plan's findings, and each failure in full, have been shown already.
        done = f"✓ {plan.title}: done in {outcome.seconds:.0f} s" if outcome.result == "done" and plan.steps else None
        finish(
            output, outcome.findings, text=done, error=None if outcome.failures else error, code=CODES[outcome.result]
        )
    findings = dict.fromkeys([*plan.findings, *outcome.findings])
    finish(output, findings, fields=fields, markdown=plan_markdown(plan), error=error, code=CODES[outcome.result])
