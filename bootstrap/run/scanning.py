"""A scan, with the words for what it covered."""

from pathlib import Path
from typing import NamedTuple

from bootstrap.core.findings import Finding, waive
from bootstrap.core.text import counted
from bootstrap.core.versions import Minor, Version
from bootstrap.knowledge.base import Knowledge
from bootstrap.knowledge.support import newer_than_data
from bootstrap.run.controller import Controller
from bootstrap.scan import scan_cluster, scan_paths
from bootstrap.scan.objects import Tally


class Scan(NamedTuple):
    subject: str
    findings: list[Finding]


def scan_files(path: Path, target: Minor, knowledge: Knowledge) -> Scan:
    tally = Tally()
    # Here `-` is a file's name: standard input is the keyboard.
    found = scan_paths([path.absolute() if path == Path("-") else path], target, knowledge, tally)
    findings = [*found, *newer_than_data(knowledge, Version(*target, 0))]
    return Scan(f"{counted(tally.objects, 'object')} of {counted(tally.files, 'file')}", findings)


def scan_running(controller: Controller, target: Minor, knowledge: Knowledge) -> Scan:
    """Raises Blocked."""
    spec = controller.spec
    found = scan_cluster(controller.api(), target, knowledge, spec.addons)
    return Scan("the cluster", waive([*found, *newer_than_data(knowledge, Version(*target, 0))], spec.cluster.ignore))
