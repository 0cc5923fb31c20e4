"""The download sites and registries, or their mirrors, as a source that fills the cache."""

import platform
import queue
import sys
import threading
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from bootstrap.artifacts.cache import WrongContent
from bootstrap.artifacts.distribution import Repository
from bootstrap.artifacts.failures import Cause, TransferError, explained
from bootstrap.artifacts.needs import Artifact, Image, Needs
from bootstrap.artifacts.oci import StoredImage
from bootstrap.artifacts.offline import CacheSource
from bootstrap.artifacts.parallel import each, failures_of
from bootstrap.artifacts.references import Reference
from bootstrap.artifacts.registries import mirrors_of
from bootstrap.artifacts.release_tags import CONSTANTS, tags_from_kubeadm, tags_in_constants, tags_unknown
from bootstrap.artifacts.repositories import published_package
from bootstrap.artifacts.sites import Published, published_release
from bootstrap.artifacts.source import CachedFile, Kind, Progress
from bootstrap.artifacts.web import Opener, Web, download, require_served
from bootstrap.config.spec import Spec
from bootstrap.core.findings import Blocked, Finding
from bootstrap.core.machines import ARCHITECTURES
from bootstrap.core.text import masked
from bootstrap.core.versions import Version
from bootstrap.knowledge.base import ImageTags

LABEL_SECONDS = 3.5
"""Leaves room to start the program and still fall back within 5 s."""


class OnlineSource:
    kind: Kind = "online"

    def __init__(self, spec: Spec, progress: Progress) -> None:
        self.local = CacheSource(spec)
        self.knowledge = self.local.knowledge
        self._mirrors = mirrors_of(spec)
        self.description = masked(self._mirrors.kubernetes)
        self._web = Web(self._mirrors.ca_file)
        self._progress = progress
        self._label_patience = LABEL_SECONDS
        # Asked once, so that a tag which moves during a run cannot give two nodes different images.
        self._files: dict[Artifact, Published] = {}
        self._images: dict[Image, tuple[Repository, StoredImage, bytes]] = {}

    def versions(self) -> list[Version]:
        return sorted(filter(None, map(self.knowledge.newest_patch, self.knowledge.minors())))

    def published(self, label: str) -> Version:
        url = f"{self._mirrors.kubernetes.rstrip('/')}/release/{label}.txt"
        answers: queue.SimpleQueue[str | Exception] = queue.SimpleQueue()

        def ask() -> None:
            try:
                answers.put(self._web.text(url))
            except Exception as error:
                answers.put(error)

        # No timeout covers a name look-up that hangs, so the question is left behind in a thread.
        threading.Thread(target=ask, daemon=True).start()
        with explained(f"look up {label}"):
            try:
                answer = answers.get(timeout=self._label_patience)
                if isinstance(answer, Exception):
                    raise answer
                return Version.parse(answer)
            except queue.Empty:
                self._label_patience = 0
                raise TransferError(Cause.SILENT, url, f"no answer came in {LABEL_SECONDS} s") from None
            except ValueError:
                raise TransferError(Cause.UNEXPECTED, url, f"{str(answer).strip()[:40]!r} is not a release") from None

    def image_tags(self, version: Version) -> ImageTags:
        with suppress(Blocked):
            return self.local.image_tags(version)
        url = f"{self._mirrors.github_raw.rstrip('/')}/{CONSTANTS.format(tag=version.tag)}"
        tags, reason = None, "its constants.go does not name them"
        try:
            tags = tags_in_constants(self._web.text(url), version)
        except TransferError as error:
            reason = f"its constants.go cannot be read ({error})"
        if not tags and sys.platform == "linux" and (arch := ARCHITECTURES.get(platform.machine())):
            with suppress(Blocked):
                kubeadm = self.file(Artifact("kubeadm", str(version), arch))
                tags = tags_from_kubeadm(kubeadm.path, version, self.local.cache.scratch())
        if not tags:
            fix = "check that this release exists; then run `kubewright knowledge update`, or set mirrors.githubRaw"
            raise tags_unknown(version, reason, fix)
        self.local.remember_tags(version, tags)
        return tags

    def check(self, needs: Needs) -> list[Finding]:
        return failures_of(self._require_served, needs.listed)

    def obtain(self, need: Artifact | Image) -> None:
        """Put it in the cache, from where `local` hands it out."""
        with self._fetching(need):
            if isinstance(need, Image):
                repository, stored, manifest = self._resolved(need)
                self.local.cache.put(manifest)
                for number, blob in enumerate((stored.config, *stored.layers)):
                    title = f"{need}, layer {number} of {len(stored.layers)}" if number else ""
                    if self._download(title, repository.url, blob.sha256, repository.blob(blob)).size != blob.size:
                        detail = f"{blob.digest} is not of the size that the manifest gives"
                        raise TransferError(Cause.CHECKSUM, repository.url, detail)
                self.local.remember_image(stored)
            else:
                url, sha256 = self._published(need)
                self._download(str(need), url, sha256, self._web.opener(url))
                self.local.remember_file(need, sha256)

    def file(self, artifact: Artifact) -> CachedFile:
        self.obtain(artifact)
        return self.local.file(artifact)

    def sha256(self, artifact: Artifact) -> str | None:
        try:
            return self._published(artifact).sha256
        except TransferError:
            return self.local.sha256(artifact)

    def image_archive(self, images: Collection[Image]) -> CachedFile:
        each(self.obtain, images)
        return self.local.image_archive(images)

    def _require_served(self, need: Artifact | Image) -> None:
        with self._fetching(need):
            if isinstance(need, Image):
                repository, stored, _ = self._resolved(need)
                for layer in stored.layers:
                    require_served(repository.blob(layer))
            else:
                require_served(self._web.opener(self._published(need).url))

    @contextmanager
    def _fetching(self, need: Artifact | Image) -> Iterator[None]:
        """Where a site is out of reach, what it gave earlier will do."""
        with explained(f"fetch {need}"):
            try:
                yield
            except TransferError as error:
                if not (error.unreachable and self.local.holds(need)):
                    raise
                self._progress(f"{need}: using the cached copy, as {error.detail}")

    def _published(self, artifact: Artifact) -> Published:
        if artifact not in self._files:
            find = published_package if artifact.is_package else published_release
            self._files.setdefault(artifact, find(self._web, self.local.site_of(artifact), artifact))
        return self._files[artifact]

    def _resolved(self, image: Image) -> tuple[Repository, StoredImage, bytes]:
        if image not in self._images:
            name = Reference.parse(image.name).repository
            repository = Repository(self._web, self._mirrors, self.local.site_of(image), name)
            self._images.setdefault(image, (repository, *repository.resolve(image)))
        return self._images[image]

    def _download(self, title: str, url: str, sha256: str, opener: Opener) -> CachedFile:
        def complete(partial: Path) -> None:
            if title:
                self._progress(f"fetching {title}")
            download(opener, partial, lambda amount: self._progress(f"fetching {title}: {amount}"))

        try:
            return self.local.cache.fill(sha256, complete)
        except WrongContent as found:
            raise TransferError(Cause.CHECKSUM, url, f"its checksum is {found}, not the published {sha256}") from None
