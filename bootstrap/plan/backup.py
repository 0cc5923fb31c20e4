"""A backup: etcd's snapshot, and the files without which it is useless."""

from collections.abc import Iterator
from pathlib import Path

from bootstrap.core.text import counted
from bootstrap.core.versions import Version
from bootstrap.model.backup import snapshot_host
from bootstrap.model.change import Change
from bootstrap.model.roster import Host
from bootstrap.plan import binaries
from bootstrap.plan.plays import BackupPlay, CleanupPlay
from bootstrap.plan.stage import stage
from bootstrap.plan.steps import BackupTarget, Step, step
from playbooks.module_utils.kw_backup_files import KUBELET, control_plane_paths
from playbooks.module_utils.kw_inputs import Backup, Cleanup


def backup_steps(change: Change, path: Path | None) -> Iterator[Step]:
    source = snapshot_host(change)
    tools = binaries.etcd_tools_file(source) if source else {}
    yield from stage({source: tools} if source else {})
    yield from back_up(change, "backup", change.roster.version or change.version, next(iter(tools), None), path)
    yield from step("tidy", "Remove the hosts' copies", change.roster.members, lambda _: CleanupPlay(Cleanup()))


def back_up(
    change: Change, id: str, version: Version, etcd_tools: str | None, path: Path | None = None, *, prunes: bool = True
) -> Iterator[Step]:
    """`etcd_tools` is the archive that was staged on the host that gives the snapshot."""
    source = snapshot_host(change)

    def play(host: Host) -> BackupPlay:
        manifests = [pod.manifest for pod in host.facts.static_pods]
        paths = control_plane_paths(manifests, etcd_folder(host)) if host.control_plane else list(KUBELET)
        return BackupPlay(Backup(paths, etcd_tools if host is source else None))

    def details(host: Host) -> list[str]:
        kept = (
            "PKI, manifests, mounted files and the kubelet's config" if host.control_plane else "the kubelet's config"
        )
        return [f"etcd's snapshot, {kept}" if host is source else kept]

    description = {
        "cluster": change.spec.cluster.name,
        "ca": change.roster.ca_hash,
        "kubernetesVersion": str(version),
        "snapshotFrom": source and source.name,
        "etcdImage": source and (pod := source.facts.static_pod("etcd")) and pod.image,
        "kubelets": {host.name: str(min(host.kubelet_version or version, version)) for host in change.roster.members},
        # Filled in only half-way through an upgrade.
        "ahead": {
            host.name: str(newest)
            for host in change.roster.control_planes
            if (newest := max(host.component_versions, default=version)) > version
        },
        "nodes": {
            host.address: {"name": host.name, "controlPlane": host.control_plane} for host in change.roster.members
        },
    }
    title = f"Back up {'etcd and ' if source else ''}the cluster's files to this machine"
    title += ", encrypted" * bool(change.supplies.recipients)
    keep = change.spec.cluster.backup.keep if prunes and not path else None
    title += f", and keep the newest {counted(keep, 'backup')}" if keep else ""
    order = BackupTarget(description, str(path) if path else None, keep, change.supplies.recipients)
    yield from step(id, title, change.roster.members, play, details, backup=order)


def etcd_folder(host: Host) -> str | None:
    pod = host.facts.static_pod("etcd")
    return dict(pod.flags).get("data-dir") if pod else None
