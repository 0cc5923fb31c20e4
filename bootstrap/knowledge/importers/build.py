"""Runs the importers over a copy of upstream's files.

To rebuild the shipped data: python -m bootstrap.knowledge.importers.build FOLDER
"""

import sys
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from bootstrap.knowledge.importers import apis, cves, flags, gates, metrics, notes, releases
from bootstrap.knowledge.importers.reading import Copy
from bootstrap.knowledge.store import SHIPPED, Rows, Table, pack

IMPORTERS: dict[str, Callable[[Copy, Rows], Rows]] = {
    "releases": releases.import_releases,
    "cves": cves.import_cves,
    "actions": notes.import_actions,
    "gates": gates.import_gates,
    "metrics": metrics.import_metrics,
    "images": releases.import_images,
    "apis": apis.import_apis,
    "kubeadmGates": gates.import_kubeadm_gates,
    "flags": flags.import_flags,
    "plugins": flags.import_plugins,
    "requirements": notes.import_requirements,
    "regressions": notes.import_regressions,
}


def build(copy: Copy, held: Mapping[str, Table], names: Iterable[str] = IMPORTERS) -> dict[str, Table]:
    """Each importer adds to the rows held, so that a file which upstream no longer serves loses nothing."""
    date = releases.schedule_date(copy)
    return {name: Table(date, "updated", IMPORTERS[name](copy, held[name].rows if held else {})) for name in names}


if __name__ == "__main__":
    SHIPPED.write_bytes(pack(build(Copy(Path(sys.argv[1])), {})))
