"""What one hop of an upgrade asks for and takes away."""

from collections.abc import Iterator
from typing import NamedTuple

from bootstrap.core.versions import Minor, Version
from bootstrap.knowledge.base import Knowledge
from bootstrap.knowledge.notes import Item, Requirements, actions, requirements


class Hop(NamedTuple):
    version: Version
    actions: tuple[Item, ...]
    removed: dict[str, list[str]]
    """Names by sort: `apis`, `flags`, `gates`, `plugins` and `metrics`. A sort with none is left out."""


def hop(knowledge: Knowledge, before: Version, version: Version) -> Hop:
    noted = actions(knowledge, before, version)
    if before.branch == version.branch:
        return Hop(version, tuple(noted), {})
    needs = _needs(requirements(knowledge, before.branch), requirements(knowledge, version.branch))
    removed = {sort: names for sort, names in _removed(knowledge, version.branch).items() if names}
    return Hop(version, (*map(Item, needs), *noted), removed)


def _needs(old: Requirements, new: Requirements) -> Iterator[str]:
    if new.etcd != old.etcd:
        first = f"Bring every member to {new.etcd_before} or later, and take" if new.etcd_before else "Take"
        yield f"etcd moves to {new.etcd}. {first} a snapshot first."
    if new.etcd_minimum != old.etcd_minimum:
        yield f"A pinned or external etcd must be {new.etcd_minimum} or later."
    if new.containerd_minimum != old.containerd_minimum:
        yield f"containerd must be {new.containerd_minimum} or later."
    if new.containerd_tested and new.containerd_tested != old.containerd_tested:
        yield f"The tested releases of containerd are {', '.join(f'{each}+' for each in new.containerd_tested)}."
    for name, was, now in (
        ("kubeadm", old.kubeadm_apis, new.kubeadm_apis),
        ("Scheduler", old.scheduler_apis, new.scheduler_apis),
    ):
        for ended in sorted(set(was) - set(now)):
            kept = " or ".join(each.rpartition("/")[2] for each in now)
            yield f"{name} config {ended.rpartition('/')[2]} ends. Convert yours to {kept}."


def _removed(knowledge: Knowledge, minor: Minor) -> dict[str, list[str]]:
    def gone(table: str) -> list[str]:
        return [name for name, row in knowledge.rows(table).items() if row.get("removed") == str(minor)]

    return {
        "apis": _grouped([api.split() for api in gone("apis")]),
        "flags": _grouped([flag.replace(" ", " --").split() for flag in gone("flags")]),
        "gates": [*gone("gates"), *(f"{gate} (kubeadm)" for gate in gone("kubeadmGates"))],
        "plugins": gone("plugins"),
        "metrics": gone("metrics"),
    }


def _grouped(pairs: list[list[str]]) -> list[str]:
    groups: dict[str, list[str]] = {}
    for owner, name in pairs:
        groups.setdefault(owner, []).append(name)
    return [f"{owner} ({', '.join(names)})" for owner, names in groups.items()]
