"""Certificates and their authorities."""

from collections.abc import Iterator

from bootstrap.checks.affected import kubelet_flags, warning_if
from bootstrap.checks.change import Change
from bootstrap.checks.course import blocking_if, control_plane_stops
from bootstrap.checks.host.certificates import CA_KEY, KUBEADMS, RENEW, Kind, expiries, expiry_findings
from bootstrap.checks.registry import check
from bootstrap.core.findings import Finding, blocker, warning
from bootstrap.probe.roster import KUBELET_CERTIFICATE

KUBELET_CONF = "/etc/kubernetes/kubelet.conf"


@check
def certificates_are_valid(change: Change) -> Iterator[Finding]:
    wanted = change.spec.get("UpgradeConfiguration", "apply", "certificateRenewal", default=True)
    renews = wanted and control_plane_stops(change)
    yield from expiry_findings(
        each
        for each in expiries(change.roster, change.facts.taken)
        if not (renews and each.kind is Kind.CONTROL_PLANE and each.renewable and each.days_left > 0)
    )


@check
def certificates_are_there(change: Change) -> Iterator[Finding]:
    """A component runs on with a certificate that was deleted or damaged, and does not come back from a restart."""
    for host in change.roster.members:
        named = {value for pod in host.facts.static_pods for _, value in pod.flags if value.endswith(".crt")}
        fixes = dict.fromkeys(sorted(named & KUBEADMS), "put it back from a backup, or have kubeadm issue it anew")
        if KUBELET_CONF not in host.facts.certificates and "cert-dir" not in kubelet_flags(change, host):
            fixes[KUBELET_CERTIFICATE] = RENEW
        for path in (path for path in fixes if path not in host.facts.certificates):
            message = "it is missing, or holds no certificate"
            found = blocker("certificate-missing", message, fixes[path], host=host.address, file=path)
            yield warning_if(not change.upgrading, found)


@check
def the_cluster_can_sign(change: Change) -> Iterator[Finding]:
    """Without the CA's key, an upgrade renews no certificate, and a host that joins never gets one."""
    for host in change.roster.control_planes:
        if CA_KEY not in host.facts.paths and (change.roster.joining or control_plane_stops(change)):
            harm = "no certificate is signed for a host that joins" if change.roster.joining else "it renews nothing"
            yield Finding(
                "ca-key-missing",
                blocking_if(change.roster.joining),
                f"the CA's key is not here, so kubeadm takes the CA for an external one: {harm}",
                "copy it from another control plane or a backup; with an external CA, have certificates signed there",
                host=host.address,
                file=CA_KEY,
            )


@check
def kubelets_use_the_rotated_certificate(change: Change) -> Iterator[Finding]:
    """A kubelet whose kubeconfig holds its first certificate no longer starts once that one has expired."""
    for host in change.roster.members:
        if KUBELET_CONF in host.facts.certificates and KUBELET_CERTIFICATE in host.facts.certificates:
            yield warning(
                "kubelet-certificate-embedded",
                "it holds a certificate of its own, which the kubelet's rotation does not renew",
                rf"sed -i -E 's#(client-(certificate|key))-data: .*#\1: {KUBELET_CERTIFICATE}#' {KUBELET_CONF}",
                host=host.address,
                file=KUBELET_CONF,
            )
