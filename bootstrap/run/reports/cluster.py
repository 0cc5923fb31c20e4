"""What is read from a cluster's hosts."""

from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from bootstrap.checks.host.certificates import expiries, expiry_findings
from bootstrap.core.findings import Blocked, waive
from bootstrap.core.private import private_file
from bootstrap.core.text import counted
from bootstrap.knowledge.base import Knowledge, load_knowledge
from bootstrap.plan.goals import Apply, Upgrade
from bootstrap.probe.roster import make_roster
from bootstrap.run.controller import Controller
from bootstrap.run.kubeconfig import fetch_kubeconfig
from bootstrap.run.reports import Report
from bootstrap.run.support import support_files, write_support_bundle
from bootstrap.run.targets import why_no_cluster


def knowledge_at_hand(cluster: Controller) -> Knowledge:
    """A bundle may carry newer data, but one that was moved away must not hide the cluster's status."""
    try:
        return cluster.source.knowledge
    except Blocked:
        return load_knowledge()


def certificates(cluster: Controller, ignore: Sequence[str] = ()) -> Report:
    facts = cluster.look()
    roster = make_roster(cluster.spec, facts)
    found = expiries(roster, facts.taken)
    due = waive(expiry_findings(found), [*cluster.spec.cluster.ignore, *ignore])
    return Report(
        f"Read {counted(len(found), 'certificate')}",
        [*facts.failures, *due] if roster.members else why_no_cluster(cluster.spec, facts),
        {"certificates": [each.to_json() for each in found]},
        ("Node", "Expires", "Left", "File"),
        [
            (
                each.node,
                f"{each.expires:%Y-%m-%d}",
                "expired" if each.days_left < 0 else f"{each.days_left} d",
                each.path,
            )
            for each in found
        ],
    )


def save_kubeconfig(cluster: Controller, path: Path) -> Report:
    text = fetch_kubeconfig(cluster.spec, cluster.look(), cluster.connections)
    with private_file(path) as file:
        file.write(text.encode())
    return Report(f"Wrote {path}. Give it to kubectl with --kubeconfig, or in KUBECONFIG.", (), {"file": str(path)})


def support_bundle(cluster: Controller, to: str | None, out: Path | None) -> Report:
    path = out or Path(f"{cluster.spec.cluster.name}-support-{datetime.now(UTC):%Y%m%d-%H%M%S}.tar.gz")
    gaps = write_support_bundle(cluster, Upgrade(to) if to else Apply(), path)
    text = f"Wrote {path}. It names your hosts and holds their logs: look through it before you send it."
    return Report(text, gaps, {"file": str(path)})


def support_contents(cluster: Controller, to: str | None) -> Report:
    files, gaps = support_files(cluster, Upgrade(to) if to else Apply())
    sizes = {name: len(text.encode(errors="replace")) for name, text in sorted(files.items())}
    return Report(
        f"A support bundle would hold {counted(len(files), 'file')}. Nothing was written.",
        gaps,
        {"file": None, "parts": [{"name": name, "size": size} for name, size in sizes.items()]},
        ("       Size", "Name"),
        [(f"{size / 1e3:8.1f} kB", name) for name, size in sizes.items()],
    )
