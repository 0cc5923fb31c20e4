"""A run's progress: a line for each step and, on a terminal, what each host is doing now."""

from typing import Self

from rich.console import Console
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
        self._titles = {
            step.id: f"[{n}/{len(plan.steps)}] {printable(step.title)}" for n, step in enumerate(plan.steps, 1)
        }
        self._tasks: dict[str, str] = {}
        self._spinner = Spinner("dots")
        self._live = Live(self._spinner, console=console, transient=True, refresh_per_second=6)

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
                self._tasks.clear()
                self._now(event.step, self._titles[event.step])
            case events.TaskStarted():
                self._tasks[event.host] = event.task
                self._now(event.step, f"    {printable(event.host)}: {event.task}")
            case events.StepFinished():
                mark = ("✓ ", "green") if event.ok else ("✗ ", "bold red")
                self._console.print(Text.assemble(mark, self._titles[event.step], (f"  {event.seconds:.0f} s", "dim")))
            case events.Failed():
                lines = [event.evidence, f"Fix: {event.fix}", f"{event.state}. Log: {event.log}"]
                place = (f"✗ {printable(event.host)}, step {event.step}: ", "bold red")
                self._console.print(
                    Text.assemble(place, event.cause, *(f"\n  {line}" for line in lines if line)), soft_wrap=True
                )

    def _now(self, step: str, line: str) -> None:
        if not self._live.is_started:
            self._console.print(line)
            return
        hosts = [f"\n    {printable(host)}: {task}" for host, task in list(self._tasks.items())[:HOSTS_SHOWN]]
        self._spinner.update(text=Text.assemble(self._titles[step], ("".join(hosts), "dim")))
