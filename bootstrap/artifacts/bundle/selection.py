"""What `bundle create` asks the sites for, and what it goes on without."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from bootstrap.artifacts.addon_images import AddonImages, addon_images
from bootstrap.artifacts.bundle.contents import contents, etcd_patches
from bootstrap.artifacts.bundle.manifest import Request
from bootstrap.artifacts.needs import Artifact, Image, Needs, has_many_hosts, registry
from bootstrap.artifacts.parallel import run_all
from bootstrap.config.spec import Spec
from bootstrap.core.findings import Blocked, Finding, finding
from bootstrap.core.versions import Version
from bootstrap.knowledge.base import ImageTags, Knowledge


@dataclass(frozen=True)
class Selection:
    required: Needs
    optional: Needs
    """Not every cluster needs these, so a mirror that lacks them still gives a bundle."""
    named: Needs
    """Of `addons`. Whatever keeps one from being fetched, it may be that it is no image at all."""
    addons: AddonImages

    @property
    def everything(self) -> Needs:
        return self.required | self.optional | self.named

    def fetch_all(self, fetch: Callable[[Artifact | Image], object]) -> dict[Artifact | Image, Finding]:
        """A warning for each that is left out. Raises Blocked with all other failures."""

        def attempt(need: Artifact | Image) -> Finding | None:
            try:
                fetch(need)
            except Blocked as blocked:
                cause = blocked.findings[0]
                if isinstance(need, Image) and need in self.named.images and cause.id != "controller-disk-full":
                    fix = "if a pod will run it, add it to `extraImages`, and this becomes an error with its own fix"
                    return self.addons.missing(need, f"which is left out: {cause.message}", fix)
                if cause.id != "transfer-not-found" or Needs.of([need]) - self.optional:
                    raise
                return _not_at_site(need)
            return None

        tried = self.everything.listed
        return {need: warning for need, warning in zip(tried, run_all(attempt, tried), strict=True) if warning}


def select(spec: Spec, knowledge: Knowledge, request: Request, tags: Mapping[Version, ImageTags]) -> Selection:
    needs, addons = contents(spec, request, tags), addon_images(spec)
    crictl = Needs.of([artifact for artifact in needs.files if artifact.name == "crictl"])
    optional = crictl | (etcd_patches(spec, knowledge, tags, request.architectures) - needs)
    optional |= Needs.of([registry(arch) for arch in request.architectures if has_many_hosts(spec)])
    named = Needs.of(addons.for_architectures(request.architectures)) - needs - optional
    return Selection(needs - crictl, optional, named, addons)


def _not_at_site(need: Artifact | Image) -> Finding:
    """Only some plans need crictl, or a newer patch of etcd. One that does is refused before any change."""
    message = f"{need} is not at its download site or mirror, so the bundle is without it"
    if need.name == "crictl":
        fix = "add it to the mirror, unless every host has crictl or dockershim"
        return finding("bundle-without-crictl", message, fix)
    if need.name == "registry":
        fix = "add it to the mirror; else the controller sends every file to every host itself"
        return finding("bundle-without-registry", message, fix)
    fix = "add it to the mirror, if the bundle is for an upgrade of a cluster whose etcd is older than that"
    return finding("bundle-without-etcd-patch", message, fix)
