"""Asks of a rehearsed control plane what `kubeadm join` and a new kubelet ask of the real one."""

from __future__ import annotations

import base64
import secrets
from typing import Any, Iterator

from .kw_host import Failure, require, until
from .kw_readback import Copy
from .kw_sandbox import Refusal, refused

PATIENCE_SECONDS = 30
SYSTEM = "/api/v1/namespaces/kube-system"
REQUESTS = "/apis/certificates.k8s.io/v1/certificatesigningrequests"
# The standard library cannot make one. It is for system:node:kubewright-rehearsal, and its key was never stored.
REQUEST = b"""\
-----BEGIN CERTIFICATE REQUEST-----
MIH9MIGkAgEAMEIxFTATBgNVBAoMDHN5c3RlbTpub2RlczEpMCcGA1UEAwwgc3lz
dGVtOm5vZGU6a3ViZXdyaWdodC1yZWhlYXJzYWwwWTATBgcqhkjOPQIBBggqhkjO
PQMBBwNCAAQGvkkLVeZJ1KRpxwo7sPMJjtefmb3oPW+o73QEK2V2AuumoHjJRgt2
tNUAvE26OviMPTWHBVMoAPK7humX+UuIoAAwCgYIKoZIzj0EAwIDSAAwRQIgIwy7
Qxk56+YD5dZ2v6QoUKqPXho2/tdX+e6HU+YEIbYCIQDvfFQDPwXM/BwNxNtyJjG+
wZ+9WFycVKlAqtR4w58pOg==
-----END CERTIFICATE REQUEST-----
"""


def try_join(copy: Copy) -> Iterator[dict[str, Any]]:
    try:
        token = _new_token(copy)
        until(lambda: _discover(copy, token), PATIENCE_SECONDS)
        copy.ask(f"{SYSTEM}/configmaps/kubeadm-config", "a new node cannot read kubeadm-config", token=token)
        path = _request_certificate(copy, token)
        until(lambda: _require_certificate(copy, path, token), PATIENCE_SECONDS)
    except Failure as failure:
        yield refused(Refusal("join", str(failure)))


def _new_token(copy: Copy) -> str:
    name, secret = secrets.token_hex(3), secrets.token_hex(8)
    data = {
        "token-id": name,
        "token-secret": secret,
        "usage-bootstrap-authentication": "true",
        "usage-bootstrap-signing": "true",
        "auth-extra-groups": "system:bootstrappers:kubeadm:default-node-token",
    }
    item = {"metadata": {"name": f"bootstrap-token-{name}"}, "type": "bootstrap.kubernetes.io/token"}
    copy.ask(f"{SYSTEM}/secrets", "a bootstrap token cannot be stored", {**item, "stringData": data})
    return f"{name}.{secret}"


def _discover(copy: Copy, token: str) -> None:
    path = "/api/v1/namespaces/kube-public/configmaps/cluster-info"
    data = copy.ask(path, "a new node, which has no credentials yet, cannot read cluster-info", token="")["data"]
    require(f"jws-kubeconfig-{token[:6]}" in data, "the controller manager does not sign cluster-info for a new token")


def _request_certificate(copy: Copy, token: str) -> str:
    spec = {
        "request": base64.b64encode(REQUEST).decode(),
        "signerName": "kubernetes.io/kube-apiserver-client-kubelet",
        "usages": ["digital signature", "key encipherment", "client auth"],
    }
    item = {"metadata": {"generateName": "csr-"}, "spec": spec}
    created = copy.ask(REQUESTS, "a new kubelet cannot ask for its certificate", item, token=token)
    return f"{REQUESTS}/{created['metadata']['name']}"


def _require_certificate(copy: Copy, path: str, token: str) -> None:
    status: dict[str, Any] = copy.ask(path, "a new kubelet cannot read its certificate", token=token)["status"]
    lacking = "sign" if status.get("conditions") else "approve"
    require(status.get("certificate"), f"the controller manager does not {lacking} a new kubelet's certificate")
