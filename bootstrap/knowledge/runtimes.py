"""containerd, runc and the CNI plugins: what a new host gets, and what is known against a release."""

from collections.abc import Iterator
from datetime import date

from bootstrap.core.findings import Finding, finding
from bootstrap.core.text import counted
from bootstrap.core.versions import Minor, Version
from bootstrap.knowledge.base import Knowledge

CHECKED = date(2026, 10, 13)
"""The day of the newest advisory that the table `runtimeCves` has."""

DEFAULTS = {"containerd": Version(2, 3, 7), "runc": Version(1, 5, 2), "cni-plugins": Version(1, 9, 1)}
"""For a host that lacks the program. A newer default replaces nothing, so containerd's is the long-term branch."""

# From each project's RELEASES.md. A branch of runc ends when the third minor after it comes out.
_END_OF_LIFE = {
    "containerd": {
        "1.4": "2022-03-03",
        "1.5": "2023-02-28",
        "1.6": "2025-08-23",
        "1.7": "2026-09-30",
        "2.0": "2027-03-31",
        "2.1": "2026-07-03",
        "2.2": "2026-11-06",
        "2.3": "2028-04-30",
    },
    "runc": {"1.0": "2025-04-30", "1.1": "2025-11-27", "1.2": "2026-06-19", "1.3": "2026-10-31"},
}

# The lowest patch of each branch that containerd's RELEASES.md recommends for a minor of Kubernetes.
_TESTED = {
    "1.20": "1.5.0",
    "1.21": "1.5.0",
    "1.22": "1.5.5",
    "1.23": "1.5.8 1.6.0",
    "1.24": "1.6.4 1.7.0",
    "1.25": "1.6.4 1.7.0",
    "1.26": "1.6.15 1.7.0",
    "1.27": "1.6.15 1.7.0",
    "1.28": "1.6.15 1.7.0",
    "1.29": "1.6.27 1.7.11",
    "1.30": "1.6.28 1.7.13 2.0.0 2.1.0",
    "1.31": "1.6.34 1.7.20 2.0.0 2.1.0",
    "1.32": "1.6.36 1.7.24 2.0.1 2.1.0",
    "1.33": "1.6.36 1.7.24 2.0.4 2.1.0",
    "1.34": "1.6.39 1.7.28 2.0.6 2.1.3",
    "1.35": "1.7.28 2.1.5 2.2.0",
    "1.36": "2.2.0 2.3.0",
}


def tested_containerd(kubernetes: Minor) -> tuple[Version, ...]:
    return tuple(map(Version.parse, _TESTED.get(str(kubernetes), "").split()))


def runtime_end_of_life(name: str, version: Version) -> date | None:
    """A branch older than the table had ended by the table's first date."""
    ends = {Minor.parse(branch): date.fromisoformat(end) for branch, end in _END_OF_LIFE.get(name, {}).items()}
    return ends.get(max(version.branch, min(ends))) if ends else None


def runtime_support(name: str, version: Version, today: date) -> Iterator[Finding]:
    if (end := runtime_end_of_life(name, version)) and end < today:
        yield finding(
            "runtime-end-of-life",
            f"{name} {version.branch} has had no fixes from its makers since {end}",
            f"upgrade {name} to {DEFAULTS[name]}, unless your distribution still maintains its package",
        )


def runtime_findings(knowledge: Knowledge, name: str, version: Version, today: date) -> Iterator[Finding]:
    """By the version number alone, which does not show what a distribution has backported."""
    yield from runtime_support(name, version, today)
    if cves := knowledge.runtime_cves_affecting(name, version):
        yield finding(
            "runtime-cves",
            f"by its version number, {name} {version} has {counted(len(cves), 'known CVE')}; the gravest is "
            f"{cves[0].id}. A distribution's package may have the fixes all the same",
            f"upgrade {name} to {DEFAULTS[name]}, or install your distribution's security updates",
        )
