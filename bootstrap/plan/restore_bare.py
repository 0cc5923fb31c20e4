"""A restore onto bare hosts: kubeadm builds a control plane around the backup's keys and data."""

from collections.abc import Iterator
from dataclasses import replace

from bootstrap.artifacts.needs import etcd_tools
from bootstrap.core.text import with_port
from bootstrap.core.versions import Version
from bootstrap.model.backup import OpenedBackup
from bootstrap.model.change import Change
from bootstrap.model.effective_settings import ignores
from bootstrap.model.port_checks import endpoint_address
from bootstrap.model.restore_bare import as_install, cluster_files
from bootstrap.model.roster import Host
from bootstrap.plan import binaries, host_settings, join, virtual_ip
from bootstrap.plan.approver import finish_approver
from bootstrap.plan.backup_schedule import schedule_backups, schedule_files
from bootstrap.plan.endpoint import point_endpoint
from bootstrap.plan.images import load_images
from bootstrap.plan.labels_and_taints import node_edit
from bootstrap.plan.late import Delegate
from bootstrap.plan.network import route_pods
from bootstrap.plan.plays import ObjectsPlay, RestoreFilesPlay, RollPlay, upload
from bootstrap.plan.prepare import prepare, tool_files
from bootstrap.plan.proof import prove
from bootstrap.plan.restore import kubelets_of, member_flags, restore_nodes
from bootstrap.plan.stage import stage, validations
from bootstrap.plan.steps import Step, single_step, step
from playbooks.module_utils.kw_etcd import RESTORE
from playbooks.module_utils.kw_inputs import Cleanup, Kubectl, KubectlCommand, RestoreEtcd, RestoreFiles, UpdateState
from playbooks.module_utils.kw_operations import Operation

KUBELET_KUBECONFIG = "/etc/kubernetes/kubelet.conf"


def bare_restore_steps(change: Change, backup: OpenedBackup) -> Iterator[Step]:
    assert backup.etcd_image
    install, version = as_install(change), backup.version
    workers, new, everyone = list(change.roster.members), list(change.roster.joining), change.roster.hosts
    control_planes = [host for host in new if host.control_plane]
    first, kubelets = control_planes[0], kubelets_of(backup, workers)
    tools = etcd_tools(backup.etcd_image, first.facts.arch)
    files = {
        host: tool_files(change, host)
        | binaries.release_files(change, host, kubelets.get(host, version))
        | schedule_files(change, host)
        for host in everyone
    }
    files[first][binaries.staged_tool(tools)] = tools
    yield from stage(files, validations(install))
    yield from join.undo_unfinished(install)
    yield from prepare(change, new)
    yield from host_settings.set_up(install, new, "settings")
    yield from load_images(change, everyone, version, "images", new=True)

    data = change.spec.get("ClusterConfiguration", "etcd", "local", "dataDir", default="/var/lib/etcd")
    yield from _files(change, backup, control_planes, data)
    in_use = f"DirAvailable-{data.replace('/', '-')}"
    yield from virtual_ip.before_init(install, first)
    yield join.init(install, first, [] if ignores(install, first, in_use) else [f"--ignore-preflight-errors={in_use}"])
    host, port = endpoint_address(change)
    server = f"https://{with_port(host or first.ip or '', port)}"
    moved = [worker for worker in workers if worker.facts.kubeconfigs.get(KUBELET_KUBECONFIG, server) != server]
    yield _delete_old_nodes(backup, new, first, restarts_proxy=bool(moved))

    # Before the joins: pods are evicted from a node that has been silent for five minutes.
    yield from restore_nodes(change, backup, workers, dict.fromkeys(moved, server))
    yield from prepare(change, workers, "prepare-members", kubelets)
    yield from point_endpoint(change, workers, control_planes, "endpoint-members")
    yield from join.join(install, [host for host in new if host is not first])
    yield from virtual_ip.start_kube_vip(install, new)
    yield from point_endpoint(change, new, control_planes)
    yield from route_pods(change, everyone, None)
    if labels := [KubectlCommand(words) for host in new for words in node_edit(host).commands()]:
        yield single_step("objects", "Apply labels", first.address, ObjectsPlay(Kubectl(labels)))
    yield from step(
        "restored",
        "Record that `apply` can do the rest",
        control_planes,
        lambda host: RollPlay(update_state=UpdateState([Operation.RESTORE]), delegate=Delegate(host.address)),
    )
    yield from prove(change, everyone, version, kubelets)
    yield from finish_approver(change, everyone)
    # After the proof, so that a full backup folder is no reason to begin again.
    yield from schedule_backups(change, control_planes)


def _files(change: Change, backup: OpenedBackup, hosts: list[Host], data: str) -> Iterator[Step]:
    assert backup.snapshot_from and backup.etcd_image
    first, archive, paths = hosts[0], f"{RESTORE}/{backup.snapshot_from}.tar", cluster_files(backup)
    tools = etcd_tools(backup.etcd_image, first.facts.arch)
    flags = member_flags(
        change, replace(first, facts=replace(first.facts, static_pods=())), Version.parse(tools.version)
    )
    sent = upload({archive: backup.archives[backup.snapshot_from]})

    def play(host: Host) -> RestoreFilesPlay:
        etcd = RestoreEtcd(archive, binaries.staged_tool(tools), flags) if host is first else None
        return RestoreFilesPlay(
            sent, etcd, RestoreFiles(archive, paths, data if etcd else None), Cleanup([str(RESTORE)])
        )

    def details(host: Host) -> list[str]:
        return [*[f"make {data} from the snapshot"] * (host is first), *(f"write {path}" for path in paths)]

    return step("restore-files", "Put the backup's keys, files and data on the control planes", hosts, play, details)


def _delete_old_nodes(backup: OpenedBackup, new: list[Host], first: Host, *, restarts_proxy: bool) -> Step:
    """A join finds etcd's members through their mirror pods, and refuses a name that a Ready Node has."""
    names = sorted({*backup.control_planes, *(host.name for host in new)} - {first.name})
    pods = ["delete", "pods", "--all-namespaces", "--wait=false"]
    commands = [["delete", "nodes", "--ignore-not-found", *names]] if names else []
    commands += [[*pods, "--force", f"--field-selector=spec.nodeName={name}"] for name in names]
    commands += [[*pods, "--selector=k8s-app=kube-proxy"]] * restarts_proxy
    play = ObjectsPlay(Kubectl([KubectlCommand(words) for words in commands]))
    details = [f"delete the Node {name} and its pods" for name in names if name in backup.control_planes]
    return single_step("delete-nodes", "Delete the Nodes of the lost control planes", first.address, play, details)
