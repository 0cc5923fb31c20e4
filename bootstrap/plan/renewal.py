"""Renewing certificates, without the API: it may be down because they have expired."""

from collections.abc import Iterator
from datetime import timedelta

from bootstrap.knowledge import behaviours
from bootstrap.model.change import Change
from bootstrap.model.roster import KUBELET_CERTIFICATE, Host
from bootstrap.plan import kubeadm
from bootstrap.plan.endpoint import rotation
from bootstrap.plan.late import Delegate
from bootstrap.plan.plays import KubeadmPlay, KubeletCertPlay, RestartPlay
from bootstrap.plan.steps import Step, step
from bootstrap.plan.virtual_ip import hand_over
from playbooks.module_utils.kw_inputs import ControlPlaneVersion, Kubeadm, KubeadmCommand
from playbooks.module_utils.kw_operations import Operation

# A kubelet replaces its own year-long certificate before only this much is left.
OVERDUE = timedelta(days=30)


def renewal_steps(change: Change) -> Iterator[Step]:
    control_planes = change.roster.control_planes

    def renew(host: Host) -> KubeadmPlay:
        argv = [*_kubeadm(change, host), "certs", "renew", "all"]
        return KubeadmPlay(Kubeadm(argv, Operation.RENEW, _config(change, host)))

    def sign(host: Host) -> KubeletCertPlay:
        signer, user = control_planes[0], ["--org=system:nodes", f"--client-name=system:node:{host.name}"]
        command = KubeadmCommand([*_kubeadm(change, signer), "kubeconfig", "user", *user], _config(change, signer))
        return KubeletCertPlay(command, Delegate(signer.address))

    # All at once: an etcd member with a new certificate cannot come up beside peers whose own have expired.
    yield from step("renew", "Renew the control planes' certificates", control_planes, renew)
    overdue = [host for host in change.roster.members if _kubelet_is_overdue(change, host)]
    yield from step("kubelet-certificates", "Give kubelets new client certificates", overdue, sign)
    # While one serves, etcd has a quorum to keep. Those that are down go first.
    serving = any(host.serves_api for host in control_planes)
    in_turn = sorted(control_planes, key=lambda host: host.serves_api)
    for batch in [(host,) for host in in_turn] if serving else [control_planes]:
        yield from rotation(change, batch[0], f"out-{batch[0].name}") if serving else ()
        title = f"Restart the control plane on {', '.join(host.name for host in batch)}"
        yield from step(f"restart-{batch[0].name}", title, batch, lambda host: _restart(change, host))
    # With the expired admin.conf that it started with, kube-vip tries to be elected for ever.
    for host in () if serving else control_planes:
        yield from hand_over(change, host, f"renewed-{host.name}")
    yield from rotation(change, None, "in")


def _restart(change: Change, host: Host) -> RestartPlay:
    return RestartPlay(ControlPlaneVersion(host.endpoint, max(host.component_versions, default=change.version).tag))


def _kubeadm(change: Change, host: Host) -> list[str]:
    return [host.facts.tools.get("kubeadm", "kubeadm"), *["alpha"] * (change.version in behaviours.KUBEADM_ALPHA_CERTS)]


def _config(change: Change, host: Host) -> str:
    return kubeadm.phase_config(change, host, min(host.facts.kubeadm or change.version, change.version))


def _kubelet_is_overdue(change: Change, host: Host) -> bool:
    by_path = host.facts.certificates
    certificate = by_path.get("/etc/kubernetes/kubelet.conf") or by_path.get(KUBELET_CERTIFICATE)
    return certificate is None or certificate.not_after - change.facts.taken < OVERDUE
