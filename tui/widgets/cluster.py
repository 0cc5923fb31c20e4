"""The dashboard's tables."""

from dataclasses import replace
from datetime import UTC, datetime

from textual.content import Content

from bootstrap.jobs.status_types import EtcdStatus, NodeStatus, Status
from bootstrap.model.exposure import Exposure
from tui.text import BAD, GOOD, MUTED, WARN, duration, labelled, line, lines, plain
from tui.widgets.browser import Browser
from tui.widgets.table import Column
from tui.widgets.tiles import days_left

_HEALTH = {"healthy": ("✓", GOOD), "unhealthy": ("✗", BAD), "unknown": ("?", WARN), "absent": ("·", MUTED)}


def age(then: datetime) -> str:
    return duration(max(0, (datetime.now(UTC) - then).total_seconds()))


class Nodes(Browser[NodeStatus]):
    """A host that stops answering keeps what was last known of it, and says how old that is."""

    def __init__(self) -> None:
        super().__init__(
            "Nodes",
            self._described,
            Column("Node", lambda node: plain(node.name, "bold"), most=20),
            Column("Role", lambda node: node.role),
            Column("Address", lambda node: node.ip or "", room=100),
            Column("API", lambda node: str(node.control_plane or ""), room=90),
            Column("Kubelet", lambda node: str(node.kubelet or "")),
            Column("Runtime", lambda node: node.runtime or "", most=18),
            Column("Certificates", lambda node: days_left(node.certificate_days) if node.kubelet else "", room=115),
            Column("Health", self._health, 0),
            empty="Waiting for the hosts…",
        )
        self._last_seen: dict[str | None, tuple[datetime, NodeStatus]] = {}
        self._why_unreachable: dict[str | None, str] = {}

    def show(self, status: Status) -> None:
        self._last_seen |= {
            node.address: (status.taken, node) for node in status.nodes if node.standing != "unreachable"
        }
        self.border_subtitle = plain(" · ".join(status.safeguards), MUTED)
        self._why_unreachable = {finding.host: finding.message for finding in reversed(status.findings) if finding.host}
        self.table.show([self._remembered(node) for node in status.nodes])

    def _remembered(self, node: NodeStatus) -> NodeStatus:
        if node.standing == "unreachable" and node.address in self._last_seen:
            return replace(self._last_seen[node.address][1], standing=node.standing, problems=node.problems)
        return node

    def _health(self, node: NodeStatus) -> Content:
        if node.standing == "unreachable":
            last_seen = self._last_seen.get(node.address)
            return plain(f"✗ silent, {age(last_seen[0])} old" if last_seen else "✗ unreachable", BAD)
        sign, style = _HEALTH[node.health]
        word = {"bare": "not joined", "member": node.health, "unlisted": "not in the file"}.get(
            node.standing, node.standing
        )
        return line(plain(f"{sign} {word}", style), plain(", cordoned" if node.cordon else "", WARN))

    def _described(self, node: NodeStatus) -> Content:
        known = {"address": node.ip, "virtual IP": node.virtual_ip, "pool": node.pool}
        known |= {"control plane": str(node.control_plane or ""), "cordoned by": node.cordon}
        facts = [labelled(name, value) for name, value in known.items() if value]
        causes = [self._why_unreachable.get(node.address, "")] if node.standing == "unreachable" else []
        heading = Content("   ").join([plain(node.name, "bold"), *facts])
        return lines([heading, *(plain(f"✗ {problem}", BAD) for problem in (*causes, *node.problems) if problem)])


def cve_browser() -> Browser[Exposure]:
    def described(cve: Exposure) -> Content:
        fixes = ", ".join(map(str, cve.fixed_in)) or "no release yet"
        return lines([cve.summary or cve.id, labelled("Fixed in", fixes), plain(cve.url, MUTED)])

    return Browser(
        "CVEs",
        described,
        Column("CVE", lambda cve: plain(cve.id, "bold")),
        Column("Score", lambda cve: str(cve.score or "-")),
        Column("In", lambda cve: cve.component, most=16),
        Column("Summary", lambda cve: cve.summary, 0),
    )


def etcd_browser() -> Browser[EtcdStatus]:
    def health(member: EtcdStatus) -> Content:
        word = "unhealthy" if member.alarms else {True: "healthy", False: "unhealthy", None: "unknown"}[member.healthy]
        return plain(f"{_HEALTH[word][0]} {', '.join(member.alarms) or word}", _HEALTH[word][1])

    return Browser(
        "etcd",
        lambda member: Content(),
        Column("Member", lambda member: plain(member.name, "bold"), most=20),
        Column("Role", lambda member: "leader" if member.leader else "learner" if member.learner else "follower"),
        Column("Version", lambda member: str(member.version or "")),
        Column("Size", lambda member: f"{member.size / 2**20:.0f} MiB" if member.size else ""),
        Column("Health", health, 0),
    )
