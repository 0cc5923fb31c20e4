"""What happens in a run. The CLI, the TUI and the run record all read these."""

from dataclasses import asdict, dataclass
from typing import Any, Literal

from bootstrap.core.findings import Finding


@dataclass(frozen=True)
class StepStarted:
    step: str


@dataclass(frozen=True)
class TaskStarted:
    step: str
    host: str
    task: str


@dataclass(frozen=True)
class Logged:
    step: str
    host: str
    text: str


@dataclass(frozen=True)
class HostFinished:
    """There is none for a host whose work was cut short by another host's failure."""

    step: str
    host: str
    ok: bool


@dataclass(frozen=True)
class StepFinished:
    step: str
    ok: bool
    seconds: float


@dataclass(frozen=True)
class Failed:
    step: str
    host: str
    cause: str
    evidence: str
    """The line of a log that matters, if one was found."""
    state: str
    """The state that the cluster is left in."""
    fix: str
    log: str

    def __str__(self) -> str:
        return f"{self.host}, step {self.step}: {self.cause}" + (f" ({self.evidence})" if self.evidence else "")


Result = Literal["done", "failed", "stopped", "blocked"]


@dataclass(frozen=True)
class RunFinished:
    result: Result
    seconds: float


Event = StepStarted | TaskStarted | Logged | HostFinished | StepFinished | Failed | RunFinished
_KINDS = {kind.__name__: kind for kind in Event.__args__}


@dataclass(frozen=True)
class Outcome:
    result: Result
    failures: tuple[Failed, ...] = ()
    findings: tuple[Finding, ...] = ()
    """What the run itself found: a blocker before a later hop, or where a backup went."""
    record: str | None = None
    seconds: float = 0
    finished: frozenset[str] = frozenset()
    """The ids of the steps that succeeded."""


def to_json(event: Event) -> dict[str, Any]:
    return {"event": type(event).__name__, **asdict(event)}


def from_json(data: dict[str, Any]) -> Event:
    event: Event = _KINDS[data["event"]](**{key: value for key, value in data.items() if key not in ("event", "at")})
    return event
