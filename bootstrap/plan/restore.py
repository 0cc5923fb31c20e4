"""Bringing a control plane back from a backup."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from bootstrap.artifacts.needs import etcd_tools
from bootstrap.checks.change import Change
from bootstrap.core.findings import Finding, blocker, warning
from bootstrap.core.text import with_port
from bootstrap.core.versions import Version
from bootstrap.plan import binaries
from bootstrap.plan.endpoint import point_endpoint, rotation
from bootstrap.plan.goals import Restore
from bootstrap.plan.images import load_images
from bootstrap.plan.late import LocalFile
from bootstrap.plan.network import route_pods
from bootstrap.plan.prepare import prepare
from bootstrap.plan.proof import prove
from bootstrap.plan.stage import stage
from bootstrap.plan.steps import Plan, Step, step
from bootstrap.probe.roster import Host, Standing

FOLDER = "/var/lib/kubewright/restore"


@dataclass(frozen=True)
class OpenedBackup:
    path: Path
    cluster: str
    taken: str
    ca_hash: str
    version: Version
    snapshot_from: str | None
    etcd_image: str | None
    archives: Mapping[str, LocalFile]
    """By node name."""
    control_planes: frozenset[str]
    kubelets: Mapping[str, Version]
    ahead: Mapping[str, Version]
    """The control planes that an unfinished upgrade had taken beyond `version`."""
    expires: datetime | None = None
    """The first of its API servers' certificates."""


def plan_restore(change: Change, backup: OpenedBackup) -> Plan:
    """`change.version` is the backup's. Nothing here needs the API, nor etcd's data."""
    hosts = [host for host in change.roster.hosts if host.facts.kubelet and host.standing is not Standing.BARE]
    control_planes = {entry.address for entry in change.spec.cluster.control_planes}
    lost = [each for each in change.facts.failures if each.host in control_planes]
    refusals = (*lost, *_backup_fits(change, backup, hosts))
    return Plan(
        Restore(backup.path),
        f"Restore {change.spec.cluster.name} to {backup.version}, as it was at {backup.taken}",
        findings=(
            *(each for each in change.facts.failures if each not in lost),
            *_half_way(backup),
            *_expired(change, backup),
        ),
        refusals=refusals,
        steps=() if refusals else tuple(_steps(change, backup, hosts)),
        current=change.roster.version,
        path=(backup.version,),
        pins=max(backup.ahead.values(), default=backup.version),
        # With the newer version in the file, the next `apply` would upgrade again.
        pins_after="restore",
    )


def _half_way(backup: OpenedBackup) -> Iterator[Finding]:
    """A backup that was taken half-way through an upgrade brings back a half-upgraded cluster."""
    if backup.ahead:
        newest = max(backup.ahead.values())
        yield warning(
            "backup-half-upgraded",
            f"it was taken half-way from {backup.version} to {newest}, and the cluster will be left so, unproven",
            f"use the backup from before that upgrade; or afterwards run `kubewright upgrade --to {newest}`",
            file=str(backup.path),
        )


def _expired(change: Change, backup: OpenedBackup) -> Iterator[Finding]:
    """A restore puts back the backup's certificates, and with expired ones the cluster does not come up."""
    if backup.expires and backup.expires < change.facts.taken:
        yield blocker(
            "backup-certificates-expired",
            f"its certificates expired on {backup.expires:%Y-%m-%d}",
            "use a newer backup; or waive this, let the restore fail at its end, and run `kubewright certs --renew`",
            file=str(backup.path),
        )


def _backup_fits(change: Change, backup: OpenedBackup, hosts: Sequence[Host]) -> Iterator[Finding]:
    """Another cluster's snapshot, or one that does not cover every control plane, would replace a cluster with none."""
    file, authorities = str(backup.path), {host.facts.ca_hash for host in hosts} - {None}
    if authorities - {backup.ca_hash} if authorities else backup.cluster != change.spec.cluster.name:
        message = f"it is of another cluster: {backup.cluster}, whose CA is not the one on these hosts"
        yield blocker("backup-other-cluster", message, "use a backup of this cluster", file=file)
        return
    if not backup.snapshot_from:
        message = "it holds no snapshot, as the cluster's etcd is external"
        yield blocker("backup-no-snapshot", message, "restore etcd with its own tools", file=file)
    for host in (host for host in change.roster.hosts if host.control_plane):
        if host not in hosts or host.name not in backup.control_planes:
            yield blocker(
                "restore-host-unknown",
                "it is not one of the backup's control planes, or no longer has its kubelet",
                "run `kubeadm reset` on it, take it out of the file, restore, and then add it again",
                host=host.address,
            )


def _steps(change: Change, backup: OpenedBackup, hosts: Sequence[Host]) -> Iterator[Step]:
    assert backup.etcd_image and backup.snapshot_from
    control_planes, version = [host for host in hosts if host.control_plane], backup.version
    kubelets = {host: backup.kubelets.get(host.name) or min(host.kubelet_version or version, version) for host in hosts}
    tools = {host: etcd_tools(backup.etcd_image, host.facts.arch) for host in control_planes}
    files = {host: binaries.release_files(change, host, kubelets[host]) for host in hosts}
    for host, artifact in tools.items():
        files[host][binaries.staged_tool(artifact)] = artifact
    yield from stage(files)
    yield from load_images(change, hosts, version, "images", new=True)

    def variables(host: Host) -> dict[str, Any]:
        names = dict.fromkeys([host.name, *([backup.snapshot_from] if host in tools else [])])
        sent = {name: f"{FOLDER}/{name}.tar" for name in names if name in backup.archives}
        install = None if binaries.is_installed(host, kubelets[host]) else binaries.installation(host, kubelets[host])
        found: dict[str, Any] = {
            "uploads": [{"source": backup.archives[name], "path": path} for name, path in sent.items() if name],
            "stop": {"runtime": host.endpoint, "control_plane": host.control_plane},
            "put_back": {"archive": sent.get(host.name), "install": install},
        }
        if host in tools:
            found["unpack"] = {
                "archive": sent[backup.snapshot_from],
                "etcd_tools": binaries.staged_tool(tools[host]),
                "flags": _member_flags(change, host, control_planes, Version.parse(tools[host].version)),
            }
            found["settle"] = {"runtime": host.endpoint, "version": backup.ahead.get(host.name, version).tag}
        return found

    def details(host: Host) -> list[str]:
        etcd = ["replace etcd's data; the present data moves to /var/lib/kubewright/etcd-before-restore-*"]
        return [*etcd * host.control_plane, f"put back its files, and restart the kubelet at {kubelets[host]}"]

    yield from step("restore", "Stop the cluster, and start it from the backup", "restore", hosts, variables, details)
    yield from prepare(change, list(hosts), versions=kubelets)
    yield from point_endpoint(change, hosts, control_planes)
    # An upgrade that failed has left its control plane out.
    yield from rotation(change, None, "in")
    yield from route_pods(change, hosts, None)
    if not backup.ahead:
        yield from prove(change, hosts, version, kubelets)


def _member_flags(change: Change, host: Host, control_planes: Sequence[Host], etcd: Version) -> list[str]:
    def peer(host: Host) -> tuple[str, str]:
        flags = dict(pod.flags) if (pod := host.facts.static_pod("etcd")) else {}
        url = flags.get("initial-advertise-peer-urls", f"https://{with_port(host.ip or '', 2380)}")
        return flags.get("name", host.name), url

    name, url = peer(host)
    # Controllers would otherwise go on with caches that are ahead of the restored revision.
    can_bump = etcd >= Version(3, 5, 10) or Version(3, 4, 27) <= etcd < Version(3, 5, 0)
    return [
        f"--name={name}",
        f"--initial-advertise-peer-urls={url}",
        f"--initial-cluster={','.join('='.join(peer(each)) for each in control_planes)}",
        # A new token, so that no member from before can rejoin.
        f"--initial-cluster-token=restored-{change.facts.taken:%Y%m%d%H%M%S}",
        *["--bump-revision=1000000000", "--mark-compacted"] * can_bump,
    ]
