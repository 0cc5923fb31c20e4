"""Ends the kubelet's idle waits while a static pod is replaced. No manifest is touched, so every rollback stays.

- A new pod that finds the old one running is tried again only after 10 to 15 s, or once its mirror pod changes.
- A new mirror pod, whose phase kubeadm waits for, gets it only when the pod is next looked at, up to a minute later.
- Before it starts a new etcd, the kubelet deletes the mirror pod, through an API server that waits 34 s for etcd.
- An API server that is told to stop closes its port, and then waits for its watches until it is killed 30 s later.
- A new controller manager or scheduler waits 15 s for the lease of the old one, which does not give it up.
"""

from __future__ import annotations

import json
import socket
import threading
import time
from contextlib import contextmanager, suppress
from datetime import datetime
from typing import Iterator, NamedTuple, Sequence
from urllib.parse import urlsplit

from .kw_cri import Container, Cri
from .kw_evidence import journal
from .kw_host import Failure, attempt, log, read
from .kw_kube import MANIFESTS, as_admin, exchange, flag, own_server
from .kw_pods import COMPONENTS, LEADERS, present, stop

API_SERVER = "kube-apiserver"
RETRY_SECONDS = 16
"""By then the kubelet has tried the new pod again, even if its log does not tell."""
RECONNECT_SECONDS = 5
"""For the kubelet to start the new etcd, once its request has failed."""
REQUEST_SECONDS = 5
"""For the requests that an API server had taken before it closed its port."""


class Replacement(NamedTuple):
    old: Container
    since: float


@contextmanager
def without_waits(runtime: str | None) -> Iterator[None]:
    """Whatever goes wrong in here only leaves a wait as long as it was."""
    over = threading.Event()

    def watch(pods: StaticPods) -> None:
        while not over.is_set():
            with suppress(Failure, OSError, ValueError):
                pods.look(time.monotonic())
            over.wait(0.4)

    with suppress(OSError, ValueError):
        if runtime:
            threading.Thread(target=watch, args=(StaticPods(runtime),), daemon=True).start()
    try:
        yield
    finally:
        over.set()


def stop_for_new_kubelet(runtime: str) -> None:
    """A kubelet of another minor gives each static pod a new uid, and starts it 2 s before it stops the old one.

    The new pod finds its ports taken, and may be held back for 40 s.
    """
    # Unlike one that is stopped, systemd starts this one again even if the run ends here.
    attempt("systemctl", "kill", "kubelet")
    for name in reversed(present()):
        with suppress(Failure, OSError, ValueError):
            stop(runtime, [name])
            if name in LEADERS:
                _release_lease(runtime, name)


class StaticPods:
    def __init__(self, runtime: str) -> None:
        self._runtime = runtime
        self._manifests = {name: read(MANIFESTS / f"{name}.yaml") for name in present()}
        self._server = urlsplit(own_server())
        self._newest: dict[str, Container] = {}
        self._replaced: dict[str, Replacement] = {}
        self._closed_since: float | None = None
        self._disconnected_at: dict[Replacement, float] = {}
        self._stopped_for: Replacement | None = None

    def look(self, now: float) -> None:
        # Listed first, so that none of them belongs to a manifest that has not been read yet.
        containers = Cri(self._runtime).system(COMPONENTS)
        for name, before in self._manifests.items():
            self._manifests[name] = text = read(MANIFESTS / f"{name}.yaml")
            if text != before and name in self._newest:
                self._replaced[name], self._closed_since = Replacement(self._newest[name], now), None
        self._newest.update((container.name, container) for container in containers)
        for name, replacement in list(self._replaced.items()):
            self._help(name, replacement, containers, now)

    def _help(self, name: str, replacement: Replacement, containers: Sequence[Container], now: float) -> None:
        old = replacement.old
        if any(container.running and container.pod_uid == old.pod_uid for container in containers):
            # A manifest that is put back gives a pod of the same uid, whose container is another.
            if name == API_SERVER and old in containers and self._closed_for(now) > REQUEST_SECONDS:
                self._stop(old, "it had closed its port, and only waited for watches")
        elif name == "etcd" and self._newest[name].pod_uid == old.pod_uid and not _has_other_etcd():
            self._fail_kubelets_request(replacement, now)
        else:
            if name in LEADERS:
                _release_lease(self._runtime, name)
            if not _touch_mirror_pod(old):
                del self._replaced[name]

    def _fail_kubelets_request(self, replacement: Replacement, now: float) -> None:
        """Stopping the API server comes last: each time that it is away, its clients wait longer to watch again."""
        if replacement not in self._disconnected_at:
            seconds = now - replacement.since
            if seconds > RETRY_SECONDS or "Trying to delete pod" in journal("kubelet", f"-{seconds:.0f}s"):
                self._disconnected_at[replacement] = now
                _disconnect_kubelet(self._server.port or 443)
        elif now - self._disconnected_at[replacement] > RECONNECT_SECONDS and self._stopped_for is not replacement:
            self._stopped_for = replacement
            self._stop(self._newest[API_SERVER], "it had no etcd, and the kubelet waited for its answer")

    def _closed_for(self, now: float) -> float:
        try:
            socket.create_connection((self._server.hostname, self._server.port or 443), 1).close()
            self._closed_since = None
        except ConnectionRefusedError:
            self._closed_since = self._closed_since or now
        return now - (self._closed_since or now)

    def _stop(self, container: Container, reason: str) -> None:
        Cri(self._runtime).stop(container.id, 0)
        log.append(f"stopped {API_SERVER}: {reason}")


def _disconnect_kubelet(port: int) -> None:
    """Not every host has `ss`, or a kernel that lets it close a socket."""
    for line in attempt("ss", "-Htnp", f"dport = :{port}").stdout.splitlines():
        if '(("kubelet",' in line:
            attempt("ss", "--kill", "-tn", f"sport = :{line.split()[3].rpartition(':')[2]} and dport = :{port}")
            log.append(f"closed the kubelet's connection to {API_SERVER}, which had no etcd")


def _release_lease(runtime: str, name: str) -> None:
    """The lease is read before the runtime is asked, and written only if it is still the same."""
    url, tls = f"{own_server()}/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/{name}", as_admin()
    status, text = exchange(url, tls=tls, timeout=1)
    lease = json.loads(text) if status == 200 else {}
    holder = lease.get("spec", {}).get("holderIdentity") or ""
    if holder.rpartition("_")[0] != socket.gethostname() or not _is_the_only(name):
        return
    acquired = datetime.fromisoformat(lease["spec"]["acquireTime"].replace("Z", "+00:00")).timestamp()
    if not any(each.running and each.created / 1e9 <= acquired for each in Cri(runtime).system([name])):
        same = {"resourceVersion": lease["metadata"]["resourceVersion"]}
        exchange(url, {"metadata": same, "spec": {"holderIdentity": ""}}, tls=tls, timeout=1, method="PATCH")
        log.append(f"released the lease of the old {name}, which has ended")


def _is_the_only(name: str) -> bool:
    """A lease names its holder by the hostname, which two control planes may share."""
    url = f"{own_server()}/api/v1/namespaces/kube-system/pods?labelSelector=component%3D{name}"
    status, text = exchange(url, tls=as_admin(), timeout=1)
    return status == 200 and len(json.loads(text)["items"]) <= 1


def _has_other_etcd() -> bool:
    return "," in (flag(API_SERVER, "etcd-servers") or "")


def _touch_mirror_pod(old: Container) -> bool:
    """False once it is the new pod's, and has its status."""
    url, tls = f"{own_server()}/api/v1/namespaces/{old.namespace}/pods/{old.pod}", as_admin()
    status, text = exchange(url, tls=tls, timeout=1)
    if status != 200:
        return True
    pod = json.loads(text)
    metadata, phase = pod["metadata"], pod.get("status", {}).get("phase")
    if metadata.get("annotations", {}).get("kubernetes.io/config.hash") != old.pod_uid and phase != "Pending":
        return False
    touched = {"uid": metadata["uid"], "annotations": {"kubewright/replaced": str(time.time())}}
    exchange(url, {"metadata": touched}, tls=tls, timeout=1, method="PATCH")
    return True
