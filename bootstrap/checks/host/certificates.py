"""Each host's certificates, and how long they have left."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from ipaddress import ip_address
from typing import Any

from bootstrap.core.findings import Finding, blocker, warning
from bootstrap.core.text import counted
from bootstrap.probe.host import SERVING, Certificate
from bootstrap.probe.roster import Host, Roster

RENEW = "kubewright certs --renew"
CA_KEY = "/etc/kubernetes/pki/ca.key"
SOON_DAYS = 30
_NEW_CA = "replace the CA: https://kubernetes.io/docs/tasks/tls/manual-rotation-of-ca-certificates/"


class Kind(StrEnum):
    AUTHORITY = "authority"
    """No renewal replaces it."""
    CONTROL_PLANE = "control-plane"
    """kubeadm renews it, also in an upgrade."""
    KUBELET = "kubelet"
    """A kubelet's client certificate, which kubeadm's renewal leaves out."""
    OTHER = "other"


KUBEADMS = {
    *(f"/etc/kubernetes/{name}.conf" for name in ("admin", "super-admin", "controller-manager", "scheduler")),
    *(f"/etc/kubernetes/pki/apiserver{name}.crt" for name in ("", "-kubelet-client", "-etcd-client")),
    *(f"/etc/kubernetes/pki/etcd/{name}.crt" for name in ("server", "peer", "healthcheck-client")),
    "/etc/kubernetes/pki/front-proxy-client.crt",
}
_AUTHORITIES = {f"/etc/kubernetes/pki/{name}.crt" for name in ("ca", "front-proxy-ca", "etcd/ca")}
_KUBELETS = {"/var/lib/kubelet/pki/kubelet-client-current.pem", "/etc/kubernetes/kubelet.conf"}


@dataclass(frozen=True)
class Expiry:
    host: str
    node: str
    path: str
    kind: Kind
    expires: datetime
    days_left: int
    """Whole days; negative once it has expired."""
    due: bool
    """Its end is near for a certificate of its lifetime: a short-lived one that is rotated in time never is."""
    renewable: bool
    """False for a CA, and on a control plane that lacks the CA's key."""

    @property
    def expired(self) -> bool:
        return self.days_left < 0

    def to_json(self) -> dict[str, Any]:
        return {
            "host": self.host,
            "node": self.node,
            "path": self.path,
            "kind": self.kind.value,
            "expires": self.expires.isoformat(timespec="seconds"),
            "daysLeft": self.days_left,
        }


def expiries(roster: Roster, now: datetime) -> list[Expiry]:
    """Of every member, in the file's order."""
    return [expiry for host in roster.members for expiry in host_expiries(host, now)]


def host_expiries(host: Host, now: datetime) -> list[Expiry]:
    """The soonest first."""
    found = (_expiry(host, certificate, now) for certificate in host.facts.certificates.values())
    return sorted(found, key=lambda expiry: (expiry.expires, expiry.path))


def expiry_findings(found: Iterable[Expiry]) -> Iterator[Finding]:
    """A component whose certificate has expired can neither serve nor connect, and kubeadm then fails too."""
    groups: dict[tuple[str, Kind, bool], list[Expiry]] = {}
    for expiry in found:
        if expiry.due and expiry.kind is not Kind.OTHER:
            groups.setdefault((expiry.host, expiry.kind, expiry.expired), []).append(expiry)
    for (host, kind, expired), group in groups.items():
        first = min(group, key=lambda expiry: expiry.expires)
        others = f" (as {counted(len(group) - 1, 'other certificate')})" if len(group) > 1 else ""
        when = f"{first.expires:%Y-%m-%d %H:%M} UTC{others}"
        fix = RENEW if first.renewable else _NEW_CA if kind is Kind.AUTHORITY else "have the external CA sign a new one"
        place = {"host": host, "file": first.path}
        if not expired:
            yield warning("certificate-expiring", f"it expires on {when}", fix, **place)
        elif kind is Kind.KUBELET:
            message = f"the kubelet's client certificate expired on {when}, so the kubelet will not start again"
            yield blocker("kubelet-certificate-expired", message, fix, **place)
        else:
            yield blocker("certificate-expired", f"it expired on {when}", fix, **place)


def is_served_as(host: Host, name: str) -> bool:
    """Whether a client that asks for this name or address accepts the host's API server."""
    names = (
        {each.lower() for each in host.facts.certificates[SERVING].names}
        if SERVING in host.facts.certificates
        else set()
    )
    with suppress(ValueError):
        return str(ip_address(name)) in names
    return bool(names & {name.lower(), f"*.{name.lower().partition('.')[2]}"})


def _expiry(host: Host, certificate: Certificate, now: datetime) -> Expiry:
    path, left = certificate.path, certificate.not_after - now
    kinds = ((Kind.AUTHORITY, _AUTHORITIES), (Kind.CONTROL_PLANE, KUBEADMS), (Kind.KUBELET, _KUBELETS))
    kind = next((kind for kind, paths in kinds if path in paths), Kind.OTHER)
    # The kubelet rotates its file at the latest when nine tenths of the lifetime have passed.
    rotated = path.endswith("-current.pem") and left > (certificate.not_after - certificate.not_before) / 10
    due = left.days < SOON_DAYS and not rotated
    renewable = kind is not Kind.AUTHORITY and (CA_KEY in host.facts.paths or not host.control_plane)
    return Expiry(host.address, host.name, path, kind, certificate.not_after, left.days, due, renewable)
