"""Taking Kubernetes off hosts: what Kubewright put there, and nothing else."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from bootstrap.config.dump import dump
from bootstrap.config.spec import Spec
from bootstrap.knowledge import behaviours
from bootstrap.model.roster import Host, Standing
from bootstrap.model.virtual_ip import address_on
from bootstrap.plan.backup import etcd_folder
from bootstrap.plan.plays import ResetPlay
from bootstrap.plan.steps import Step, step
from playbooks.module_utils.kw_inputs import Reset
from playbooks.module_utils.kw_operations import Operation


def reset_hosts(spec: Spec, hosts: Sequence[Host]) -> Iterator[Step]:
    def play(host: Host) -> ResetPlay:
        return ResetPlay(replace(kubeadm_reset(spec, host), everything=True))

    def details(host: Host) -> list[str]:
        runs = ["kubeadm reset: its pods stop, and its keys and etcd data are deleted"] * _holds_ours(host)
        return [*runs, "remove Kubewright's programs, images, routes and rules; put back the files that it edited"]

    yield from step("reset", "Reset hosts", hosts, play, details)


def kubeadm_reset(spec: Spec, host: Host) -> Reset:
    """kubeadm is kept from the API, which may be gone, and so leaves etcd's data to that."""
    if not (host.facts.kubeadm and _holds_ours(host)):
        return Reset(host.endpoint)
    argv, skipped = [host.facts.tools["kubeadm"], "reset", "--kubeconfig=/nonexistent"], "remove-etcd-member"
    folder = etcd_folder(host) or spec.get("ClusterConfiguration", "etcd", "local", "dataDir", default="/var/lib/etcd")
    stacked = host.control_plane and not spec.get("ClusterConfiguration", "etcd", "external")
    etcd_data = f"{folder}/member" if stacked else None
    if (given := spec.documents.get("ResetConfiguration")) and host.facts.kubeadm in behaviours.KUBEADM_V1BETA4:
        own = {"force": True, "criSocket": host.endpoint, "skipPhases": [*given.get("skipPhases", ()), skipped]}
        return Reset(host.endpoint, argv, dump({**given, **own}), etcd_data, virtual_ip=address_on(host))
    argv += ["--force", f"--cri-socket={host.kubeadm_socket}", f"--skip-phases={skipped}"]
    return Reset(host.endpoint, argv, etcd_data=etcd_data, virtual_ip=address_on(host))


def _holds_ours(host: Host) -> bool:
    """A host that Kubewright only staged files on, or prepared, may have gone to another cluster since."""
    made = host.facts.state.finished & {Operation.INIT, Operation.JOIN}
    return host.standing in (Standing.MEMBER, Standing.UNFINISHED) or bool(made)
