"""`status`: where a cluster stands, from the file, the facts and the knowledge base."""

import shlex
from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import date, datetime, timedelta
from typing import Any

from bootstrap.checks.topics.certificates import expiry_findings
from bootstrap.config.spec import Spec
from bootstrap.core.documents import mapping_in
from bootstrap.core.findings import Blocked, Finding, Severity, finding
from bootstrap.jobs.controller import Controller
from bootstrap.jobs.status_types import BACKUP_OLD_DAYS, BackupStatus, EtcdStatus, NextUpgrade, NodeStatus, Status
from bootstrap.knowledge.base import Knowledge, load_knowledge
from bootstrap.knowledge.runtimes import runtime_findings
from bootstrap.knowledge.support import newer_than_data, stale_data, support_findings
from bootstrap.knowledge.targets import fixed_target
from bootstrap.model.change import Change, Supplies
from bootstrap.model.exposure import exposures, running_versions
from bootstrap.model.health import component_faults, etcd_members, node_of, stacked_etcd, unlisted_nodes
from bootstrap.model.host.certificates import expiries, host_expiries
from bootstrap.model.roster import Host, Roster, Standing, make_roster
from bootstrap.model.settings.difference import Difference, settings_difference
from bootstrap.model.settings.diffs import named
from bootstrap.model.settings.host_files import CERTIFICATES
from bootstrap.model.virtual_ip import address_among, address_on
from bootstrap.probe.cluster import NodeFacts
from bootstrap.probe.facts import Facts
from bootstrap.probe.host import CA
from bootstrap.run.backup_folder import newest_backup
from playbooks.module_utils.kw_scheduled_backup import RECORD, UNIT


def read_status(cluster: Controller) -> Status:
    return cluster_status(cluster.spec, cluster.look(), available_knowledge(cluster))


def available_knowledge(cluster: Controller) -> Knowledge:
    """A bundle may carry newer data, but one that was moved away must not hide the cluster's status."""
    try:
        return cluster.source.knowledge
    except Blocked:
        return load_knowledge()


def cluster_status(spec: Spec, facts: Facts, knowledge: Knowledge) -> Status:
    roster = make_roster(spec, facts)
    version, backup = roster.version, _backup(spec, facts, roster)
    return Status(
        cluster=spec.cluster.name,
        taken=facts.taken,
        version=version,
        nodes=tuple(_nodes(spec, facts, roster, knowledge)),
        etcd=tuple(_etcd(roster)),
        external_etcd=bool(roster.control_planes) and not stacked_etcd(roster),
        certificate_days=min((expiry.days_left for expiry in expiries(roster, facts.taken)), default=None),
        end_of_life=version and knowledge.end_of_life(version.branch),
        knowledge_date=knowledge.date,
        next_upgrade=_next_upgrade(roster, knowledge, facts.taken.date()),
        backup=backup,
        findings=(*facts.failures, *_notes(facts, roster, knowledge), *_backup_is_recent(spec, facts, roster, backup)),
        virtual_ip=address_among(roster.control_planes),
        hardening=spec.cluster.hardening,
        encryption_keys=tuple(
            dict.fromkeys(key for host in roster.control_planes for key in host.facts.encryption_keys)
        ),
    )


def _nodes(spec: Spec, facts: Facts, roster: Roster, knowledge: Knowledge) -> Iterator[NodeStatus]:
    read = {host.address: host for host in roster.hosts}
    settings = _settings(spec, facts, roster, knowledge)
    for entry in spec.nodes:
        if host := read.get(entry.address):
            yield _with_drift(_from_host(host, facts, knowledge), host, settings)
        elif node := node_of(entry, facts):
            yield _from_node(node, entry.address, facts, knowledge)
        else:
            role = _role(entry in spec.cluster.control_planes)
            yield NodeStatus(entry.name or entry.address, entry.address, role, "unreachable")
    yield from (_from_node(node, None, facts, knowledge) for node in unlisted_nodes(spec, facts, roster))


def _from_host(host: Host, facts: Facts, knowledge: Knowledge) -> NodeStatus:
    member, runtime = host.standing is Standing.MEMBER, host.runtime
    problems = tuple(component_faults(host, facts).values()) if member else ()
    first = next(iter(host_expiries(host, facts.taken)), None)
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
        cves=exposures(running_versions(host), facts, knowledge) if member else (),
        certificate_days=first.days_left if first else None,
        certificate_expires=first.expires if first else None,
        pool=host.entry.pool,
        virtual_ip=address if (address := address_on(host)) in host.facts.local_ips else None,
    )


def _settings(spec: Spec, facts: Facts, roster: Roster, knowledge: Knowledge) -> Difference | None:
    if not (version := roster.newest_version):
        return None
    try:
        return settings_difference(Change(spec, facts, roster, knowledge, Supplies(False, {}), version))
    except Blocked:
        # The file has a setting that the running release cannot take, which a plan reports.
        return None


def _with_drift(node: NodeStatus, host: Host, settings: Difference | None) -> NodeStatus:
    if not (settings and (parts := settings.parts_of(host))):
        return node
    drift = (
        f"{part.path}: {named(key)}"
        for part in parts
        # A renewed certificate keeps its names.
        for key in (*(() if part.name in CERTIFICATES else settings.edited(part)), *settings.absent(part))
    )
    pending = (f"{part.path}: {named(key)}" for part in parts for key in settings.pending(part))
    return replace(node, drift=tuple(drift), pending=tuple(pending))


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
        cves=exposures({"kubelet": node.kubelet}, facts, knowledge),
    )


def _role(control_plane: bool) -> str:
    return "control-plane" if control_plane else "worker"


def _cordon(node: NodeFacts | None) -> str | None:
    return None if not (node and node.cordoned) else "kubewright" if node.cordoned_by_us else "operator"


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


def _backup(spec: Spec, facts: Facts, roster: Roster) -> BackupStatus | None:
    """The newest on this machine, or that a control plane has taken by its schedule."""
    saved = newest_backup(spec.cluster.name, roster.ca_hash)
    backups = [(saved.taken, str(saved.path))] if saved else []
    for host in roster.control_planes:
        listed = _schedule_record(host).get("backups", [])
        backups += [(datetime.fromisoformat(last["taken"]), f"{host.address}:{last['file']}") for last in listed[-1:]]
    if not backups:
        return None
    taken, file = max(backups)
    return BackupStatus(file, taken, max(0, int((facts.taken - taken).total_seconds())))


def _schedule_record(host: Host) -> Mapping[str, Any]:
    return mapping_in(host.facts.files.get(str(RECORD), ""))


def _backup_is_recent(spec: Spec, facts: Facts, roster: Roster, backup: BackupStatus | None) -> Iterator[Finding]:
    """A cluster is as old as its CA, and a new one gets as long to its first backup as any other to its next."""
    for host in roster.control_planes:
        if (error := _schedule_record(host).get("error")) and host.facts.unit(UNIT).sub_state != "start":
            message, fix = f"its last scheduled backup failed: {error}", f"fix that, and: systemctl start {UNIT}"
            yield finding("backup-schedule-failed", message, fix, host=host.address)
    made = [host.facts.certificates[CA].not_before for host in roster.control_planes if CA in host.facts.certificates]
    if not made:
        return
    fix = shlex.join(["kubewright", "backup", *spec.file_flags])
    if backup and backup.old:
        yield finding("backup-old", f"the newest backup is {backup.age} old", fix, file=backup.file)
    elif not backup and facts.taken - min(made) > timedelta(days=BACKUP_OLD_DAYS):
        yield finding("backup-missing", "this machine has no backup of the cluster", fix)


def _notes(facts: Facts, roster: Roster, knowledge: Knowledge) -> Iterator[Finding]:
    if roster.members and not facts.cluster:
        message = f"the cluster's API cannot be read: {facts.cluster_error or 'no host has an API server'}"
        yield finding("status-incomplete", message, "kubewright support-bundle gathers the logs")
    for expiring in expiry_findings(expiries(roster, facts.taken)):
        yield replace(expiring, severity=Severity.WARNING)
    if roster.version:
        yield from support_findings(knowledge, roster.version, facts.taken.date())
        yield from newer_than_data(knowledge, roster.version)
    yield from stale_data(knowledge, facts.taken.date())
    installed = {(host.runtime.name, host.runtime.version) for host in roster.members if host.runtime}
    installed |= {("runc", host.facts.runc) for host in roster.members}
    for name, version in sorted((name, version) for name, version in installed if version):
        yield from runtime_findings(knowledge, name, version, facts.taken.date())
