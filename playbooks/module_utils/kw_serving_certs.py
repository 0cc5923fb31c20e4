"""What a control plane's timer runs: approves a kubelet's request for a serving certificate, and no other."""

from __future__ import annotations

import base64
import ipaddress
import json
import re
from pathlib import Path
from typing import Any, Iterator, Mapping, Sequence

from . import kw_kube
from .kw_host import Failure, read, require

UNIT = "kubewright-approver"
SETTINGS = Path("/etc/kubewright/nodes.json")
CODE = Path("/usr/local/lib/kubewright/approver/code.zip")
SIGNER = "kubernetes.io/kubelet-serving"
REQUESTS = "/apis/certificates.k8s.io/v1/certificatesigningrequests"
APPROVED = {"type": "Approved", "status": "True", "reason": "Kubewright", "message": "The node is in the config file."}
# In DER: two object identifiers, and the tags of a name and an address in the second.
COMMON_NAME, ALTERNATIVE_NAMES = (6, bytes([85, 4, 3])), (6, bytes([85, 29, 17]))
DNS, IP = 0x82, 0x87


def approve() -> dict[str, str]:
    """Gives, by requester, why a request was left pending."""
    nodes, refused = json.loads(read(SETTINGS))["nodes"], {}
    for item in kw_kube.get(f"{REQUESTS}?fieldSelector=spec.signerName%3D{SIGNER}")["items"]:
        if item.get("status", {}).get("conditions"):
            continue
        if reason := refusal(item["spec"], nodes):
            refused[item["spec"].get("username", "")] = reason
            continue
        url = f"{kw_kube.own_server()}{REQUESTS}/{item['metadata']['name']}/approval"
        approved = {**item, "status": {"conditions": [APPROVED]}}
        status, text = kw_kube.exchange(url, approved, tls=kw_kube.as_admin(), method="PUT")
        # Another control plane may have been quicker.
        require(status in (200, 409), kw_kube.complaint(text))
    return refused


def refusal(spec: Mapping[str, Any], nodes: Mapping[str, Sequence[str]]) -> str | None:
    """`nodes` has each Node's addresses. The API server vouches for `username`, and the signer checks the usages."""
    user = spec.get("username", "")
    name = user[len("system:node:") :]
    if not user.startswith("system:node:") or "system:nodes" not in spec.get("groups", ()) or name not in nodes:
        return "it is not from a node of the config file"
    try:
        blocks = re.findall(rb"-----BEGIN[^\n]*\n([A-Za-z0-9+/=\s]*)-----END", pem := base64.b64decode(spec["request"]))
        if len(blocks) != 1 or pem.count(b"-----BEGIN") != 1:
            raise ValueError("not one PEM block")
        request = base64.b64decode(blocks[0])
        subjects = [value for _, value in _values(request, COMMON_NAME)]
        lists = [names for _, value in _values(request, ALTERNATIVE_NAMES) for _, names in _elements(value)]
        asked = {element for names in lists for element in _elements(names)}
    except (ValueError, IndexError, RecursionError):
        return "it cannot be read"
    own = {(DNS, name.encode()), *((IP, ipaddress.ip_address(address).packed) for address in nodes[name])}
    if subjects != [user.encode()] or not asked or not asked <= own:
        return f"it asks for other names than {', '.join([name, *nodes[name]])}"
    return None


def _elements(der: bytes) -> Iterator[tuple[int, bytes]]:
    """Each one's tag and content. The standard library reads no certificate request."""
    while der:
        start = 2 + (der[1] & 0x7F if der[1] & 0x80 else 0)
        end = start + (int.from_bytes(der[2:start], "big") if der[1] & 0x80 else der[1])
        if end > len(der) or der[0] & 0x1F == 0x1F:
            raise ValueError("not DER")
        yield der[0], der[start:end]
        der = der[end:]


def _values(der: bytes, identifier: tuple[int, bytes]) -> Iterator[tuple[int, bytes]]:
    """All that follows this object identifier in a sequence, at any depth, but for the mark of a critical extension."""
    elements = list(_elements(der))
    if elements[:1] == [identifier]:
        yield from (element for element in elements[1:] if element[0] != 1)
    for tag, content in elements:
        if tag & 0x20:
            yield from _values(content, identifier)


if __name__ == "__main__":
    try:
        for requester, cause in approve().items():
            print(f"<4>a request of {requester!r} stays pending: {cause}")
    except (Failure, OSError) as failure:
        # The API server is restarting. The timer comes again.
        print(f"<4>{failure}")
