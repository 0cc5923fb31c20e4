"""The way from the stored configuration to the file's, and where each host stands on it.

A setting that the file has changed and a host lacks is pending there. One that a host has from neither is a hand edit.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from bootstrap.checks.change import Change
from bootstrap.checks.settings import wanted
from bootstrap.checks.settings.parts import Part, parts
from bootstrap.checks.settings.written import SECTIONS
from bootstrap.config.settings import CLUSTER, KINDS, SOMETIMES_WRITTEN, Key, differing
from bootstrap.core.versions import Version
from bootstrap.probe.roster import Host


@dataclass(frozen=True)
class Difference:
    version: Version
    """The release that runs while it is rolled out."""
    before: wanted.Configuration
    after: wanted.Configuration
    parts: tuple[Part, ...]
    new_images: Mapping[Part, str] = field(default_factory=dict)
    """The manifests that move to another image, because the file names another registry or tag."""

    @cached_property
    def changed(self) -> dict[str, list[Key]]:
        """By kind."""
        return {kind: differing(self.before[kind], self.after[kind]) for kind in KINDS}

    def parts_of(self, host: Host) -> list[Part]:
        return self._by_host.get(host, [])

    def pending(self, part: Part) -> list[Key]:
        """Also what an unfinished run changed there, if the file has since gone back on it."""
        after = self.after[part.kind]
        keys = {*self.changed[part.kind], *filter(part.is_noted, (*part.found, *after))}
        return sorted(key for key in keys if part.follows(key) and not part.holds(key, after.get(key)))

    def is_rewritten(self, part: Part) -> bool:
        return bool(self.pending(part)) or part in self.new_images

    def edited(self, part: Part) -> list[Key]:
        return [key for key in self._strays(part) if not part.holds(key, None)]

    def absent(self, part: Part) -> list[Key]:
        """What both the cluster and the file have, and this host has not."""
        return [key for key in self._strays(part) if part.holds(key, None) and key not in SOMETIMES_WRITTEN]

    def _strays(self, part: Part) -> Iterator[Key]:
        before, after = self.before[part.kind], self.after[part.kind]
        for key in dict.fromkeys((*part.found, *after)):
            explained = part.holds(key, before.get(key)) or part.holds(key, after.get(key)) or part.is_noted(key)
            if part.follows(key) and not explained:
                yield key

    @cached_property
    def _by_host(self) -> dict[Host, list[Part]]:
        found: dict[Host, list[Part]] = {}
        for part in self.parts:
            found.setdefault(part.host, []).append(part)
        return found


def difference(change: Change) -> Difference | None:
    """What can be done on the release that runs now. None where the cluster has stored nothing, or cannot be read."""
    if not change.stored:
        return None
    before = wanted.stored(change)
    found = tuple(part for host in change.roster.members for part in parts(change.spec, host, before[CLUSTER]))
    now = Difference(change.version, before, wanted.before_upgrade(change, before, found), found)
    # An upgrade changes the images anyway, and those of the running release may not be at hand.
    moved = not change.hops and any(map(names_an_image, now.changed[CLUSTER]))
    return replace(now, new_images=dict(_new_images(change, now))) if moved else now


def names_an_image(key: Key) -> bool:
    return key[-1] in ("imageRepository", "imageTag")


def _new_images(change: Change, now: Difference) -> Iterator[tuple[Part, str]]:
    images = change.images(change.version)
    names = dict(
        zip(SECTIONS, (images.etcd, images.apiserver, images.controller_manager, images.scheduler), strict=True)
    )
    for part in now.parts:
        pod, image = part.host.facts.static_pod(part.name), names.get(part.name)
        keys = (
            key for key in now.changed[CLUSTER] if names_an_image(key) and key[:-1] in ((), SECTIONS.get(part.name))
        )
        if pod and image and pod.image != image and any(keys):
            yield part, image


def after_hop(change: Change, first: Difference, version: Version) -> Difference:
    """What more can be done once `first` is done, and the hop to `version`."""

    def done(part: Part) -> Part:
        stays = {key: value for key, value in part.found.items() if key in part.own or not part.follows(key)}
        settings = {key: value for key, value in first.after[part.kind].items() if part.follows(key)}
        return replace(part, found=stays | settings, own=stays.keys() - settings.keys())

    # An upgrade moves the old default registry on by itself.
    cluster = {key: value for key, value in first.after[CLUSTER].items() if value != "k8s.gcr.io"}
    before = {**first.after, CLUSTER: cluster}
    then = replace(change, version=version, hops=tuple(hop for hop in change.hops if hop > version))
    found = tuple(map(done, first.parts))
    return Difference(version, before, wanted.before_upgrade(then, before, found), found)
