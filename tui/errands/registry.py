"""An errand asks what it needs to know, and then opens a screen. Its docstring is its line in the palette."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from textual.app import App
from textual.screen import Screen

from bootstrap.plan.goals import Goal
from bootstrap.run.reports import Report
from bootstrap.run.status import Status
from tui.bridge import Bridge
from tui.screens.plan import PlanPage
from tui.screens.report import ReportPage

T = TypeVar("T")


@dataclass(frozen=True)
class Desk:
    app: App[Any]
    bridge: Bridge
    status: Status | None
    """As the dashboard last read it."""

    @property
    def file(self) -> Path | None:
        """The config file, if there is one yet."""
        return self.bridge.session.path if self.bridge.session.path.exists() else None

    async def ask(self, dialog: Screen[T]) -> T:
        return await self.app.push_screen_wait(dialog)

    def plan(self, goal: Goal) -> None:
        self.app.push_screen(PlanPage(self.bridge, goal))

    def report(self, heading: str, job: Callable[[], Report], *, on_hosts: bool) -> None:
        run = self.bridge.on_hosts if on_hosts else self.bridge.aside
        self.app.push_screen(ReportPage(self.bridge, heading, lambda: run(job)))


Doing = Callable[[Desk], Awaitable[None]]


class Errand(NamedTuple):
    title: str
    do: Doing
    needs_file: bool
    needs_network: bool


ERRANDS: dict[str, Errand] = {}


def errand(title: str, needs_file: bool = True, needs_network: bool = False) -> Callable[[Doing], Doing]:
    def register(do: Doing) -> Doing:
        ERRANDS[do.__name__] = Errand(title, do, needs_file, needs_network)
        return do

    return register
