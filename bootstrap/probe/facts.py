"""All that a probe found. Checks and plans are pure functions of it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime

from bootstrap.core.findings import Finding
from bootstrap.probe.cluster import ClusterFacts
from bootstrap.probe.host import HostFacts
from bootstrap.probe.workloads import Workloads


@dataclass(frozen=True)
class Facts:
    taken: datetime
    hosts: Mapping[str, HostFacts]
    """By address. A host that could not be read is absent, and has a finding in `failures`."""
    failures: tuple[Finding, ...] = ()
    cluster: ClusterFacts | None = None
    cluster_error: str | None = None
    """Why the API could not be read, although some host is a control plane."""
    workloads: Workloads | None = None
    """Read only for a change that drains nodes."""
    reach: Mapping[tuple[str, str, int], str] = field(default_factory=dict)
    """From a host's address, to an IP or name, and a port: open, refused, dropped, unreachable or unresolved."""
