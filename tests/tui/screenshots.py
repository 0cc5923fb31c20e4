"""Draws docs/screenshots/ anew, from recorded facts and a recorded run: `python -m tests.tui.screenshots`."""

import asyncio
import re
import tempfile
from contextlib import chdir
from datetime import UTC, datetime
from pathlib import Path

import pytest

from bootstrap.plan.goals import Upgrade
from bootstrap.run.record import past_runs
from tests.facts.recording import recorded
from tests.tui.driving import opened
from tests.tui.world import RECORDED_STATE, World
from tui.screens.hosts import HostsPage
from tui.screens.past_run import PastRunPage

FOLDER = Path(__file__).parents[2] / "docs/screenshots"


async def save(operator, name):
    await asyncio.sleep(0.5)
    await operator.settle()
    svg = operator.app.export_screenshot(simplify=True)
    # Rich's template fetches a font, and links to its own site.
    svg = re.sub(r"(?s)@font-face \{.*?\}|<!--.*?-->", "", svg)
    svg = re.sub(r"terminal-\d+", "terminal", svg).replace("<svg ", '<svg xml:space="preserve" ', 1)
    svg = svg.replace("Fira Code, monospace", "Fira Code, Menlo, Consolas, DejaVu Sans Mono, monospace")
    (FOLDER / f"{name}.svg").write_text(re.sub(r"\s*\n\s*", "\n", svg), encoding="utf-8")


async def draw(patch):
    world = World(recorded("mixed-bare"), taken=datetime.now(UTC)).install(patch)
    async with opened((110, 24)) as operator:
        page = await operator.on(HostsPage)
        await operator.fill(" ".join([*world.recording.hosts, "w-9"]))
        await operator.until(lambda: page.seen)
        await operator.press("tab", "tab", "tab", "tab", "tab", "j", "j")
        await save(operator, "setup")

    world.recording = recorded("installed")
    world.write_config()
    async with opened((110, 22)) as operator:
        await operator.dashboard()
        await save(operator, "dashboard")
        await operator.pilot.resize_terminal(144, 28)
        await operator.plan(Upgrade("1.34.3"))
        await operator.press("2")
        await save(operator, "plan")

    with pytest.MonkeyPatch.context() as patching:
        patching.setenv("XDG_STATE_HOME", str(RECORDED_STATE))
        (past,) = past_runs()
    async with opened((110, 30)) as operator:
        await operator.app.push_screen(PastRunPage(operator.app.bridge, past, replaying=True))
        page = await operator.on(PastRunPage, lambda page: page.feed)
        # Skip to the first worker's turn, and look at the control plane's log.
        page._began -= next(at for at, event in past.events() if "w-1" in getattr(event, "step", "")) / 10
        await operator.until(lambda: page.progress.done >= 5)
        await operator.press("g", "j", "j", "j")
        await save(operator, "run")


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as folder, chdir(folder), pytest.MonkeyPatch.context() as patching:
        for kind in ("CACHE", "DATA", "STATE"):
            patching.setenv(f"XDG_{kind}_HOME", folder)
        for variable in ("NO_COLOR", "COLORFGBG"):
            patching.delenv(variable, raising=False)
        asyncio.run(draw(patching.setattr))
