"""Removed flags and admission plugins. Upstream publishes no reliable list, so these tables are the project's own."""

from bootstrap.knowledge.importers.reading import Copy, curated, link, without_blanks
from bootstrap.knowledge.store import Rows


def import_flags(copy: Copy, held: Rows) -> Rows:
    return held | {
        f"{component} {flag}": without_blanks(
            {
                **{field: entry.get(field) for field in ("removed", "likely", "etcd")},
                "replacement": replacement,
                "kubeadm": flag in entry.get("kubeadm", ()),
                "url": link(entry["source"]),
            }
        )
        for entry in curated("flags")
        for component in entry["components"]
        for flag, replacement in entry["flags"].items()
    }


def import_plugins(copy: Copy, held: Rows) -> Rows:
    return held | {
        name: {"removed": row["removed"], "replacement": row["replacement"], "url": link(row["source"])}
        for name, row in curated("plugins").items()
    }
