"""How every command that changes hosts goes: plan, show, ask, run, report."""

import signal
import sys
from typing import Any, NoReturn

import typer
from rich.text import Text

from bootstrap.cli.findings import print_findings
from bootstrap.cli.hosts import controller
from bootstrap.cli.options import Changing
from bootstrap.cli.output import Exit, Format, console, finish, report, say
from bootstrap.cli.plans import is_routine, plan_text, verdict_text
from bootstrap.cli.progress import Progress
from bootstrap.jobs import debug_log
from bootstrap.jobs.change_request import change_request
from bootstrap.jobs.rehearsal import asks_for_rehearsal, run_rehearses_first
from bootstrap.plan.goals import Goal, is_destructive
from bootstrap.plan.steps import Plan
from bootstrap.plan.verdict import verdict_of
from bootstrap.run.events import Outcome
from bootstrap.run.execute import StopRequest

CODES = {"done": Exit.DONE, "failed": Exit.FAILED, "stopped": Exit.INTERRUPTED, "blocked": Exit.BLOCKED}
REHEARSED_FIRST = "Unproven, so the run first rehearses it in a sandbox. --no-rehearse skips that."


def change_hosts(options: Changing, goal: Goal) -> NoReturn:
    if not (options.dry_run or options.yes or sys.stdin.isatty()):
        raise typer.BadParameter("there is no terminal to ask on; give --yes, or --dry-run")
    verbose = debug_log.is_shown()
    with controller(options) as cluster:
        if not options.dry_run:
            cluster.lock()
        plan = cluster.plan(goal, options.ignore or ())
        if asks_for_rehearsal(plan):
            plan = cluster.rehearse(plan, say)
        details = verbose or not is_routine(plan)
        if options.dry_run or plan.blocked:
            _end_with(options.output, plan, plan_text(plan, details=details))
        shown = console(stderr=True)
        shown.print(plan_text(plan, details=details and not options.yes))
        print_findings(shown, plan.findings, fold_notes=not verbose)
        shown.print(REHEARSED_FIRST if run_rehearses_first(plan) else verdict_text(plan), soft_wrap=True)
        if plan.steps and not options.yes and not _agreed(cluster.spec.cluster.name, is_destructive(goal)):
            finish(options.output, fields=_fields(plan), error="nothing was changed", code=Exit.INTERRUPTED)
        if run_rehearses_first(plan):
            known, plan = plan.findings, cluster.rehearse(plan, say)
            if plan.blocked:
                _end_with(options.output, plan, Text("The rehearsal failed, so nothing was changed."))
            print_findings(shown, [item for item in plan.findings if item not in known], fold_notes=not verbose)
            shown.print(verdict_text(plan), soft_wrap=True)
        # Before the run, whose own record would count as an earlier one.
        markdown = _markdown(options.output, plan)
        with Progress(plan, shown) as progress:
            outcome = cluster.execute(plan, progress.show, _stop_on_signals())
    _report(options.output, plan, outcome, markdown)


def _end_with(output: Format, plan: Plan, text: Text) -> NoReturn:
    markdown, fold_notes = _markdown(output, plan), not debug_log.is_shown()
    code = report(output, plan.findings, fields=_fields(plan), text=text, markdown=markdown, fold_notes=fold_notes)
    if output is Format.TEXT:
        console().print(verdict_text(plan), soft_wrap=True)
    raise typer.Exit(code)


def _markdown(output: Format, plan: Plan) -> str | None:
    return change_request(plan) if output is Format.MARKDOWN else None


def _agreed(cluster: str, destructive: bool) -> bool:
    print(
        f"Type the cluster's name, {cluster}, to go on: " if destructive else "Go on? [y/N] ",
        end="",
        file=sys.stderr,
        flush=True,
    )
    answer = sys.stdin.readline().strip()
    return answer == cluster if destructive else answer.lower() in ("y", "yes")


def _stop_on_signals() -> StopRequest:
    stop_request = StopRequest()

    def stop(*_: object) -> None:
        if stop_request.after_step.is_set():
            stop_request.at_once.set()
        else:
            stop_request.after_step.set()
            say("Stopping once the steps under way are done. Interrupt again to stop at once.")

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, stop)
    return stop_request


def _fields(plan: Plan) -> dict[str, Any]:
    verdict = verdict_of(plan)
    return {
        "steps": [step.to_json() for step in plan.steps],
        "path": [str(version) for version in plan.path],
        "verdict": verdict.word,
        "unproven": list(verdict.unproven),
    }


def _report(output: Format, plan: Plan, outcome: Outcome, markdown: str | None) -> NoReturn:
    keys = ("host", "step", "cause", "evidence", "state", "fix", "log")
    failures = [{key: getattr(failure, key) for key in keys} for failure in outcome.failures]
    error = "; ".join(f"{failure} (log: {failure.log})" for failure in outcome.failures) or None
    if outcome.result == "stopped":
        error = "stopped; the same command finishes the job"
    fields = _fields(plan) | {"failures": failures, "record": outcome.record}
    if outcome.result == "blocked":
        fields |= {"verdict": "blocked", "unproven": []}
    if output is Format.TEXT:
        # The plan's findings, and each failure in full, have been shown already.
        done = f"✓ {plan.title}: done in {outcome.seconds:.0f} s" if outcome.result == "done" and plan.steps else None
        finish(
            output, outcome.findings, text=done, error=None if outcome.failures else error, code=CODES[outcome.result]
        )
    findings = dict.fromkeys([*plan.findings, *outcome.findings])
    finish(output, findings, fields=fields, markdown=markdown, error=error, code=CODES[outcome.result])
