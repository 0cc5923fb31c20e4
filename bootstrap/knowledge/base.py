"""What Kubewright knows about Kubernetes releases, and the look-ups on it."""

import datetime
from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple

from bootstrap.core.findings import Blocked, blocker
from bootstrap.core.versions import Minor, Version
from bootstrap.knowledge.apis import ApiLifecycle, Apis
from bootstrap.knowledge.cves import Cve
from bootstrap.knowledge.store import SHIPPED, Rows, Table, pack, unpack, updated_file

__all__ = ["ApiLifecycle", "Cve", "ImageTags", "Knowledge", "RemovedMetric", "load_knowledge"]


class ImageTags(NamedTuple):
    etcd: str
    coredns: str
    pause: str


class RemovedMetric(NamedTuple):
    removed: Minor
    replacement: str | None


class Knowledge:
    def __init__(self, tables: Mapping[str, Table]) -> None:
        self.tables = tables

    def rows(self, table: str) -> Rows:
        return self.tables[table].rows

    @property
    def date(self) -> datetime.date:
        """The day of the newest patch release in the schedule that the data was made from."""
        return self.tables["releases"].date

    def packed(self) -> bytes:
        return pack(self.tables)

    def minors(self) -> list[Minor]:
        return sorted(map(Minor.parse, self.rows("releases")))

    @cached_property
    def newest_minor(self) -> Minor:
        return self.minors()[-1]

    def newest_patch(self, minor: Minor) -> Version | None:
        row = self.rows("releases").get(str(minor))
        return Version.parse(row["newest"]) if row else None

    def end_of_life(self, minor: Minor) -> datetime.date | None:
        row = self.rows("releases").get(str(minor))
        return datetime.date.fromisoformat(row["endOfLife"]) if row else None

    def image_tags(self, version: Version) -> ImageTags | None:
        row = self.rows("images").get(str(version))
        return ImageTags(*row) if row else None

    @cached_property
    def _apis(self) -> Apis:
        return Apis(self.rows("apis"))

    def api(self, api_version: str, kind: str) -> ApiLifecycle | None:
        return self._apis.lifecycles.get((api_version, kind))

    def apis(self) -> Mapping[tuple[str, str], ApiLifecycle]:
        return self._apis.lifecycles

    def api_for_resource(self, group: str, version: str, resource: str) -> tuple[str, ApiLifecycle] | None:
        api_version = f"{group}/{version}" if group else version
        kind = self._apis.kinds.get((api_version, resource))
        return (kind, self._apis.lifecycles[api_version, kind]) if kind else None

    def replacement(self, api_version: str, kind: str, target: Minor) -> tuple[str, str] | None:
        return self._apis.replacement((api_version, kind), target)

    def removed_metrics(self, target: Minor) -> Mapping[str, RemovedMetric]:
        metrics = {
            name: RemovedMetric(Minor.parse(row["removed"]), row.get("replacement"))
            for name, row in self.rows("metrics").items()
        }
        return {name: metric for name, metric in metrics.items() if metric.removed <= target}

    @cached_property
    def cves(self) -> Mapping[str, Cve]:
        cves = (Cve.from_row(id, row) for id, row in self.rows("cves").items())
        return {cve.id: cve._replace(fixed_in=tuple(filter(self._can_exist, cve.fixed_in))) for cve in cves}

    def _can_exist(self, fix: Version) -> bool:
        """A record that gives only the last affected patch implies a next one, which a closed branch never gets."""
        newest, end = self.newest_patch(fix.branch), self.end_of_life(fix.branch)
        return not (newest and end and fix > newest and end < self.date)

    def cves_affecting(self, version: Version, component: str | None = None) -> list[Cve]:
        """On Linux, the gravest first."""
        found = [cve for cve in self.cves.values() if cve.affects(version) and (not component or cve.is_in(component))]
        return sorted(found, key=lambda cve: (-(cve.score or 0), cve.id))


def load_knowledge(carried: bytes | None = None) -> Knowledge:
    """Of each table, the newest copy: Kubewright's own, a bundle's, or that of `knowledge update`."""
    copies = [unpack(SHIPPED.read_bytes(), "shipped")]
    if carried is not None:
        copies.append(_checked(carried, "bundle", None, "make the bundle again with this Kubewright"))
    if (path := updated_file()).exists():
        fix = "delete that file, or replace it: kubewright knowledge update"
        copies.append(_checked(path.read_bytes(), "updated", str(path), fix))
    return newest_of(copies)


def newest_of(copies: list[dict[str, Table]]) -> Knowledge:
    """Among tables of one date, the later copy wins."""
    tables: dict[str, Table] = {}
    for copy in copies:
        tables |= {name: table for name, table in copy.items() if name not in tables or table.date >= tables[name].date}
    return Knowledge(tables)


def _checked(content: bytes, origin: str, file: str | None, fix: str) -> dict[str, Table]:
    try:
        return unpack(content, origin)
    except ValueError as error:
        whose = "the bundle's" if file is None else "the updated"
        raise Blocked(
            blocker("knowledge-unreadable", f"{whose} knowledge base cannot be read: {error}", fix, file=file)
        ) from error
