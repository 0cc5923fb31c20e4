"""A cluster's status, on a terminal and as Markdown."""

from collections.abc import Iterator
from operator import attrgetter

from rich.console import Group
from rich.filesize import decimal
from rich.text import Text

from bootstrap.cli.tables import Cell, Grid
from bootstrap.core.markdown import escaped
from bootstrap.core.text import printable
from bootstrap.jobs.status_types import EtcdStatus, NodeStatus, Status
from bootstrap.model.host.certificates import SOON_DAYS

STYLES = {"healthy": "green", "unhealthy": "bold red", "unreachable": "bold red", "foreign": "bold red"}


def status_text(status: Status) -> Group:
    parts = (block.text() if isinstance(block, Grid) else Text(printable("\n".join(block))) for block in _parts(status))
    return Group(Text(_title(status), "bold"), *(shown for part in parts for shown in (Text(), part)), Text())


def status_markdown(status: Status) -> str:
    parts = (
        block.markdown() if isinstance(block, Grid) else "\n".join(f"- {escaped(line)}" for line in block)
        for block in _parts(status)
    )
    return "\n\n".join([f"# {_title(status)}", *parts])


def _title(status: Status) -> str:
    return f"{status.cluster}: {f'Kubernetes {status.version}' if status.version else 'no control plane found'}"


def _parts(status: Status) -> Iterator[Grid | list[str]]:
    headings = ["Node", "Role", "State", "Kubelet", "Control plane", "Runtime", "CVEs", "Certs"]
    yield Grid(headings, [_node_row(node) for node in status.nodes])
    if problems := [f"{node.name}: {problem}" for node in status.nodes for problem in node.problems]:
        yield problems
    if status.etcd:
        headings = ["External etcd" if status.external_etcd else "etcd", "Role", "State", "Version", "Size", "In use"]
        yield Grid(headings, [_etcd_row(member) for member in status.etcd])
    if status.cves:
        yield Grid(("CVE", "Score", "In", "Fixed in", "Nodes"), list(_cve_rows(status)))
    yield [*status.safeguards, *_outlook(status)]


def _node_row(node: NodeStatus) -> list[Cell]:
    state = node.health if node.standing == "member" else node.standing
    cordon = {"kubewright": ", cordoned by Kubewright", "operator": ", cordoned"}.get(node.cordon or "", "")
    return [
        (node.name, "bold"),
        node.role,
        (state + cordon, STYLES.get(state, "yellow")),
        *(str(value or "-") for value in (node.kubelet, node.control_plane, node.runtime)),
        (str(len(node.cves)), "yellow" if node.cves else "") if node.kubelet and node.health != "absent" else "-",
        _days(node.certificate_days),
    ]


def _days(days: int | None) -> Cell:
    if days is None:
        return "-"
    return ("expired", "bold red") if days < 0 else (f"{days} d", "yellow" if days < SOON_DAYS else "")


def _etcd_row(member: EtcdStatus) -> list[Cell]:
    state = "unhealthy" if member.alarms else {True: "healthy", False: "unhealthy", None: "unknown"}[member.healthy]
    return [
        (member.name, "bold"),
        "leader" if member.leader else "learner" if member.learner else "follower",
        (", ".join([state, *member.alarms]), STYLES.get(state, "yellow")),
        str(member.version or "-"),
        *(decimal(size) if size else "-" for size in (member.size, member.size_in_use)),
    ]


def _cve_rows(status: Status) -> Iterator[list[Cell]]:
    for cve in status.cves:
        names = [node.name for node in status.nodes if any(exposure.id == cve.id for exposure in node.cves)]
        fix = next((fix for fix in cve.fixed_in if fix > cve.version), "no release")
        where = "all" if len(names) == len(status.nodes) else ", ".join(names)
        yield [cve.id, str(cve.score or "-"), cve.component, str(fix), where]


def _outlook(status: Status) -> Iterator[str]:
    for title, settings in (("Changed by hand", attrgetter("drift")), ("Not yet applied", attrgetter("pending"))):
        if names := [node.name for node in status.nodes if settings(node)]:
            yield f"{title}: settings on {', '.join(names)}; kubewright apply --dry-run shows them"
    if backup := status.backup:
        yield f"Newest backup: {backup.age} old, {backup.file}"
    elif status.version:
        yield "Newest backup: none on this machine"
    if status.version and status.end_of_life:
        yield f"End of life of {status.version.branch}: {status.end_of_life}"
    if upgrade := status.next_upgrade:
        yield f"Next: kubewright upgrade --to {upgrade.version} ({upgrade.reason})"
    yield f"Data of {status.knowledge_date}. No match does not mean no vulnerability."
