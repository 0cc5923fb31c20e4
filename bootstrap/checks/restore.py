"""Whether a backup can be restored on these hosts."""

from collections.abc import Iterator, Sequence

from bootstrap.config.flags import flag_lists
from bootstrap.core.findings import Finding, finding
from bootstrap.core.text import with_port
from bootstrap.core.versions import Version
from bootstrap.model.backup import OpenedBackup, old_api_servers
from bootstrap.model.change import Change
from bootstrap.model.encryption import config_in_force
from bootstrap.model.roster import Host


def half_upgraded(backup: OpenedBackup) -> Iterator[Finding]:
    """A backup that was taken half-way through an upgrade brings back a half-upgraded cluster."""
    if backup.ahead:
        newest = max(backup.ahead.values())
        yield finding(
            "backup-half-upgraded",
            f"it was taken half-way from {backup.version} to {newest}, and the cluster will be left so, unproven",
            f"use the backup from before that upgrade; or afterwards run `kubewright upgrade --to {newest}`",
            file=str(backup.path),
        )


def certificates_expired(change: Change, backup: OpenedBackup) -> Iterator[Finding]:
    """A restore puts back the backup's certificates, and with expired ones the cluster does not come up."""
    if backup.expires and backup.expires < change.facts.taken:
        yield finding(
            "backup-certificates-expired",
            f"its certificates expired on {backup.expires:%Y-%m-%d}",
            "use a newer backup; or waive this, let the restore fail at its end, and run `kubewright certs --renew`",
            file=str(backup.path),
        )


def backup_fits(change: Change, backup: OpenedBackup, hosts: Sequence[Host]) -> Iterator[Finding]:
    """Another cluster's snapshot, or one that does not cover every control plane, would replace a cluster with none."""
    file, authorities = str(backup.path), {host.facts.ca_hash for host in hosts} - {None}
    if authorities - {backup.ca_hash} if authorities else backup.cluster != change.spec.cluster.name:
        message = f"it is of another cluster: {backup.cluster}, whose CA is not the one on these hosts"
        yield finding("backup-other-cluster", message, "use a backup of this cluster", file=file)
        return
    yield from has_snapshot(backup)
    keys = backup.flag("encryption-provider-config")
    for host in (host for host in change.roster.hosts if host.control_plane):
        if host not in hosts or host.name not in backup.control_planes:
            yield finding(
                "restore-host-unknown",
                "it is not one of the backup's control planes, or no longer has its kubelet",
                "run `kubeadm reset` on it, take it out of the file, restore, and then add it again",
                host=host.address,
            )
        elif host.name not in backup.archives and not _runs(host, backup.ahead.get(host.name, backup.version)):
            yield finding(
                "restore-host-unknown",
                f"the backup has the files of {backup.snapshot_from} alone, and this host's are not for its version",
                "use the backup that the upgrade took; or run `kubeadm reset` on every control plane, and restore",
                host=host.address,
            )
        elif host.name not in backup.archives and keys and config_in_force(host) != keys:
            yield finding(
                "restore-host-unknown",
                f"the backup has the files of {backup.snapshot_from} alone, and this API server does not read {keys}",
                "put that setting back in the file; then apply it, or run `kubeadm reset` on every control plane",
                host=host.address,
            )


def _runs(host: Host, version: Version) -> bool:
    return set(host.component_versions) == {version}


def has_snapshot(backup: OpenedBackup) -> Iterator[Finding]:
    if not backup.snapshot_from:
        message = "it holds no snapshot, as the cluster's etcd is external"
        yield finding("backup-no-snapshot", message, "restore etcd with its own tools", file=str(backup.path))


def has_a_control_plane(backup: OpenedBackup) -> Iterator[Finding]:
    yield from has_snapshot(backup)
    if backup.snapshot_from and not {"etcd", "kube-apiserver"} <= backup.static_pods.keys():
        message = f"it lacks the manifests of etcd and the API server of {backup.snapshot_from}"
        yield finding("backup-damaged", message, "use another backup", file=str(backup.path))


def backup_fits_bare_hosts(change: Change, backup: OpenedBackup) -> Iterator[Finding]:
    """kubeadm writes the new control plane from the file, which must therefore suit the backup's data."""
    file, spec = str(backup.path), change.spec
    if backup.cluster != spec.cluster.name:
        message = f"it is of the cluster {backup.cluster}, and the file is for {spec.cluster.name}"
        yield finding("backup-other-cluster", message, "use a backup of this cluster", file=file)
        return
    if lacking := list(has_a_control_plane(backup)):
        yield from lacking
        return
    if backup.ahead:
        message = "it was taken half-way through an upgrade, which new hosts cannot be left in"
        yield finding("restore-not-onto-bare-hosts", message, "use the backup from before that upgrade", file=file)
    if not any(path.endswith("/ca.key") and not path.endswith("/etcd/ca.key") for path in backup.files):
        message = "it has no key of the cluster's CA, so no certificate can be made for a new host"
        yield finding("restore-not-onto-bare-hosts", message, "have your CA sign them, and use kubeadm", file=file)
    flags = {(own.component, name): value for own in flag_lists(spec) for name, value in own.flags}
    for (component, name), derived in {
        ("kube-apiserver", "encryption-provider-config"): None,
        ("kube-apiserver", "etcd-prefix"): None,
        ("kube-apiserver", "service-cluster-ip-range"): spec.service_subnet,
        ("kube-apiserver", "service-account-issuer"): f"https://kubernetes.default.svc.{spec.dns_domain}",
        ("kube-controller-manager", "cluster-cidr"): spec.pod_subnet or None,
    }.items():
        if (given := flags.get((component, name), derived)) != (saved := backup.flag(name, component)):
            yield finding(
                "restore-not-onto-bare-hosts",
                f"--{name} of {component} was {saved or 'not set'} in the backup, and by the file it would be "
                f"{given or 'not set'}, with which the stored objects would not work",
                "set it in the ClusterConfiguration as it was; the ranges and the DNS domain are under `networking`",
                **spec.at("ClusterConfiguration"),
            )


def old_control_planes_are_gone(change: Change, backup: OpenedBackup) -> Iterator[Finding]:
    """The restore would take the workers away from them, and two clusters would act for one."""
    for old in old_api_servers(change, backup) if change.roster.members else ():
        if any(change.facts.port_checks.get((host.address, *old)) == "open" for host in change.roster.joining):
            yield finding(
                "restore-old-control-plane-answers",
                f"a control plane of the backup still answers at {with_port(*old)}, and this would take its workers",
                "switch the old control planes off; for a drill, list no worker of the running cluster",
                file=str(backup.path),
            )
