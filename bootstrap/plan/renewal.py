"""Renewing certificates, without the API: it may be down because they have expired."""

from collections.abc import Iterator
from datetime import timedelta
from typing import Any

from bootstrap.checks.change import Change
from bootstrap.core.findings import Finding, blocker
from bootstrap.core.versions import Minor
from bootstrap.plan import kubeadm
from bootstrap.plan.endpoint import rotation
from bootstrap.plan.goals import RenewCertificates
from bootstrap.plan.late import Via
from bootstrap.plan.steps import Plan, Step, step
from bootstrap.probe.host import CA
from bootstrap.probe.roster import KUBELET_CERTIFICATE, Host

# A kubelet replaces its own year-long certificate before only this much is left.
OVERDUE = timedelta(days=30)


def plan_renewal(change: Change) -> Plan:
    return Plan(
        RenewCertificates(),
        f"Renew the certificates of {change.spec.cluster.name}",
        findings=change.facts.failures,
        refusals=tuple(_authority_can_sign(change)),
        steps=tuple(_steps(change)),
        current=change.roster.version,
    )


def _steps(change: Change) -> Iterator[Step]:
    control_planes = change.roster.control_planes

    def renew(host: Host) -> dict[str, Any]:
        argv = [*_kubeadm(change, host), "certs", "renew", "all"]
        return {"kubeadm": {"argv": argv, "config": _config(change, host), "work": "renew"}}

    def reissue(host: Host) -> dict[str, Any]:
        signer = control_planes[0]
        argv = [*_kubeadm(change, signer), "kubeconfig", "user", "--org=system:nodes"]
        issue = {"argv": [*argv, f"--client-name=system:node:{host.name}"], "config": _config(change, signer)}
        return {"via": Via(signer.address), "issue": issue}

    # All at once: an etcd member with a new certificate cannot come up beside peers whose own have expired.
    yield from step("renew", "Renew the control planes' certificates", "kubeadm", control_planes, renew)
    overdue = [host for host in change.roster.members if _kubelet_is_overdue(change, host)]
    yield from step("kubelet-certificates", "Give kubelets new client certificates", "reissue", overdue, reissue)
    # While one serves, etcd has a quorum to keep. Those that are down go first.
    serving = any(host.serves_api for host in control_planes)
    in_turn = sorted(control_planes, key=lambda host: host.serves_api)
    for batch in [(host,) for host in in_turn] if serving else [control_planes]:
        yield from rotation(change, batch[0], f"out-{batch[0].name}") if serving else ()
        title = f"Restart the control plane on {', '.join(host.name for host in batch)}"
        yield from step(f"restart-{batch[0].name}", title, "restart", batch, lambda host: _restart(change, host))
    yield from rotation(change, None, "in")


def _restart(change: Change, host: Host) -> dict[str, Any]:
    return {"restart": {"runtime": host.endpoint, "version": max(host.component_versions, default=change.version).tag}}


def _kubeadm(change: Change, host: Host) -> list[str]:
    return [host.facts.tools.get("kubeadm", "kubeadm"), *["alpha"] * (change.version.branch < Minor(1, 20))]


def _config(change: Change, host: Host) -> str:
    return kubeadm.phase_config(change, host, min(host.facts.kubeadm or change.version, change.version))


def _kubelet_is_overdue(change: Change, host: Host) -> bool:
    found = host.facts.certificates
    certificate = found.get("/etc/kubernetes/kubelet.conf") or found.get(KUBELET_CERTIFICATE)
    return certificate is None or certificate.not_after - change.facts.taken < OVERDUE


def _authority_can_sign(change: Change) -> Iterator[Finding]:
    """kubeadm renews only with the CA's key at hand, and a CA that has not itself expired."""
    for host in change.roster.control_planes:
        if CA.replace(".crt", ".key") not in host.facts.paths:
            fix = "have the external CA sign the requests that `kubeadm certs generate-csr` makes"
            yield blocker("renewal-no-key", "the CA's key is not on this host", fix, host=host.address)
        elif host.facts.certificates[CA].not_after < change.facts.taken:
            fix = "rotate the CA by hand; Kubewright renews only what it has signed"
            yield blocker("renewal-ca-expired", "the CA itself has expired", fix, host=host.address)
