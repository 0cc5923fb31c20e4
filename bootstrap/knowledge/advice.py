"""What an upgrade fixes, leaves open and asks for, from the knowledge base alone."""

from collections.abc import Iterator
from datetime import date
from itertools import pairwise
from typing import Any, NamedTuple
from urllib.parse import quote

from bootstrap.core.findings import Finding
from bootstrap.core.markdown import escaped
from bootstrap.core.text import printable
from bootstrap.core.versions import Version
from bootstrap.knowledge.base import Cve, Knowledge
from bootstrap.knowledge.changes import Hop, hop
from bootstrap.knowledge.notes import Item, regressions
from bootstrap.knowledge.support import newer_than_data, stale_data, support_findings
from bootstrap.knowledge.targets import hops, known_versions

_SORTS = {
    "apis": "APIs",
    "flags": "flags",
    "gates": "feature gates",
    "plugins": "admission plugins",
    "metrics": "metrics",
}


class Section(NamedTuple):
    heading: str
    items: list[Item]


class Advice(NamedTuple):
    current: Version
    target: Version
    data_date: date
    newest_cve_year: str
    hops: tuple[Hop, ...]
    cves: tuple[Cve, ...]
    """Those that affect `current` on Linux, the gravest first."""
    gained: tuple[Cve, ...]
    """Those that affect the target alone: a newer minor's early patch can lack a fix that `current` has."""
    end_of_life: dict[Version, date | None]
    notes: tuple[Finding, ...]

    @property
    def path(self) -> list[Version]:
        return [each.version for each in self.hops]

    @property
    def closed(self) -> list[Cve]:
        return [cve for cve in self.cves if not cve.affects(self.target)]

    @property
    def left_open(self) -> list[Cve]:
        return [cve for cve in self.cves if cve.affects(self.target)]

    def findings(self) -> list[Finding]:
        """End of life, regressions on the path, and the limits of the data. None blocks."""
        return list(self.notes)

    @property
    def title(self) -> str:
        versions = " → ".join(map(str, (self.current, *self.path)))
        return f"Kubernetes {versions}" if self.hops else f"Kubernetes {versions}: no upgrade to make"

    def sections(self) -> Iterator[Section]:
        for each in self.hops:
            items = list(each.actions)
            items += [Item(f"Removed {_SORTS[sort]}: {', '.join(names)}") for sort, names in each.removed.items()]
            yield Section(f"Before {each.version}", items or [Item("The data names nothing to do.")])
        for heading, cves in (
            (f"CVEs that {self.target} closes", self.closed),
            (f"CVEs that stay open in {self.target}", self.left_open),
            (f"CVEs that {self.target} has and {self.current} has not", self.gained),
        ):
            if cves:
                yield Section(heading, [_cve_item(cve) for cve in cves])
        ends = [Item(f"{version.branch}: {end or 'unknown'}") for version, end in self.end_of_life.items()]
        yield Section("End of life", list(dict.fromkeys(ends)))
        limits = "It covers Kubernetes' own components on Linux. No match does not mean no vulnerability."
        yield Section("Data", [Item(f"Of {self.data_date}, with CVEs numbered up to {self.newest_cve_year}. {limits}")])

    def text(self) -> str:
        lines = [self.title]
        for heading, items in self.sections():
            lines += ["", heading, *(f"  - {text}" + (f"\n    {url}" if url else "") for text, url in items)]
        return printable("\n".join(lines))

    def markdown(self) -> str:
        """Without the findings, which every report adds in the same way."""
        lines = [f"# {self.title}"]
        for heading, items in self.sections():
            lines += ["", f"## {heading}", ""]
            lines += [f"- {escaped(text)}" + (f" ([source]({_in_link(url)}))" if url else "") for text, url in items]
        return "\n".join(lines)

    def to_json(self) -> dict[str, Any]:
        return {
            "from": str(self.current),
            "to": str(self.target),
            "knowledgeDate": str(self.data_date),
            "path": [str(version) for version in self.path],
            "cves": [{**cve.to_json(), "closed": not cve.affects(self.target)} for cve in self.cves],
            "cvesGained": [cve.to_json() for cve in self.gained],
            "endOfLife": {str(version.branch): end and str(end) for version, end in self.end_of_life.items()},
            "hops": [
                {
                    "version": str(each.version),
                    "actions": [action._asdict() for action in each.actions],
                    "removed": each.removed,
                }
                for each in self.hops
            ],
        }


def advise(knowledge: Knowledge, current: Version, target: Version, today: date) -> Advice:
    """Each minor on the way is taken at its newest patch."""
    beyond = range(knowledge.newest_minor.minor + 1, target.minor)
    path = hops(current, target, [*known_versions(knowledge), *(Version(1, minor, 0) for minor in beyond)])
    notes = [
        *support_findings(knowledge, target, today),
        *(fault.finding() for version in path or [target] for fault in regressions(knowledge, version)),
        *(finding for version in sorted({current, target}) for finding in newer_than_data(knowledge, version)),
        *stale_data(knowledge, today),
    ]
    return Advice(
        current,
        target,
        knowledge.date,
        max(id.split("-")[1] for id in knowledge.cves),
        tuple(hop(knowledge, before, version) for before, version in pairwise([current, *path])),
        tuple(knowledge.cves_affecting(current)),
        tuple(cve for cve in knowledge.cves_affecting(target) if not cve.affects(current)),
        {version: knowledge.end_of_life(version.branch) for version in (current, target)},
        tuple(notes),
    )


def _cve_item(cve: Cve) -> Item:
    facts = ", ".join((*cve.components, str(cve.score or "no score")))
    fixes = f"Fixed in {', '.join(map(str, cve.fixed_in))}." if cve.fixed_in else "No release fixes it."
    return Item(f"{cve.id} ({facts}): {f'{cve.summary}. ' if cve.summary else ''}{fixes}", cve.url)


def _in_link(url: str) -> str:
    return quote(url, safe=":/?#=&%")
