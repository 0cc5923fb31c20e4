"""Where a run gets its files and images: a bundle, the download sites, or the cache alone."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Protocol

from bootstrap.artifacts.needs import Artifact, Image, Needs
from bootstrap.config.spec import Spec
from bootstrap.core.findings import Finding
from bootstrap.core.versions import Version

if TYPE_CHECKING:
    from bootstrap.knowledge.base import ImageTags, Knowledge

Progress = Callable[[str], None]
Kind = Literal["bundle", "online", "cache"]


@dataclass(frozen=True, slots=True)
class CachedFile:
    path: Path
    sha256: str
    size: int


class Source(Protocol):
    """Every method is safe to call from several threads."""

    kind: Kind
    description: str
    knowledge: "Knowledge"

    def versions(self) -> list[Version]:
        """The Kubernetes versions at hand, oldest first. Online: the newest known patch of each minor."""

    def published(self, label: str) -> Version:
        """What a label such as `stable-1.34` names upstream now. Raises Blocked, within 5 s, where it cannot say."""

    def image_tags(self, version: Version) -> "ImageTags":
        """Never guessed: raises Blocked where no table, bundle or upstream source says."""

    def check(self, needs: Needs) -> list[Finding]:
        """What is lacking or damaged. Writes nothing."""

    def file(self, artifact: Artifact) -> CachedFile:
        """The verified file, put in the cache if it is not there. Raises Blocked."""

    def sha256(self, artifact: Artifact) -> str | None:
        """The file's checksum, without fetching its body; None where it cannot be had."""

    def image_archive(self, images: Collection[Image]) -> CachedFile:
        """One tar of these images, for `ctr images import`, `podman load` or `docker load`. Raises Blocked."""


def open_source(spec: Spec, *, bundle: Path | None, offline: bool, progress: Progress) -> Source:
    """`bundle` overrides the file's. Raises Blocked for a damaged or wrongly signed bundle."""
    cluster = spec.declared_cluster
    if path := bundle or (cluster.bundle if cluster else None):
        from bootstrap.artifacts.bundle.source import BundleSource

        return BundleSource(spec, path)
    if offline:
        from bootstrap.artifacts.offline import CacheSource

        return CacheSource(spec)
    from bootstrap.artifacts.online import OnlineSource

    return OnlineSource(spec, progress)
