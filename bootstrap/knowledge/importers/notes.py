"""What to do before a release, what it asks of its hosts, and what a later patch repairs."""

import re

from bootstrap.core.versions import Minor, Version
from bootstrap.knowledge.importers.reading import OLDEST, Copy, curated, link, without_blanks
from bootstrap.knowledge.store import Rows

_RELEASE = re.compile(r"^# v(\d+\.\d+\.\d+)$(.*?)(?=^# v|\Z)", re.MULTILINE | re.DOTALL)
_URGENT = re.compile(r"^## Urgent Upgrade Notes *$(.*?)(?=^## |\Z)", re.MULTILINE | re.DOTALL)


def import_actions(copy: Copy, held: Rows) -> Rows:
    """A release's links in the project's order, each with its wording, which is empty for a newer note."""
    actions = curated("actions")
    rows = {version: dict(items) for version, items in held.items()}
    for path in copy.files("changelogs/**/CHANGELOG-*.md"):
        for version, notes in _RELEASE.findall(copy.text(path)):
            # No upgrade that Kubewright plans arrives at the oldest minor.
            if Version.parse(version).branch > OLDEST:
                for pull in re.findall(r"\(\[#(\d+)\]", "".join(_URGENT.findall(notes))):
                    if pull not in actions["covered"]:
                        rows.setdefault(version, {}).setdefault(link(pull), "")
    for version, items in actions["do"].items():
        worded = {link(source): text for source, text in items.items()}
        rows[version] = worded | rows.get(version, {}) | worded
    return {version: [list(item) for item in items.items()] for version, items in rows.items()}


def import_regressions(copy: Copy, held: Rows) -> Rows:
    return held | {
        name: {"summary": row["summary"], "broken": row["broken"], "url": link(row["source"])}
        for name, row in curated("regressions").items()
    }


def import_requirements(copy: Copy, held: Rows) -> Rows:
    containerd = copy.json("kubeadm/containerd-support.json")["kubernetes"]
    rows = dict(held)
    for minor, kubeadm in copy.json("kubeadm/kubeadm-versions.json").items():
        row = {
            "etcd": kubeadm["etcd"].rsplit(".", 1)[0],
            "kubeadmApis": kubeadm["configApiVersions"],
            "containerdTested": sorted(each.rstrip("+") for each in containerd.get(minor, {}).get("containerd", ())),
        }
        for field, steps in curated("requirements").items():
            if reached := [step for step in steps if Minor.parse(step) <= Minor.parse(minor)]:
                row[field] = steps[max(reached, key=Minor.parse)]["value"]
        rows[minor] = without_blanks(row)
    return rows
