"""A plan as Markdown. An upgrade's is a whole change request."""

import shlex
from collections.abc import Iterable, Iterator, Sequence
from math import ceil

from bootstrap.core.markdown import escaped, fenced, table
from bootstrap.core.text import counted
from bootstrap.core.versions import Version
from bootstrap.model.exposure import Exposure
from bootstrap.model.upgrade_summary import UpgradeSummary
from bootstrap.plan.markdown import plan_markdown
from bootstrap.plan.steps import Plan
from bootstrap.run.estimate import Estimate, estimate


def change_request(plan: Plan) -> str:
    """The findings follow it, from `findings_markdown`."""
    if not (summary := plan.upgrade):
        return plan_markdown(plan)
    times = estimate(plan, summary.cluster)
    sections = (
        *_versions(summary),
        *_cves(summary),
        *_drains(plan, summary, times),
        *_time(plan, times),
        *_way_back(plan, summary),
    )
    return plan_markdown(plan, sections)


def _versions(summary: UpgradeSummary) -> Iterator[str]:
    def listed(versions: Iterable[Version]) -> str:
        return ", ".join(map(str, versions))

    before, after = summary.before.versions, summary.after.versions
    yield "## Versions"
    rows = [(name, listed(before.get(name, ())) or "unknown", listed(after[name])) for name in after]
    rows += [(name, str(old or "unknown"), str(new)) for name, old, new in summary.runtimes]
    yield table(("Component", "Now", "Afterwards"), rows)
    if summary.waiting:
        yield f"These workers keep their kubelets until a later run: {escaped(', '.join(summary.waiting))}."


def _cves(summary: UpgradeSummary) -> Iterator[str]:
    def listed(cves: Sequence[Exposure]) -> str:
        rows = [(cve.id, str(cve.score or "-"), f"{cve.component} {cve.version}", cve.summary) for cve in cves]
        return table(("CVE", "Score", "In", "Summary"), rows)

    yield "## CVEs"
    if closed := summary.closed:
        yield from (f"The upgrade closes {counted(len(closed), 'CVE')}:", listed(closed))
    else:
        yield "The upgrade closes no known CVE."
    if summary.after.cves:
        yield from ("Open afterwards:", listed(summary.after.cves))
    yield f"This is by the data of {summary.knowledge_date}, for Kubernetes' own components."


def _drains(plan: Plan, summary: UpgradeSummary, times: Estimate) -> Iterator[str]:
    rows, elapsed, timed = [], 0.0, True
    for number, step in enumerate(plan.steps, 1):
        if drained := [summary.names[host] for host, given in step.variables.items() if "drain" in given]:
            begins = f"about {_duration(elapsed)}" if timed else "unknown"
            rows.append((str(number), ", ".join(drained), step.title, begins))
        elapsed += times.seconds.get(step.id, 0)
        timed &= step.id in times.seconds
    yield "## Drains"
    if not rows:
        yield "No node is drained."
        return
    yield "The nodes of a row are out together, and are healthy again before the next row begins."
    columns = 4 if times.runs else 3
    yield table(("Step", "Nodes", "Why", "Begins after")[:columns], [row[:columns] for row in rows])


def _time(plan: Plan, times: Estimate) -> Iterator[str]:
    yield "## Time"
    if not times.seconds:
        yield "There is no estimate: this machine has a record of no earlier run that upgraded this cluster."
        return
    total = sum(max(times.seconds.get(step.id, 0) for step in together) for together in plan.rounds)
    untimed = [str(number) for number, step in enumerate(plan.steps, 1) if step.id not in times.seconds]
    yield (
        f"{'More than' if untimed else 'About'} {_duration(total)}, by the median time of each kind of step in "
        f"{counted(len(times.runs), 'earlier upgrade')} of this cluster, the last on {times.runs[0].started:%Y-%m-%d}. "
        "Drains take longer where the pods are more, or slower to stop."
    )
    if untimed:
        yield f"No earlier run finished a step like these, so they are not counted: {', '.join(untimed)}."


def _way_back(plan: Plan, summary: UpgradeSummary) -> Iterator[str]:
    yield "## The way back"
    # Hooks and reboots put the drain and the uncordon in different steps.
    cut = any("drain" in given and "wait_node" not in given for step in plan.steps for given in step.variables.values())
    yield (
        "The first failure stops the run. A kubelet that does not come back is replaced by the old one, and its node "
        f"{'stays cordoned' if cut else 'is uncordoned'}. Once the cause is fixed, the same command does what is left."
    )
    backups = [(number, step.backup.description) for number, step in enumerate(plan.steps, 1) if step.backup]
    if summary.external_etcd:
        yield (
            "**etcd is external, so Kubewright has no way back to the old version.** "
            "Take a snapshot with etcd's own tools before the run."
        )
        return
    if backups:
        yield "kubeadm cannot downgrade, so going back means restoring a backup. The run prints the path of each:"
        rows = [
            (str(number), described["kubernetesVersion"] + ", half upgraded" * bool(described["ahead"]))
            for number, described in backups
        ]
        yield table(("Backup of step", "Goes back to"), rows)
    else:
        yield "This run takes no backup, as no control plane changes. Going back needs one from before the upgrade."
    yield fenced(
        shlex.join(["kubewright", "restore", "BACKUP", *["--identity=KEY"] * summary.encrypted, *summary.files])
    )
    if summary.encrypted:
        yield "The backups are encrypted: have the private key of one of `backup.recipients` at hand."
    yield (
        "A restore stops every control plane and kubelet, and **all that was written to the cluster since the backup "
        "is lost**. It does not touch the data in volumes." + " The new runtime stays." * bool(summary.runtimes)
    )
    if len(backups) > 1:
        yield "The hosts keep only the release before the current one. To go further back offline, add `--bundle`."


def _duration(seconds: float) -> str:
    hours, minutes = divmod(max(1, ceil(seconds / 60)), 60)
    return f"{hours} h {minutes} min" if hours else f"{minutes} min"
