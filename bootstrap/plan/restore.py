"""Bringing a control plane back from a backup."""

from collections.abc import Iterator, Mapping, Sequence

from bootstrap.artifacts.needs import Artifact, etcd_tools
from bootstrap.core.text import with_port
from bootstrap.core.versions import Version
from bootstrap.model.backup import OpenedBackup
from bootstrap.model.change import Change
from bootstrap.model.roster import Host
from bootstrap.plan import binaries
from bootstrap.plan.endpoint import point_endpoint, rotation
from bootstrap.plan.images import load_images
from bootstrap.plan.network import route_pods
from bootstrap.plan.plays import RestorePlay, upload
from bootstrap.plan.prepare import prepare
from bootstrap.plan.proof import prove
from bootstrap.plan.stage import stage
from bootstrap.plan.steps import Step, step
from bootstrap.plan.virtual_ip import start_kube_vip
from playbooks.module_utils.kw_etcd import RESTORE
from playbooks.module_utils.kw_inputs import Cleanup, ControlPlaneVersion, RestoreEtcd, RestoreNode, StopNode


def restore_steps(change: Change, backup: OpenedBackup, hosts: Sequence[Host]) -> Iterator[Step]:
    control_planes, version = [host for host in hosts if host.control_plane], backup.version
    kubelets = kubelets_of(backup, hosts)
    files = {host: binaries.release_files(change, host, kubelets[host]) for host in hosts}
    for host, artifact in _etcd_tools(backup, hosts).items():
        files[host][binaries.staged_tool(artifact)] = artifact
    yield from stage(files)
    yield from load_images(change, hosts, version, "images", new=True)
    yield from restore_nodes(change, backup, hosts, {})
    yield from prepare(change, list(hosts), versions=kubelets)
    yield from start_kube_vip(change, hosts, restored=True)
    yield from point_endpoint(change, hosts, control_planes)
    # An upgrade that failed has left its control plane out.
    yield from rotation(change, None, "in")
    yield from route_pods(change, hosts, None)
    if not backup.ahead:
        yield from prove(change, hosts, version, kubelets)


def kubelets_of(backup: OpenedBackup, hosts: Sequence[Host]) -> dict[Host, Version]:
    version = backup.version
    return {host: backup.kubelets.get(host.name) or min(host.kubelet_version or version, version) for host in hosts}


def _etcd_tools(backup: OpenedBackup, hosts: Sequence[Host]) -> dict[Host, Artifact]:
    return {host: etcd_tools(backup.etcd_image or "", host.facts.arch) for host in hosts if host.control_plane}


def restore_nodes(
    change: Change, backup: OpenedBackup, hosts: Sequence[Host], servers: Mapping[Host, str]
) -> Iterator[Step]:
    """`servers` has the API's URL for the kubelets that have another."""
    snapshot_from, version = backup.snapshot_from or "", backup.version
    kubelets, tools = kubelets_of(backup, hosts), _etcd_tools(backup, hosts)

    def play(host: Host) -> RestorePlay:
        names = dict.fromkeys([host.name, *([snapshot_from] if host in tools else [])])
        sent = {name: f"{RESTORE}/{name}.tar" for name in names if name in backup.archives}
        install = None if binaries.is_installed(host, kubelets[host]) else binaries.installation(host, kubelets[host])
        etcd = wait = None
        if host in tools:
            flags = member_flags(change, host, Version.parse(tools[host].version), list(tools))
            etcd = RestoreEtcd(sent[snapshot_from], binaries.staged_tool(tools[host]), flags)
            wait = ControlPlaneVersion(host.endpoint, backup.ahead.get(host.name, version).tag)
        return RestorePlay(
            upload({path: backup.archives[name] for name, path in sent.items()}),
            etcd,
            StopNode(host.endpoint, host.control_plane),
            RestoreNode(sent.get(host.name), install, servers.get(host), etcd.archive if etcd else None),
            Cleanup([str(RESTORE)]),
            wait,
        )

    def details(host: Host) -> list[str]:
        etcd = ["replace etcd's data; the present data moves to /var/lib/kubewright/etcd-before-restore-*"]
        files = "put back its files, and " * (host.name in backup.archives)
        server = [f"point the kubelet at {servers[host]}"] if host in servers else []
        return [*etcd * host.control_plane, *server, f"{files}restart the kubelet at {kubelets[host]}"]

    title = "Stop the cluster, and start it from the backup" if tools else "Restart the workers' kubelets"
    return step("restore", title, hosts, play, details)


def member_flags(change: Change, host: Host, etcd: Version, members: Sequence[Host] = ()) -> list[str]:
    """With no `members`, it is the only one."""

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
        f"--initial-cluster={','.join('='.join(peer(member)) for member in members or [host])}",
        # A new token, so that no member from before can rejoin.
        f"--initial-cluster-token=restored-{change.facts.taken:%Y%m%d%H%M%S}",
        *["--bump-revision=1000000000", "--mark-compacted"] * can_bump,
    ]
