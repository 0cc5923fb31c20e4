"""The cache alone as a source: what earlier runs fetched from the same sites."""

from collections.abc import Collection
from contextlib import suppress

from bootstrap.artifacts.archives import Archives
from bootstrap.artifacts.cache import Cache, file_chunks
from bootstrap.artifacts.chart_sites import chart_site
from bootstrap.artifacts.needs import KUBERNETES_BINARIES, TOOLS, Artifact, Image, Needs, chart_file
from bootstrap.artifacts.oci import Descriptor, StoredImage
from bootstrap.artifacts.parallel import failures_of, run_all
from bootstrap.artifacts.references import Reference
from bootstrap.artifacts.registries import mirrors_of, registry_url
from bootstrap.artifacts.release_tags import tags_unknown
from bootstrap.artifacts.source import CachedFile, Kind
from bootstrap.config.spec import Spec
from bootstrap.core.findings import Blocked, Finding, finding
from bootstrap.core.versions import Version
from bootstrap.knowledge.base import ImageTags, load_knowledge

_FIX = "use a bundle (`kubewright bundle create`, on a machine that is online), or run without --offline"


class CacheSource:
    kind: Kind = "cache"
    description = "the cache"

    def __init__(self, spec: Spec) -> None:
        self.knowledge = load_knowledge()
        self.cache = Cache()
        self._mirrors = mirrors_of(spec)
        self.charts = {chart_file(chart): chart for chart in spec.charts if not chart.folder}
        self._archives = Archives(self.cache, lambda blob: file_chunks(self.blob(blob).path))

    def site_of(self, need: Artifact | Image) -> str:
        if isinstance(need, Image):
            return registry_url(self._mirrors, Reference.parse(need.name).registry)
        if need.is_chart:
            return chart_site(self._mirrors, self.charts[need])
        if need.name == "helm":
            return self._mirrors.helm.rstrip("/")
        if need.is_package:
            return self._mirrors.packages.rstrip("/")
        return (self._mirrors.kubernetes if need.name in KUBERNETES_BINARIES else self._mirrors.github).rstrip("/")

    def remember_file(self, artifact: Artifact, sha256: str) -> None:
        self.cache.note(self.site_of(artifact), str(artifact), sha256)

    def remember_image(self, stored: StoredImage) -> None:
        self.cache.note(self.site_of(stored.image), str(stored.image), stored.model_dump())

    def remember_tags(self, version: Version, tags: ImageTags) -> None:
        self.cache.note(self._mirrors.kubernetes, f"tags {version}", [tags.etcd, tags.coredns, tags.pause])

    def versions(self) -> list[Version]:
        names = self.cache.noted_names(self._mirrors.kubernetes)
        return sorted({Version.parse(name.split()[1]) for name in names if name.startswith("kubeadm ")})

    def tools(self) -> list[Artifact]:
        sites = dict.fromkeys((self._mirrors.github, self._mirrors.helm))
        notes = (name.split() for site in sites for name in self.cache.noted_names(site))
        return [Artifact(words[0], words[1], words[2].strip("()")) for words in notes if words[0] in TOOLS]

    def published(self, label: str) -> Version:
        raise Blocked(finding("version-label-offline", f"--offline forbids looking up {label}", "name a full version"))

    def image_tags(self, version: Version) -> ImageTags:
        if tags := self.knowledge.image_tags(version):
            return tags
        if noted := self.cache.noted(self._mirrors.kubernetes, f"tags {version}"):
            return ImageTags(*noted)
        raise tags_unknown(version, "--offline forbids asking upstream", _FIX)

    def check(self, needs: Needs) -> list[Finding]:
        return failures_of(self.obtain, needs.listed)

    def holds(self, need: Artifact | Image) -> bool:
        with suppress(Blocked):
            self.obtain(need)
            return True
        return False

    def obtain(self, need: Artifact | Image) -> CachedFile | StoredImage:
        return self.image(need) if isinstance(need, Image) else self.file(need)

    def file(self, artifact: Artifact) -> CachedFile:
        if (sha256 := self.sha256(artifact)) and (cached := self.cache.get(sha256)):
            return cached
        raise _absent(artifact)

    def sha256(self, artifact: Artifact) -> str | None:
        sha256: str | None = self.cache.noted(self.site_of(artifact), str(artifact))
        return sha256

    def image(self, image: Image) -> StoredImage:
        if noted := self.cache.noted(self.site_of(image), str(image)):
            stored = StoredImage.model_validate(noted)
            if all(self.cache.get(blob.sha256) for blob in stored.blobs):
                return stored
        raise _absent(image)

    def blob(self, blob: Descriptor) -> CachedFile:
        if cached := self.cache.get(blob.sha256):
            return cached
        raise _absent(blob.digest)

    def image_archive(self, images: Collection[Image], *, with_index: bool = False) -> CachedFile:
        return self._archives.of(run_all(self.image, images), with_index=with_index)


def _absent(what: object) -> Blocked:
    return Blocked(finding("artifact-not-cached", f"{what} is not in the cache", _FIX))
