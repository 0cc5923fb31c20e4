"""The versions that an operator can choose from, for an install or an upgrade."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from pathlib import Path
from typing import NamedTuple

from bootstrap.artifacts.source import Source, open_source
from bootstrap.checks.topics.skew import OLDEST_INSTALL
from bootstrap.config.spec import Spec
from bootstrap.core.findings import Blocked
from bootstrap.core.versions import Version
from bootstrap.knowledge.base import Knowledge
from bootstrap.knowledge.targets import fixed_target
from bootstrap.probe.roster import make_roster
from bootstrap.run.controller import Controller
from bootstrap.run.targets import why_no_cluster


class Offer(NamedTuple):
    version: Version
    end_of_life: date | None
    open_cves: int
    label: str = ""


class Shelf(NamedTuple):
    offers: list[Offer]
    """Newest first."""
    why: str
    offline: bool = False
    """They are the cache's, so the plan must be made offline."""


def bundles_in(folder: Path) -> list[str]:
    """Files named as `bundle create` and the config template name them, newest first."""
    found = [path for pattern in ("k8s-*.tar", "bundle*.tar") for path in folder.glob(pattern) if path.is_file()]
    return [path.name for path in sorted(found, key=lambda path: -path.stat().st_mtime)]


def install_offers(spec: Spec, offline: bool) -> Shelf:
    """From the spec's bundle; else from upstream, if it answers; else from the cache. Raises Blocked."""
    source = open_source(spec, bundle=None, offline=offline, progress=lambda _: None)
    if source.kind != "online":
        return Shelf(_installable(source), f"These are in {source.description}. Nothing is downloaded.", offline)
    try:
        source.published("stable")
    except Blocked as failure:
        if cached := _installable(open_source(spec, bundle=None, offline=True, progress=lambda _: None)):
            return Shelf(cached, f"Only the cache is at hand: {failure}.", offline=True)
        advice = "Name a bundle, or add mirrors in the review."
        return Shelf(_installable(source), f"None of these is at hand: {failure}. {advice}")
    return Shelf(_installable(source), f"Downloaded from {source.description} as the run needs them.")


def upgrade_offers(controller: Controller, running: Version | None) -> Shelf:
    """The hosts are asked if `running` is not known. Raises Blocked."""
    if not running:
        facts = controller.look()
        if not (running := make_roster(controller.spec, facts).version):
            raise Blocked(*why_no_cluster(controller.spec, facts))
    source = controller.source
    offers = [_offer(source.knowledge, version, label) for label, version in _targets(running, source)]
    where = "known to the data" if source.kind == "online" else f"in {source.description}"
    return Shelf(offers, f"Releases {where}." if offers else f"No newer release is {where}.")


def _targets(running: Version, source: Source) -> Iterator[tuple[str, Version]]:
    newest = {version.branch: version for version in source.versions() if version > running}
    for label, minor in (("next patch", running.branch), ("next minor", running.branch.plus(1))):
        if minor in newest:
            yield label, newest[minor]
    with suppress(Blocked):
        fixed = fixed_target(source.knowledge, running, None if source.kind == "online" else source.versions())
        if fixed > running:
            yield "fixed", fixed
    if newest and max(newest) > running.branch.plus(1):
        yield "newest", newest[max(newest)]


def _installable(source: Source) -> list[Offer]:
    return [_offer(source.knowledge, each) for each in reversed(source.versions()) if each.branch >= OLDEST_INSTALL]


def _offer(knowledge: Knowledge, version: Version, label: str = "") -> Offer:
    return Offer(version, knowledge.end_of_life(version.branch), len(knowledge.cves_affecting(version)), label)
