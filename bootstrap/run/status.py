"""Where a cluster stands: a pure function of the file, the facts and the knowledge base."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import date

from bootstrap.checks.health import component_faults, etcd_members, node_of, stacked_etcd, unlisted_nodes
from bootstrap.checks.host.certificates import expiries, expiry_findings, host_expiries
from bootstrap.config.spec import Spec
from bootstrap.core.findings import Finding, Severity, warning
from bootstrap.core.versions import Version
from bootstrap.knowledge.base import Knowledge
from bootstrap.knowledge.support import newer_than_data, stale_data, support_findings
from bootstrap.knowledge.targets import fixed_target
from bootstrap.probe.cluster import NodeFacts
from bootstrap.probe.facts import Facts
from bootstrap.probe.roster import COMPONENTS, Host, Roster, Standing, make_roster
from bootstrap.run.status_types import EtcdStatus, Exposure, NextUpgrade, NodeStatus, Status, gravest_first

__all__ = ["EtcdStatus", "Exposure", "NextUpgrade", "NodeStatus", "Status", "cluster_status"]


def cluster_status(spec: Spec, facts: Facts, knowledge: Knowledge) -> Status:
    roster = make_roster(spec, facts)
    version = roster.version
    return Status(
        cluster=spec.cluster.name,
        taken=facts.taken,
        version=version,
        nodes=tuple(_nodes(spec, facts, roster, knowledge)),
        etcd=tuple(_etcd(roster)),
        external_etcd=bool(roster.control_planes) and not stacked_etcd(roster),
        certificate_days=min((each.days_left for each in expiries(roster, facts.taken)), default=None),
        end_of_life=version and knowledge.end_of_life(version.branch),
        knowledge_date=knowledge.date,
        next_upgrade=_next_upgrade(roster, knowledge, facts.taken.date()),
        findings=(*facts.failures, *_notes(facts, roster, knowledge)),
    )


def _nodes(spec: Spec, facts: Facts, roster: Roster, knowledge: Knowledge) -> Iterator[NodeStatus]:
    read = {host.address: host for host in roster.hosts}
    for entry in spec.nodes:
        if host := read.get(entry.address):
            yield _from_host(host, facts, knowledge)
        elif node := node_of(entry, facts):
            yield _from_node(node, entry.address, facts, knowledge)
        else:
            role = _role(entry in spec.cluster.control_planes)
            yield NodeStatus(entry.name or entry.address, entry.address, role, "unreachable")
    yield from (_from_node(node, None, facts, knowledge) for node in unlisted_nodes(spec, facts, roster))


def _from_host(host: Host, facts: Facts, knowledge: Knowledge) -> NodeStatus:
    member, runtime = host.standing is Standing.MEMBER, host.runtime
    problems = tuple(component_faults(host, facts).values()) if member else ()
    pods = (host.facts.static_pod(name) for name in COMPONENTS)
    running = {pod.name: pod.version for pod in pods if pod} | {"kubelet": host.kubelet_version}
    if host.facts.api and host.facts.api.version:
        running["kube-apiserver"] = host.facts.api.version
    return NodeStatus(
        name=host.name,
        address=host.address,
        role=_role(host.control_plane),
        standing=host.standing.value,
        ip=host.ip,
        kubelet=host.kubelet_version,
        control_plane=min(host.component_versions, default=None),
        runtime=f"{runtime.name} {runtime.version or ''}".strip() if runtime else None,
        health="absent" if not member else "unhealthy" if problems else "healthy" if host.node else "unknown",
        problems=problems,
        cordon=_cordon(host.node),
        cves=_exposures(running | {"kubectl": host.facts.kubectl}, facts, knowledge) if member else (),
        certificate_days=min((each.days_left for each in host_expiries(host, facts.taken)), default=None),
    )


def _from_node(node: NodeFacts, address: str | None, facts: Facts, knowledge: Knowledge) -> NodeStatus:
    """All that the API tells of a host that was not read."""
    return NodeStatus(
        name=node.name,
        address=address,
        role=_role(node.control_plane),
        standing="unreachable" if address else "unlisted",
        ip=next(iter(node.addresses), None),
        kubelet=node.kubelet,
        runtime=node.runtime.replace("://", " ") or None,
        health="unknown" if node.ready else "unhealthy",
        problems=() if node.ready else ("the Node is not Ready",),
        cordon=_cordon(node),
        cves=_exposures({"kubelet": node.kubelet}, facts, knowledge),
    )


def _role(control_plane: bool) -> str:
    return "control-plane" if control_plane else "worker"


def _cordon(node: NodeFacts | None) -> str | None:
    return None if not (node and node.cordoned) else "kubewright" if node.cordoned_by_us else "operator"


def _exposures(running: dict[str, Version | None], facts: Facts, knowledge: Knowledge) -> tuple[Exposure, ...]:
    proxy = Version.search(((facts.cluster and facts.cluster.proxy_image) or "").partition("@")[0].rpartition(":")[2])
    return gravest_first(
        Exposure(cve.id, component, version, cve.score, cve.fixed_in, cve.summary, cve.url)
        for component, version in (running | {"kube-proxy": proxy}).items()
        if version
        for cve in knowledge.cves_affecting(version, component)
    )


def _etcd(roster: Roster) -> Iterator[EtcdStatus]:
    leaders = {host.facts.etcd.leader for host in roster.control_planes if host.facts.etcd}
    for peer, host in etcd_members(roster):
        own = host.facts.etcd if host else None
        yield EtcdStatus(
            name=peer.name or f"{peer.id:x}",
            peer_url=peer.peer_url,
            leader=peer.id in leaders,
            learner=peer.learner,
            healthy=own.healthy if own else None if peer.name else False,
            version=own.version if own else None,
            size=own.size if own and own.size else None,
            size_in_use=own.size_in_use if own and own.size else None,
            alarms=own.alarms if own else (),
        )


def _next_upgrade(roster: Roster, knowledge: Knowledge, today: date) -> NextUpgrade | None:
    if not (running := roster.newest_version):
        return None
    kubelets = [host.kubelet_version for host in roster.members if host.kubelet_version]
    if min([roster.version or running, *kubelets]) < running:
        return NextUpgrade(running, "finishes the upgrade that was begun")
    patch, following = knowledge.newest_patch(running.branch), knowledge.newest_patch(running.branch.plus(1))
    end = knowledge.end_of_life(running.branch)
    if following and end and end < today:
        return NextUpgrade(following, f"{running.branch} gets no more fixes")
    if patch and patch > running:
        closes = fixed_target(knowledge, running, None) > running
        return NextUpgrade(patch, f"the newest patch of {running.branch}{', which closes CVEs' if closes else ''}")
    return NextUpgrade(following, "the next minor") if following else None


def _notes(facts: Facts, roster: Roster, knowledge: Knowledge) -> Iterator[Finding]:
    """Without the API, nothing is known of the Nodes."""
    if roster.members and not facts.cluster:
        message = f"the cluster's API cannot be read: {facts.cluster_error or 'no host has an API server'}"
        yield warning("status-incomplete", message, "kubewright support-bundle gathers the logs")
    for finding in expiry_findings(expiries(roster, facts.taken)):
        yield replace(finding, severity=Severity.WARNING)
    if roster.version:
        yield from support_findings(knowledge, roster.version, facts.taken.date())
        yield from newer_than_data(knowledge, roster.version)
    yield from stale_data(knowledge, facts.taken.date())
