"""What a release asks for before it is installed, and what is known to be wrong with it."""

from typing import NamedTuple

from bootstrap.core.findings import Finding, warning
from bootstrap.core.versions import Minor, Version
from bootstrap.knowledge.base import Knowledge


class Item(NamedTuple):
    text: str
    url: str | None = None


class Regression(NamedTuple):
    version: Version
    summary: str
    fixed_in: Version
    url: str
    newest: Version
    """The patch to recommend: the first that repairs one fault has been known to bring another."""

    def finding(self) -> Finding:
        return warning(
            "known-regression",
            f"in {self.version}, {self.summary}; {self.fixed_in} repairs it ({self.url})",
            f"use {self.newest}, the newest known patch of {self.newest.branch}",
        )


class Requirements(NamedTuple):
    etcd: Minor
    """The minor of etcd that kubeadm installs."""
    etcd_minimum: Version | None
    """The oldest etcd, pinned or external, that kubeadm works with."""
    etcd_before: Version | None
    """What etcd advises every member to run before the hop into this minor."""
    containerd_minimum: Version | None
    """The kubelet cannot use an older one."""
    containerd_tested: tuple[Version, ...]
    """The lowest patch of each branch that containerd recommends. Empty where it has not said."""
    dockershim: bool
    cgroup_v1: bool
    """Whether the kubelet accepts cgroup v1 without `failCgroupV1: false`."""
    kubeadm_apis: tuple[str, ...]
    scheduler_apis: tuple[str, ...]


def requirements(knowledge: Knowledge, minor: Minor) -> Requirements:
    """A minor outside the table gets the nearest row, less what holds for that row's minor alone."""
    rows = knowledge.rows("requirements")
    nearest = min(map(Minor.parse, rows), key=lambda known: abs(known.minor - minor.minor))
    row, own = rows[str(nearest)], rows.get(str(minor), {})
    return Requirements(
        Minor.parse(row["etcd"]),
        Version.search(row.get("etcdMinimum", "")),
        Version.search(own.get("etcdBefore", "")),
        Version.search(row.get("containerdMinimum", "")),
        tuple(map(Version.parse, own.get("containerdTested", ()))),
        "dockershim" in row,
        "cgroupV1" in row,
        tuple(row["kubeadmApis"]),
        tuple(
            api_version
            for (api_version, kind), lifecycle in knowledge.apis().items()
            if kind == "KubeSchedulerConfiguration" and lifecycle.served_at(minor)
        ),
    )


def actions(knowledge: Knowledge, current: Version, target: Version) -> list[Item]:
    """The action-required items of every release after `current`, up to `target`."""
    rows = knowledge.rows("actions")
    return [
        Item(text or f"Read upstream's urgent note on {version}.", url)
        for version in sorted(map(Version.parse, rows))
        if current < version <= target
        for url, text in rows[str(version)]
    ]


def regressions(knowledge: Knowledge, version: Version) -> list[Regression]:
    newest = knowledge.newest_patch(version.branch) or version
    return [
        Regression(version, row["summary"], Version.parse(fixed), row["url"], newest)
        for row in knowledge.rows("regressions").values()
        for first, fixed in row["broken"].items()
        if Version.parse(first) <= version < Version.parse(fixed)
    ]
