"""Making hosts members: the first by init, the others by join."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from bootstrap.config.kubeadm import init_config, join_config
from bootstrap.model.change import Change
from bootstrap.model.roster import Host, Standing
from bootstrap.plan import binaries, kubeadm
from bootstrap.plan.late import Late, StepContext
from bootstrap.plan.plays import DeleteNodePlay, JoinPlay, KubeadmPlay, ResetPlay
from bootstrap.plan.reset import kubeadm_reset
from bootstrap.plan.steps import Step, single_step, step
from playbooks.module_utils.kw_inputs import (
    ControlPlaneVersion,
    DeleteNode,
    EtcdMember,
    JoinToken,
    Kubeadm,
    KubeadmCommand,
)
from playbooks.module_utils.kw_operations import Operation


def undo_unfinished(change: Change) -> Iterator[Step]:
    unfinished = [host for host in change.roster.joining if host.standing is Standing.UNFINISHED]
    if not change.installing:
        # While its etcd still runs, as the cluster may need that member's vote to remove it.
        for host in unfinished:
            delete = DeleteNode(host.name, EtcdMember(host.name, host.ip) if host.control_plane else None)
            title = f"Take the unfinished join of {host.name} out of the cluster"
            yield single_step(f"forget-{host.name}", title, host.address, DeleteNodePlay(delete))

    def play(host: Host) -> ResetPlay:
        began_init = Operation.INIT in host.facts.state.begun
        return ResetPlay(replace(kubeadm_reset(change.spec, host), keep_authorities=began_init))

    yield from step("undo", "Undo an init or join that did not finish", unfinished, play)


def init(change: Change, host: Host, flags: Sequence[str] = ()) -> Step:
    version = change.target
    documents = {**change.spec.documents, "ClusterConfiguration": change.configuration(version)}
    task = Kubeadm(
        [_installed_kubeadm(host), "init", "--skip-token-print", "--skip-certificate-key-print", *flags],
        Operation.INIT,
        init_config(replace(change.spec, documents=documents), version, kubeadm.identity(change, host)),
        also_begins=[Operation.PROOF],
        hosts_line=_hosts_line(change, host),
    )
    details = [f"kubeadm init, as {host.name} at {host.ip}, with the endpoint {change.endpoint}"]
    return single_step("init", f"Start the control plane at {version}", host.address, KubeadmPlay(task), details)


def join(change: Change, hosts: Sequence[Host]) -> Iterator[Step]:
    """etcd takes one new member at a time; workers join together."""
    for host in hosts:
        if host.control_plane:
            yield from _join(change, [host], f"join-{host.name}", f"Join {host.name} as a control plane")
    yield from _join(change, [host for host in hosts if not host.control_plane], "join-workers", "Join workers")


def _join(change: Change, hosts: Sequence[Host], id: str, title: str) -> Iterator[Step]:
    def play(host: Host) -> JoinPlay:
        def token(context: StepContext) -> JoinToken:
            certificates = _upload_certificates(change, context) if host.control_plane else None
            # Hosts may join as few as 50 at a time, and the token must last for those that wait.
            return JoinToken(context.token, certificates, minutes=30 + 10 * (len(hosts) // 50))

        def kubeadm_join(context: StepContext) -> Kubeadm:
            return Kubeadm(
                [_installed_kubeadm(host), "join"],
                Operation.JOIN,
                _config(change, host, context),
                also_begins=[Operation.PROOF],
                # No static pod runs before a join, so until then the name points straight at a control plane.
                hosts_line=_hosts_line(change, context.control_plane),
            )

        wait = ControlPlaneVersion(host.endpoint, change.target.tag, steady=1) if host.control_plane else None
        return JoinPlay(Late(token), Late(kubeadm_join), wait)

    yield from step(id, title, hosts, play, lambda host: [f"kubeadm join, as {host.name} at {host.ip}"])


def _hosts_line(change: Change, control_plane: Host) -> str | None:
    return change.endpoint_name and f"{control_plane.ip} {change.endpoint_name}"


def _config(change: Change, host: Host, context: StepContext) -> str:
    direct = (context.control_plane.facts.api.url if context.control_plane.facts.api else "").removeprefix("https://")
    return join_config(
        change.spec,
        change.target,
        kubeadm.identity(change, host),
        control_plane=host.control_plane,
        endpoint=(
            change.endpoint
            if ":" in change.endpoint
            else change.endpoint and f"{change.endpoint}:{change.spec.api_port}"
        )
        or direct,
        token=context.token,
        ca_hash=context.ca_hash,
        certificate_key=context.certificate_key if host.control_plane else None,
    )


def _upload_certificates(change: Change, context: StepContext) -> KubeadmCommand:
    delegate = context.control_plane
    phase = ["init", "phase", "upload-certs", "--upload-certs", "--skip-certificate-key-print"]
    config = kubeadm.phase_config(change, delegate, change.target, certificateKey=context.certificate_key)
    return KubeadmCommand([_installed_kubeadm(delegate), *phase], config)


def _installed_kubeadm(host: Host) -> str:
    return host.facts.tools.get("kubeadm", f"{binaries.BIN}/kubeadm")
