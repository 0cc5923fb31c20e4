"""Values that change with time, or are secret. A plan holds the intent; the run binds it as the step starts."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

from bootstrap.artifacts.needs import Image
from bootstrap.model.roster import Host
from bootstrap.probe.cluster import NodeFacts

T = TypeVar("T", covariant=True)


class StepContext(Protocol):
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

    def encryption_keys(self, host: Host) -> Mapping[str, str]:
        """This control plane's secrets, by name."""

    def key_pair(self, host: Host) -> tuple[str, str]:
        """A new certificate for this host's address, and its key."""

    def registries(self, servers: Mapping[Host, str]) -> Mapping[str, str]:
        """The certificates of those that have started, by ADDRESS:PORT."""


@dataclass(frozen=True)
class Late(Generic[T]):
    value: Callable[[StepContext], T]


@dataclass(frozen=True)
class Delegate:
    """The control plane that a task is delegated to."""

    address: str | None = None
    """None: whichever is healthy."""


@dataclass(frozen=True)
class ImageArchive:
    images: frozenset[Image]
    with_index: bool = False


class Shared:
    """Marks plain text that grows with the cluster and goes to every host. It is held once, also in the inventory."""


class SharedText(Shared, str):
    pass


class SharedMapping(Shared, dict[str, str]):
    pass


ANY_CONTROL_PLANE = Delegate()
