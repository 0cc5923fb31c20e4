"""The steps that make the hosts match the file. Each part yields nothing where nothing is left to do."""

from collections.abc import Iterator
from dataclasses import replace

from bootstrap.artifacts.needs import Artifact
from bootstrap.model.affected_hosts import in_cluster
from bootstrap.model.backup import snapshot_host
from bootstrap.model.change import Change
from bootstrap.model.roster import Host, Standing
from bootstrap.plan import binaries, encryption, host_settings, join, virtual_ip
from bootstrap.plan.approver import finish_approver, start_approver
from bootstrap.plan.backup_schedule import schedule_backups, schedule_files
from bootstrap.plan.endpoint import point_endpoint
from bootstrap.plan.images import load_images, pulls
from bootstrap.plan.network import route_pods
from bootstrap.plan.objects import apply_objects
from bootstrap.plan.pool_kubelets import pool_kubelets
from bootstrap.plan.prepare import prepare, tool_files
from bootstrap.plan.proof import prove
from bootstrap.plan.reconfigure import kubeadm_file, reconfigure, reconfigure_upgraded
from bootstrap.plan.registry import with_registry
from bootstrap.plan.runtime_upgrade import runtime_files, upgrade_runtimes
from bootstrap.plan.stage import stage, validations
from bootstrap.plan.steps import Step
from bootstrap.plan.upgrade import upgrade_hop
from playbooks.module_utils.kw_operations import Operation

HARMLESS = (
    "registry",
    "stage",
    "prepare-members",
    "images-members",
    "objects",
    "chart",
    "prune",
    "settings-members",
    "files-settle",
    "files-remove",
    "backup-schedule",
    "approver",
)
"""Steps that confirm their own result, and call for no proof of the whole cluster."""


def converge(change: Change) -> list[Step]:
    steps = with_registry(change, list(_changes(change)))
    hosts = in_cluster(change)
    unproven = any(Operation.PROOF in host.facts.state.begun for host in hosts)
    if unproven or any(step.id.partition(".")[0] not in HARMLESS for step in steps):
        steps += prove(change, hosts, change.target)
    return steps


def _changes(change: Change) -> Iterator[Step]:
    members, joining = list(change.roster.members), list(change.roster.joining)
    everyone = [host for host in change.roster.hosts if host.standing is not Standing.FOREIGN]
    yield from stage(_files(change, everyone), validations(change))
    yield from upgrade_runtimes(change, cut_short=True)
    yield from join.undo_unfinished(change)

    yield from prepare(change, members, "prepare-members")
    yield from host_settings.set_up(change, members, "settings-members")
    yield from host_settings.restart_readers(change)
    if not change.upgrading:
        yield from load_images(change, members, change.version, "images-members", new=False)
    yield from encryption.before_flags(change)
    yield from start_approver(change, everyone)
    yield from reconfigure(change)
    yield from pool_kubelets(change)
    yield from host_settings.settle(change)
    yield from upgrade_runtimes(change, cut_short=False)
    for hop in change.planned_hops:
        yield from upgrade_hop(change, hop)
        yield from reconfigure_upgraded(change, hop)
    yield from encryption.after_flags(change.planned_hops[-1].result if change.upgrading else change)
    yield from host_settings.release_read(change)

    yield from prepare(change, joining)
    yield from host_settings.set_up(change, joining, "settings")
    yield from encryption.for_new_control_planes(change)
    if change.installing and joining:
        yield from _start(change, joining.pop(0), joining)
    else:
        yield from load_images(change, joining, change.target, "images", new=True)
    yield from join.join(change, joining)

    yield from virtual_ip.start_kube_vip(change, everyone)
    yield from point_endpoint(change, everyone, [host for host in everyone if host.control_plane])
    yield from () if change.spec.cluster.virtual_ip else virtual_ip.stop_kube_vip(change, members)
    yield from finish_approver(change, everyone)
    known = change.facts.cluster.nodes if change.facts.cluster and not change.roster.joining else None
    yield from route_pods(change, everyone, known)
    yield from apply_objects(change)
    yield from schedule_backups(change, everyone)


def _start(change: Change, first: Host, others: list[Host]) -> Iterator[Step]:
    """A pull may fail, and so comes before the init. What the controller sends has been checked, and need not."""
    pulling = [host for host in others if pulls(change, host)]
    yield from load_images(change, [first, *pulling], change.target, "images", new=True)
    yield from virtual_ip.before_init(change, first)
    yield join.init(change, first)
    sent = [host for host in others if not pulls(change, host)]
    for step in load_images(change, sent, change.target, "images-others", new=True):
        yield replace(step, title=f"{step.title} on the other hosts meanwhile", alongside=True)


def _files(change: Change, hosts: list[Host]) -> dict[Host, dict[str, Artifact]]:
    parts = (tool_files, runtime_files, kubeadm_file, schedule_files)
    files = {host.address: dict(item for part in parts for item in part(change, host).items()) for host in hosts}
    for host in change.roster.joining:
        files[host.address] |= binaries.release_files(change, host, change.target)
    for hop in change.planned_hops:
        for host in hop.change.roster.members:
            if host.address in hop.addresses:
                files[host.address] |= binaries.release_files(change, host, hop.version)
    if (source := snapshot_host(change)) and any(hop.control_planes for hop in change.planned_hops):
        files[source.address] |= binaries.etcd_tools_file(source)
    return {host: files[host.address] for host in hosts}
