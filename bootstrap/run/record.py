"""The run record: the plan, every event, and a log for each host. No later run needs it."""

import json
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from bootstrap.core.folders import state_folder
from bootstrap.plan.steps import Plan
from bootstrap.run import events

FORMAT = 1


class Recorder:
    def __init__(self, cluster: str, plan: Plan) -> None:
        runs = state_folder() / "runs"
        runs.mkdir(parents=True, exist_ok=True)
        number = max((int(path.name) for path in runs.glob("[0-9]*[0-9]") if path.name.isdigit()), default=0)
        while True:
            number += 1
            self.folder = runs / f"{number:04}"
            with suppress(FileExistsError):
                self.folder.mkdir(mode=0o700)
                break
        self._began = time.monotonic()
        header = {
            "format": FORMAT,
            "cluster": cluster,
            "title": plan.title,
            "started": datetime.now(UTC).isoformat(timespec="seconds"),
            "findings": [finding.to_json() for finding in plan.findings],
            "steps": [step.to_json() for step in plan.steps],
        }
        (self.folder / "run.json").write_text(json.dumps(header, indent=1))

    def log_of(self, host: str) -> Path:
        return self.folder / f"{re.sub(r'[^A-Za-z0-9._-]', '_', host)}.log"

    def add(self, event: events.Event) -> None:
        at = round(time.monotonic() - self._began, 2)
        _append(self.folder / "events.jsonl", json.dumps({"at": at, **events.to_json(event)}))
        match event:
            case events.TaskStarted():
                _append(self.log_of(event.host), f"== {event.step}: {event.task} ({at:.0f} s)")
            case events.Logged():
                _append(self.log_of(event.host), event.text)


@dataclass(frozen=True)
class PastRun:
    folder: Path
    cluster: str
    title: str
    started: datetime
    steps: list[dict[str, Any]]
    """As `Step.to_json` gives them."""

    def events(self) -> Iterator[tuple[float, events.Event]]:
        """With the seconds since the start. A run that was killed ends without `RunFinished`, maybe in mid-line."""
        with suppress(FileNotFoundError, json.JSONDecodeError), (self.folder / "events.jsonl").open() as lines:
            for data in map(json.loads, lines):
                yield data["at"], events.from_json(data)


def past_runs() -> list[PastRun]:
    """Newest first."""
    found = []
    for path in (state_folder() / "runs").glob("*/run.json"):
        with suppress(OSError, ValueError, KeyError, TypeError):
            header = json.loads(path.read_text())
            if header["format"] <= FORMAT:
                started = datetime.fromisoformat(header["started"])
                found.append(PastRun(path.parent, header["cluster"], header["title"], started, header["steps"]))
    return sorted(found, key=lambda run: (run.started, run.folder), reverse=True)


def _append(path: Path, line: str) -> None:
    # A full disk here is no reason to stop a cluster half-way through a step.
    with suppress(OSError), path.open("a", encoding="utf-8", errors="replace") as file:
        print(line, file=file)
