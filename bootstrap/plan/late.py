"""Values that change with time, or are secret. A plan holds the intent; the run binds it as the step starts."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from bootstrap.artifacts.needs import Image
from bootstrap.probe.cluster import NodeFacts
from bootstrap.probe.roster import Host


class Moment(Protocol):
    """The cluster as a step starts. Each answer holds for the whole step."""

    @property
    def token(self) -> str: ...

    @property
    def certificate_key(self) -> str: ...

    @property
    def control_plane(self) -> Host:
        """A healthy one, and not one of the step's own hosts if there is another."""

    @property
    def ca_hash(self) -> str: ...

    @property
    def nodes(self) -> Mapping[str, NodeFacts]:
        """Once each has its pod range."""


@dataclass(frozen=True)
class Late:
    value: Callable[[Moment], Any]


@dataclass(frozen=True)
class Via:
    """The control plane that a task is delegated to."""

    address: str | None = None
    """None: whichever is healthy."""


@dataclass(frozen=True)
class ImageArchive:
    images: frozenset[Image]


@dataclass(frozen=True)
class LocalFile:
    path: Path
    sha256: str


VIA = Via()
