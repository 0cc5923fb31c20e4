"""The images that add-ons name outside their pod templates, for an operator or a controller to start later.

Text can look like an image and be none. So no run and no bundle fails for the lack of one of these.
"""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from bootstrap.artifacts.image_mentions import Mention, mentions_in
from bootstrap.artifacts.needs import Image, place_of, workload_images
from bootstrap.artifacts.references import Reference
from bootstrap.artifacts.source import Source
from bootstrap.artifacts.started_images import started_images
from bootstrap.config.spec import Spec
from bootstrap.core.architectures import ARCHITECTURES
from bootstrap.core.findings import Finding, finding
from bootstrap.core.memo import once_each
from bootstrap.knowledge.started_images import CALICO_OPERATOR

# Another host is asked only if a pod template uses it, or the text is called an image or has a digest.
_PUBLIC_REGISTRIES = ("docker.io", "gcr.io", "ghcr.io", "k8s.gcr.io", "public.ecr.aws", "quay.io", "registry.k8s.io")
# Operators whose images are compiled into them, each with one of those.
_BUILT_IN = {CALICO_OPERATOR: "calico/node"}


class Origin(NamedTuple):
    key: str
    place: dict[str, Any]


@dataclass(frozen=True)
class AddonImages:
    named: dict[str, Origin]
    """By full name. Those of `workload_images` are not among them."""
    doubts: list[Finding]

    def for_architectures(self, architectures: Iterable[str]) -> list[Image]:
        return sorted(Image(name, arch) for arch in architectures for name in self.named)

    def missing(self, image: Image, reason: str, fix: str) -> Finding:
        key, place = self.named[image.name]
        return finding("addon-image-missing", f"`{key}` names the image {image}, {reason}", fix, **place)


@once_each
def addon_images(spec: Spec) -> AddonImages:
    required = set(map(Reference.parse, workload_images(spec)))
    mentions = [(mention, place_of(addon)) for addon in spec.objects for mention in mentions_in(addon.data)]
    started = [(mention, place_of(addon)) for mention, addon in started_images(spec)]
    named: dict[str, Origin] = {}
    for mention, place in (*mentions, *started):
        if mention.reference not in required and _is_image(mention, required):
            named.setdefault(str(mention.reference), Origin(mention.key, place))
    known = required | set(map(Reference.parse, named))
    # An Installation may move them to another folder, and give their names a prefix.
    known |= {
        Reference.parse(_BUILT_IN[CALICO_OPERATOR]) for _, place in started if place["object"].kind == "Installation"
    }
    doubts = {mention.text: doubt for mention, place in reversed(mentions) for doubt in _doubts(mention, known, place)}
    return AddonImages(named, [doubts[text] for text in sorted(doubts)])


def addon_images_at_hand(spec: Spec, source: Source) -> frozenset[Image]:
    """Those that the controller can send. Online there are none: a kubelet pulls one when a pod needs it."""
    if source.kind == "online":
        return frozenset()
    images = addon_images(spec).for_architectures(ARCHITECTURES.values())
    return frozenset(image for image in images if source.holds(image))


def _is_image(mention: Mention, required: Collection[Reference]) -> bool:
    if not (mention.complete and (reference := mention.reference)):
        return False
    if mention.called_image or reference.digest:
        return True
    if mention.text.startswith(f"{reference.registry}/"):
        return reference.registry in (*_PUBLIC_REGISTRIES, *(image.registry for image in required))
    return any(_owner(image) == _owner(reference) for image in required)


def _owner(image: Reference) -> tuple[str, str]:
    return image.registry, image.repository.partition("/")[0]


def _doubts(mention: Mention, known: Collection[Reference], place: dict[str, Any]) -> Iterator[Finding]:
    """Naming the image under `extraImages` settles each."""
    text, reference = mention.text, mention.reference

    def has(repository: str) -> bool:
        return any(f"/{image.repository}".endswith(f"/{repository}") for image in known)

    if reference is None:
        reason = None if has(text.rpartition("/")[2].partition(":")[0]) else "has a variable in it"
    elif not mention.complete:
        reason = None if has(reference.repository.removeprefix("library/")) else "has no tag"
    else:
        reason = None if reference in known else "only looks like an image"
    if reason:
        message = f"{text} in `{mention.key}` {reason}, so it is not bundled"
        fix = "if a pod will run it, add its full name to `extraImages`; else waive this under `ignore`"
        yield finding("addon-image-doubtful", message, fix, **place)
    for operator, started in _BUILT_IN.items():
        if reference and reference in known and reference.repository.endswith(operator) and not has(started):
            message = f"{text} starts images that no document names, such as {started}, so they are not bundled"
            fix = "add those that its makers list for this release to `extraImages`"
            yield finding("addon-image-doubtful", message, fix, **place)
