"""A backup: etcd's snapshot, and the files without which it is useless."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from bootstrap.checks.change import Change
from bootstrap.core.findings import Finding, blocker
from bootstrap.core.versions import Version
from bootstrap.plan import binaries
from bootstrap.plan.goals import Backup
from bootstrap.plan.stage import stage
from bootstrap.plan.steps import BackupOrder, Plan, Step, step
from bootstrap.probe.roster import Host

KUBELET = tuple(f"/var/lib/kubelet/{name}" for name in ("config.yaml", "instance-config.yaml", "kubeadm-flags.env"))
# The host's own trust store and plugins, logs, and sockets: mounted by kubeadm's pods, but no part of the cluster.
NOT_KEPT = (
    "/etc/ssl",
    "/etc/pki",
    "/etc/ca-certificates",
    "/usr",
    "/var/log",
    "/run",
    "/var/run",
    "/dev",
    "/proc",
    "/sys",
)


def snapshot_host(change: Change) -> Host | None:
    """A healthy member of a stacked etcd."""
    stacked = (host for host in change.roster.control_planes if host.facts.static_pod("etcd"))
    return next((host for host in stacked if host.facts.etcd and host.facts.etcd.healthy), None)


def plan_backup(change: Change, goal: Backup) -> Plan:
    source = snapshot_host(change)
    tidy: dict[str, Any] = {"finish": {"stale": []}}
    steps = (
        *stage({source: binaries.etcd_tools_file(source)} if source else {}),
        *back_up(change, "backup", change.roster.version or change.version, goal.path),
        *step("tidy", "Remove the hosts' copies", "tidy", change.roster.members, lambda _: tidy),
    )
    return Plan(
        goal,
        f"Back up {change.spec.cluster.name}",
        findings=change.facts.failures,
        refusals=tuple(_can_be_saved(change)),
        steps=steps,
        current=change.roster.version,
    )


def _can_be_saved(change: Change) -> Iterator[Finding]:
    """A backup of a stacked etcd is nothing without its snapshot."""
    if not snapshot_host(change) and any(host.facts.static_pod("etcd") for host in change.roster.control_planes):
        yield blocker("backup-no-etcd", "no member of etcd is healthy enough for a snapshot", "kubewright status")


def back_up(
    change: Change, id: str, version: Version, path: Path | None = None, *, levelled: bool = False
) -> Iterator[Step]:
    """`levelled`: by then the run has brought the kubelets that move to `version`."""
    source = snapshot_host(change)

    def variables(host: Host) -> dict[str, Any]:
        tools = next(iter(binaries.etcd_tools_file(host))) if host is source else None
        paths = [*KUBELET, *(["/etc/kubernetes", *_mounted(host)] if host.control_plane else [])]
        return {"backup": {"paths": paths, "etcd_tools": tools}}

    def details(host: Host) -> list[str]:
        kept = (
            "PKI, manifests, mounted files and the kubelet's config" if host.control_plane else "the kubelet's config"
        )
        return [f"etcd's snapshot, {kept}" if host is source else kept]

    def kubelet(host: Host) -> Version:
        return version if levelled and not change.waits(host) else min(host.kubelet_version or version, version)

    description = {
        "cluster": change.spec.cluster.name,
        "ca": change.roster.ca_hash,
        "kubernetesVersion": str(version),
        "snapshotFrom": source and source.name,
        "etcdImage": source and (pod := source.facts.static_pod("etcd")) and pod.image,
        "kubelets": {host.name: str(kubelet(host)) for host in change.roster.members},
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
    order = BackupOrder(description, str(path) if path else None)
    yield from step(id, title, "backup", change.roster.members, variables, details, backup=order)


def etcd_folder(host: Host) -> str | None:
    pod = host.facts.static_pod("etcd")
    return dict(pod.flags).get("data-dir") if pod else None


def _mounted(host: Host) -> list[str]:
    volumes = (volume for pod in host.facts.static_pods for volume in pod.manifest["spec"].get("volumes") or ())
    paths = {volume["hostPath"]["path"] for volume in volumes if "hostPath" in volume}
    flagged = {
        value for pod in host.facts.static_pods for name, value in pod.flags if name.endswith(("-file", "-config"))
    }

    def under(path: str, folders: tuple[str | None, ...]) -> bool:
        return any(Path(path).is_relative_to(folder) for folder in folders if folder)

    others = (*NOT_KEPT, "/etc/kubernetes", "/var/lib/kubelet/pods", etcd_folder(host))
    # Nor is a mount such as / or /var/lib kept whole: a restore would write all of it back.
    whole = {path for path in paths if not under(path, others) and not any(under(o, (path,)) for o in others if o)}
    # A file that a flag names is kept wherever it lies.
    named = {path for path in flagged if under(path, tuple(paths)) and not under(path, (*whole, "/etc/kubernetes"))}
    return sorted(whole | named)
