"""A run's progress: a line for each step and, on a terminal, what each host is doing now."""

from itertools import islice
from typing import Self

from rich.console import Console, Group
from rich.live import Live
from rich.spinner import Spinner
from rich.text import Text

from bootstrap.core.text import printable
from bootstrap.plan.steps import Plan
from bootstrap.run import events

HOSTS_SHOWN = 12


class Progress:
    def __init__(self, plan: Plan, console: Console) -> None:
        self._console = console
        self._numbers = {step.id: f"[{n}/{len(plan.steps)}]" for n, step in enumerate(plan.steps, 1)}
        self._titles = {step.id: f"{self._numbers[step.id]} {printable(step.title)}" for step in plan.steps}
        self._running: dict[str, dict[str, str]] = {}
        """Steps may overlap. Of each, every host's task."""
        self._spinners = {step.id: Spinner("dots") for step in plan.steps}
        self._live = Live(console=console, transient=True, refresh_per_second=6)

    def __enter__(self) -> Self:
        if self._console.is_terminal and self._titles:
            self._live.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._live.is_started:
            self._live.stop()

    def show(self, event: events.Event) -> None:
        match event:
            case events.StepStarted():
                self._running[event.step] = {}
                self._now(self._titles[event.step])
            case events.TaskStarted():
                self._running[event.step][event.host] = event.task
                which = f"{self._numbers[event.step]} " if len(self._running) > 1 else ""
                self._now(f"    {which}{printable(event.host)}: {event.task}")
            case events.StepFinished():
                del self._running[event.step]
                self._now()
                mark = ("✓ ", "green") if event.ok else ("✗ ", "bold red")
                self._console.print(Text.assemble(mark, self._titles[event.step], (f"  {event.seconds:.0f} s", "dim")))
            case events.Failed():
                lines = [event.evidence, f"Fix: {event.fix}", f"{event.state}. Log: {event.log}"]
                place = (f"✗ {printable(event.host)}, step {event.step}: ", "bold red")
                self._console.print(
                    Text.assemble(place, event.cause, *(f"\n  {line}" for line in lines if line)), soft_wrap=True
                )

    def _now(self, line: str = "") -> None:
        """A terminal shows all that is under way. A log gets `line`."""
        if self._live.is_started:
            self._live.update(Group(*map(self._under_way, self._running)))
        elif line:
            self._console.print(line)

    def _under_way(self, step: str) -> Spinner:
        tasks = islice(self._running[step].items(), max(1, HOSTS_SHOWN // len(self._running)))
        hosts = "".join(f"\n    {printable(host)}: {task}" for host, task in tasks)
        self._spinners[step].update(text=Text.assemble(self._titles[step], (hosts, "dim")))
        return self._spinners[step]
