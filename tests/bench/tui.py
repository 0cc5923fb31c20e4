"""The time from a key to the redrawn screen, at 200 by 50. The facts are written: recorded ones, multiplied."""

import asyncio
import statistics
import tempfile
import time
from contextlib import chdir
from dataclasses import replace
from unittest.mock import patch

import pytest
from textual import events

from bootstrap.core.findings import Finding, Severity
from bootstrap.jobs.interactive_session import Session
from bootstrap.jobs.status import cluster_status
from bootstrap.plan.goals import Upgrade
from tests.facts.recording import recorded
from tests.tui.driving import opened
from tests.tui.world import World

NODES, FINDINGS, LOG_LINES = 1_000, 1_000, 100_000
LIMIT_MS = 100
HOSTS = [f"node-{number:03}" for number in range(NODES)]
_real_plan = Session.plan


def _status(*arguments):
    status = cluster_status(*arguments)
    return replace(status, nodes=tuple(replace(status.nodes[1], name=host, address=host) for host in HOSTS))


def _plan(session, goal, ignore):
    plan = _real_plan(session, goal, ignore)
    first = plan.steps[0]
    steps = [replace(first, id="one", variables={HOSTS[0]: {}}, details={})]
    steps += [replace(first, id=f"all-{n}", variables={host: {} for host in HOSTS}) for n in range(5)]
    steps += [replace(first, id=host, variables={host: {}}, details={}) for host in HOSTS]
    findings = [
        Finding(f"check-{n % 9}", Severity.WARNING, f"cause number {n} " * 5, "a fix", host=HOSTS[n % NODES])
        for n in range(FINDINGS)
    ]
    return replace(plan, steps=tuple(steps), findings=tuple(findings))


async def _median(operator, keys):
    times = []
    for key in keys:
        began = time.perf_counter()
        operator.app.post_message(events.Key(key, key if len(key) == 1 else None))
        await operator.settle()
        operator.app.screen._compositor.render_strips()
        times.append(time.perf_counter() - began)
    return statistics.median(times) * 1000


async def _measure(world):
    moves, spec = ["down"] * 10 + ["pagedown"] * 5 + ["up"] * 5, world.write_config()
    with patch.object(Session, "execute", lambda _, *arguments: world.execute(spec, *arguments)):
        async with opened((200, 50)) as operator:
            await operator.dashboard()
            yield f"{NODES:,} nodes, moving", await _median(operator, moves)
            await operator.plan(Upgrade("1.34.3"))
            yield f"{FINDINGS:,} findings, moving", await _median(operator, moves)
            await operator.press("slash")
            yield f"{FINDINGS:,} findings, filtering", await _median(operator, [*"number1", *["backspace"] * 7])
            await operator.press("escape")
            run = await operator.start(lambda run: len(run.log_view.lines) > LOG_LINES)
            yield f"a run on {NODES:,} hosts, moving", await _median(operator, ["down", "right", "up"] * 7)
            await operator.press("f", "tab")
            assert run.log_view.has_focus and len(run.log_view.lines) > LOG_LINES
            yield f"a log of {LOG_LINES:,} lines, paging", await _median(operator, ["pageup"] * 15 + ["home", "end"])
            run.stop_request.after_step.set()
            world.released.set()


def measure() -> list[tuple[str, str, str, bool]]:
    async def gathered(world):
        return [each async for each in _measure(world)]

    log = "\n".join(f"line {number} of the log, as long as such lines tend to be" for number in range(LOG_LINES))
    with tempfile.TemporaryDirectory() as folder, chdir(folder), pytest.MonkeyPatch.context() as patching:
        patching.setenv("XDG_STATE_HOME", folder)
        patching.setattr("bootstrap.jobs.status.cluster_status", _status)
        patching.setattr(Session, "plan", _plan)
        medians = asyncio.run(gathered(World(recorded("installed"), hold_at=1, log=log).install(patching.setattr)))
    return [(f"TUI key: {work}", f"{ms:.0f} ms", f"under {LIMIT_MS} ms", ms < LIMIT_MS) for work, ms in medians]
