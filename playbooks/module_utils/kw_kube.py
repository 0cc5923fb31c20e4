"""The API server and the etcd member of the control plane that this code runs on."""

from __future__ import annotations

import http.client
import json
import re
import ssl
from pathlib import Path
from typing import Any, Sequence
from urllib.parse import urlsplit

from .kw_host import Failure, read, run

KUBERNETES = Path("/etc/kubernetes")
MANIFESTS = KUBERNETES / "manifests"


def flag(component: str, name: str) -> str | None:
    """A flag's value in a static pod's manifest."""
    found = re.findall(rf"--{name}=([^\s\"']+)", read(MANIFESTS / f"{component}.yaml"))
    return str(found[-1]) if found else None


def own_server() -> str:
    address = flag("kube-apiserver", "advertise-address") or "127.0.0.1"
    return f"https://{f'[{address}]' if ':' in address else address}:{flag('kube-apiserver', 'secure-port')}"


def kubectl_command(*words: object) -> list[object]:
    """This host's own API server is asked, not whichever the endpoint leads to."""
    admin = KUBERNETES / "admin.conf"
    return [
        "kubectl",
        f"--kubeconfig={admin}",
        f"--server={own_server()}",
        "--cache-dir=/run/kubewright/kubectl",
        *words,
    ]


def kubectl(*words: object, stdin: str = "", timeout: float = 60) -> str:
    return run(*kubectl_command(*words), stdin=stdin, timeout=timeout)


def get(path: str) -> Any:
    return json.loads(kubectl("get", "--raw", path, "--request-timeout=10s"))


def is_ready(item: dict[str, Any]) -> bool:
    conditions = item.get("status", {}).get("conditions", [])
    return any(each["type"] == "Ready" and each["status"] == "True" for each in conditions)


def fetch(url: str, body: object = None, identity: tuple[str, str] | None = None, also: Sequence[int] = ()) -> str:
    """One request to a component on this host, so there is no peer to verify."""
    parts = urlsplit(url)
    connection = http.client.HTTPConnection(parts.netloc, timeout=5)
    if parts.scheme == "https":
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        if identity:
            context.load_cert_chain(*identity)
        connection = http.client.HTTPSConnection(parts.netloc, timeout=5, context=context)
    try:
        connection.request("GET" if body is None else "POST", parts.path, None if body is None else json.dumps(body))
        response = connection.getresponse()
        text = response.read().decode("utf-8", "replace")
    except (OSError, http.client.HTTPException) as error:
        raise Failure(f"{url}: {error}") from None
    finally:
        connection.close()
    if response.status not in (200, *also):
        failing = [line for line in text.splitlines() if not line.startswith("[+]")]
        raise Failure(f"{url}: {response.status} {' '.join(failing)[:300]}")
    return text


def etcd_client() -> tuple[str, str, str, str]:
    """The URL, CA, certificate and key by which the API server reaches this host's etcd member."""
    url, ca, certificate, key = (
        flag("kube-apiserver", f"etcd-{name}") or "" for name in ("servers", "cafile", "certfile", "keyfile")
    )
    return url.split(",")[0], ca, certificate, key


def etcd(path: str, body: object = None) -> Any:
    url, _, certificate, key = etcd_client()
    return json.loads(fetch(url + path, body, (certificate, key)))
