"""A bundle as a run's source. Nothing here opens a socket."""

from collections.abc import Collection
from pathlib import Path

from bootstrap.artifacts.archives import Archives
from bootstrap.artifacts.bundle.contents import chosen_versions, contents, create_command, for_hosts, widened
from bootstrap.artifacts.bundle.manifest import KNOWLEDGE, Request, file_path
from bootstrap.artifacts.bundle.reader import Bundle
from bootstrap.artifacts.bundle.signing import required_signers
from bootstrap.artifacts.cache import Cache, write_chunks
from bootstrap.artifacts.failures import explained
from bootstrap.artifacts.needs import Artifact, Image, Needs
from bootstrap.artifacts.release_tags import tags_unknown
from bootstrap.artifacts.source import CachedFile, Kind
from bootstrap.config.spec import Spec
from bootstrap.core.findings import Blocked, Finding, blocker
from bootstrap.core.versions import Version
from bootstrap.knowledge.base import ImageTags, load_knowledge


class BundleSource:
    kind: Kind = "bundle"

    def __init__(self, spec: Spec, path: Path) -> None:
        self._spec = spec
        self._signers = required_signers(spec)
        self.bundle = Bundle(path, self._signers)
        self.description = f"the bundle {path.name}"
        self.knowledge = load_knowledge(self.bundle.content(KNOWLEDGE))
        self._manifest = self.bundle.manifest
        self._images = {stored.image: stored for stored in self._manifest.images}
        self._cache = Cache()
        self._archives = Archives(self._cache, lambda blob: self.bundle.chunks(blob.path))

    def versions(self) -> list[Version]:
        return sorted(map(Version.parse, self._manifest.request.versions))

    def published(self, label: str) -> Version:
        message = f"with a bundle {label} is not looked up online"
        raise Blocked(blocker("version-label-offline", message, "name a full version"))

    def image_tags(self, version: Version) -> ImageTags:
        if tags := self._known_tags(version):
            return tags
        lacking = Needs(frozenset({Artifact("kubeadm", str(version), self._manifest.request.architectures[0])}))
        raise tags_unknown(version, f"{self.description} does not hold that release", self._completion(lacking))

    def check(self, needs: Needs) -> list[Finding]:
        findings = self._lacking(needs)
        if needs:
            try:
                self.bundle.verify()
            except Blocked as blocked:
                findings += blocked.findings
        return findings

    def enough_for(self, to: str | None, architectures: tuple[str, ...]) -> list[Finding]:
        """What it lacks to install the spec's cluster, and to upgrade it `to` a version."""
        versions, findings = chosen_versions(self._spec, self, (), to)
        asked = Request(versions=versions, architectures=architectures)
        request = for_hosts(self._spec, asked, self._manifest.request.architectures)
        tags = {version: self.image_tags(version) for version in map(Version.parse, versions)}
        return findings + self._lacking(contents(self._spec, request, tags))

    def file(self, artifact: Artifact) -> CachedFile:
        self._require(Needs(files=frozenset({artifact})))
        part = self.bundle.parts[file_path(artifact)]
        with explained(f"unpack {artifact}"):
            return self._cache.fill(part.sha256, lambda partial: write_chunks(partial, self.bundle.chunks(part.path)))

    def sha256(self, artifact: Artifact) -> str | None:
        part = self.bundle.parts.get(file_path(artifact))
        return part.sha256 if part else None

    def image_archive(self, images: Collection[Image]) -> CachedFile:
        self._require(Needs(images=frozenset(images)))
        return self._archives.of([self._images[image] for image in images])

    def _require(self, needs: Needs) -> None:
        if findings := self.check(needs):
            raise Blocked(*findings)

    def _known_tags(self, version: Version) -> ImageTags | None:
        recorded = self._manifest.image_tags.get(str(version))
        return self.knowledge.image_tags(version) or (ImageTags(**recorded.model_dump()) if recorded else None)

    def _lacking(self, needs: Needs) -> list[Finding]:
        missing = Needs(needs.files.difference(self._manifest.files), needs.images.difference(self._images))
        if not missing:
            return []
        message = f"the bundle lacks {', '.join(map(str, missing.listed))}"
        return [blocker("bundle-incomplete", message, self._completion(missing), file=str(self.bundle.path))]

    def _completion(self, missing: Needs) -> str:
        request = widened(self._spec, self._manifest.request, missing, self._known_tags)
        return create_command(self._spec, request, self.bundle.path, signed=bool(self._signers or self.bundle.signer))
