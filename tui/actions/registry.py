"""An action asks what it needs to know, and then opens a screen. Its docstring is its line in the palette."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from textual.app import App
from textual.screen import Screen

from bootstrap.jobs.reports import Report
from bootstrap.jobs.status_types import Status
from bootstrap.plan.goals import Goal
from tui.bridge import Bridge
from tui.screens.plan import PlanPage
from tui.screens.report import ReportPage

T = TypeVar("T")


@dataclass(frozen=True)
class Context:
    app: App[Any]
    bridge: Bridge
    status: Status | None
    """As the dashboard last read it."""

    @property
    def files(self) -> list[Path]:
        """The config files, if there are any yet."""
        session = self.bridge.session
        return [*session.bases, session.path] if session.bases or session.path.exists() else []

    async def ask(self, dialog: Screen[T]) -> T:
        return await self.app.push_screen_wait(dialog)

    def plan(self, goal: Goal) -> None:
        self.app.push_screen(PlanPage(self.bridge, goal))

    def report(self, heading: str, job: Callable[[], Report], *, on_hosts: bool) -> None:
        run = self.bridge.on_hosts if on_hosts else self.bridge.in_background
        self.app.push_screen(ReportPage(self.bridge, heading, lambda: run(job)))


Handler = Callable[[Context], Awaitable[None]]


class Action(NamedTuple):
    title: str
    handler: Handler
    needs_file: bool
    needs_network: bool


ACTIONS: dict[str, Action] = {}


def action(title: str, needs_file: bool = True, needs_network: bool = False) -> Callable[[Handler], Handler]:
    def register(handler: Handler) -> Handler:
        ACTIONS[handler.__name__] = Action(title, handler, needs_file, needs_network)
        return handler

    return register
