"""Metrics that left upstream's lists for good, and those that only a release note tells of."""

from bootstrap.core.versions import Minor
from bootstrap.knowledge.importers.reading import Copy, curated, minor_of, require_overlap, without_blanks
from bootstrap.knowledge.store import Rows

# The code's list was not regenerated on the branches before this one.
FIRST_CODE_LIST = Minor(1, 35)


def import_metrics(copy: Copy, held: Rows) -> Rows:
    lists = {minor_of(path.name): set(copy.json(path)["metrics"]) for path in copy.files("metrics/website-*.json")}
    for path in copy.files("metrics/documentation-list-*.yaml"):
        if (minor := minor_of(path.name)) >= FIRST_CODE_LIST and minor not in lists:
            lists[minor] = {
                "_".join(metric[part] for part in ("namespace", "subsystem", "name") if part in metric)
                for metric in copy.yaml(path)
            }
            require_overlap(lists.get(minor.plus(-1), set()), lists[minor])
    last_seen = {name: minor for minor in sorted(lists) for name in lists[minor]}
    rows = held | {name: {"removed": str(last.plus(1))} for name, last in last_seen.items() if last.plus(1) in lists}
    for name, correction in curated("metrics").items():
        rows[name] = without_blanks({**rows.get(name, {}), **correction, "source": None})
    return rows
