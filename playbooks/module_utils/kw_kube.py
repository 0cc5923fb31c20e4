"""The API server and the etcd member of the control plane that this code runs on."""

from __future__ import annotations

import base64
import http.client
import json
import re
import ssl
import tempfile
from pathlib import Path
from typing import Any, Sequence

from .kw_host import Failure, read, require, run

KUBERNETES = Path("/etc/kubernetes")
MANIFESTS = KUBERNETES / "manifests"
KUBE_VIP = MANIFESTS / "kubewright-kube-vip.yaml"
# The ssl module names it only from Python 3.10.
PARTIAL_CHAIN = 0x80000


def flag(component: str, name: str) -> str | None:
    """A flag's value in a static pod's manifest."""
    values = re.findall(rf"--{name}=([^\s\"']+)", read(MANIFESTS / f"{component}.yaml"))
    return str(values[-1]) if values else None


def read_manifest(path: Path, program: str = "kubectl") -> Any:
    """The standard library reads no YAML."""
    return json.loads(run(program, "patch", "--local", "--type=merge", "--patch={}", "--output=json", "-f", path))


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


def ask(path: str) -> str:
    status, text = exchange(own_server() + path, tls=as_admin(), timeout=10)
    require(status == 200, f"{path}: {status} {complaint(text)}")
    return text


def get(path: str) -> Any:
    return json.loads(ask(path))


def own_node(name: str) -> Any:
    """As its kubelet reads it, so that a worker can ask too."""
    path = KUBERNETES / "kubelet.conf"
    server = "".join(re.findall(r"\bserver\"?: *[\"']?([^\s\"',]+)", read(path))[:1]).rstrip("/")
    status, text = exchange(f"{server}/api/v1/nodes/{name}", tls=_credentials(path))
    require(status == 200, f"the Node {name}: {status} {complaint(text)}")
    return json.loads(text)


def as_admin() -> ssl.SSLContext:
    return _credentials(KUBERNETES / "admin.conf")


def _credentials(kubeconfig: Path) -> ssl.SSLContext:
    """kubectl would cost a tenth of a second for each request."""
    text = read(kubeconfig)
    if any(text.count(name) > 1 for name in ("certificate-authority", "client-certificate")):
        # Only kubectl can tell which are the current context's.
        text = run("kubectl", f"--kubeconfig={kubeconfig}", "config", "view", "--minify", "--flatten")

    def pem(name: str) -> str:
        match = re.search(rf"\b{name}(-data)?\"?: *[\"']?([^\s\"',]+)", text)
        if not match:
            raise Failure(f"{kubeconfig} has no {name}")
        return base64.b64decode(match[2]).decode() if match[1] else read(KUBERNETES / match[2])

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.load_verify_locations(cadata=pem("certificate-authority"))
    # The cluster's CA may be an intermediate, which Go trusts without its root.
    context.verify_flags |= PARTIAL_CHAIN
    with tempfile.TemporaryFile("w", dir="/dev/shm") as file:
        print(pem("client-certificate"), pem("client-key"), sep="\n", file=file, flush=True)
        context.load_cert_chain(f"/proc/self/fd/{file.fileno()}")
    return context


def is_ready(item: dict[str, Any]) -> bool:
    conditions = item.get("status", {}).get("conditions", [])
    return any(condition["type"] == "Ready" and condition["status"] == "True" for condition in conditions)


def unverified(identity: tuple[str, str] | None = None) -> ssl.SSLContext:
    """For a component on this host, where there is no peer to verify."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    if identity:
        context.load_cert_chain(*identity)
    return context


class RequestFailed(Failure):
    def __init__(self, url: str, cause: str) -> None:
        super().__init__(f"{url}: {cause}")
        self.cause = cause


def exchange(
    url: str,
    body: object = None,
    *,
    tls: ssl.SSLContext,
    accept: str = "application/json, */*",
    timeout: float = 5,
    method: str = "POST",
) -> tuple[int, str]:
    """One request, through no proxy: with no body, a GET. Gives the status and the text."""
    scheme, _, server, target = url.split("/", 3)
    connection = http.client.HTTPConnection(server, timeout=timeout)
    if scheme == "https:":
        connection = http.client.HTTPSConnection(server, timeout=timeout, context=tls)
    try:
        method, sent = ("GET", None) if body is None else (method, json.dumps(body))
        patch = {"Content-Type": "application/merge-patch+json"} if method == "PATCH" else {}
        connection.request(method, f"/{target}", sent, {"Accept": accept, **patch})
        response = connection.getresponse()
        return response.status, response.read().decode("utf-8", "replace")
    except (OSError, http.client.HTTPException) as error:
        raise RequestFailed(url, str(error)) from None
    finally:
        connection.close()


def complaint(text: str) -> str:
    """What a refusal says: a Status's message, or the health checks that fail."""
    try:
        return str(json.loads(text)["message"])
    except (ValueError, LookupError, TypeError):
        return " ".join(line for line in text.splitlines() if not line.startswith("[+]"))[:1000]


def fetch(
    url: str, body: object = None, identity: tuple[str, str] | None = None, also: Sequence[int] = (), **options: Any
) -> str:
    """`options` are those of `exchange`."""
    status, text = exchange(url, body, tls=unverified(identity), **options)
    if status not in (200, *also):
        raise RequestFailed(url, f"{status} {complaint(text)}")
    return text


def etcd_client() -> tuple[str, str, str, str]:
    """The URL, CA, certificate and key by which the API server reaches this host's etcd member."""
    url, ca, certificate, key = (
        flag("kube-apiserver", f"etcd-{name}") or "" for name in ("servers", "cafile", "certfile", "keyfile")
    )
    return url.split(",")[0], ca, certificate, key


def etcd(path: str, body: object = None, timeout: float = 5) -> Any:
    url, _, certificate, key = etcd_client()
    return json.loads(fetch(url + path, body, (certificate, key), timeout=timeout))
