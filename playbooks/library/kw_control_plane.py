"""Has kubeadm write this control plane's certificates and manifests again. What does not come back is put back."""

from __future__ import annotations

import re
import ssl
import time
from pathlib import Path
from typing import Sequence
from urllib.parse import urlsplit

from ..module_utils import kw_evidence, kw_pods, kw_rollback, kw_state
from ..module_utils.kw_contract import HostState, TaskFailure
from ..module_utils.kw_cri import Container, Cri
from ..module_utils.kw_host import Failure, log, read, remove, require, until, write
from ..module_utils.kw_inputs import ControlPlane, Manifest
from ..module_utils.kw_kube import MANIFESTS, ask, own_server
from ..module_utils.kw_module import serve
from ..module_utils.kw_operations import Entry, Operation
from ..module_utils.kw_phase import run_phases
from ..module_utils.kw_static_pods import without_waits

LABEL = kw_rollback.CONTROL_PLANE
STEADY_SECONDS = 8
STARTS = 3
"""The kubelet restarts a container at once, and then after 10 s: a third start is a crash loop."""
ABSENT_SECONDS = 75
PATIENCE_SECONDS = 240


def reconfigure(task: ControlPlane) -> None:
    with without_waits(task.running.runtime):
        _reconfigure(task)


def _reconfigure(task: ControlPlane) -> None:
    runtime, version = task.running.runtime, task.running.version
    paths = [MANIFESTS / f"{manifest.name}.yaml" for manifest in task.manifests]
    if issued := task.certificates:
        paths += [Path(issued.folder, name + end) for name in issued.names for end in (".crt", ".key")]
    kw_rollback.keep(LABEL, paths)
    with kw_state.editing() as state:
        fresh = set(task.unstored) - set(state["begun"])
        kw_state.begin(state, *[Operation.RECONFIGURE] * bool(task.unstored), *task.unstored, *task.also_begins)
    try:
        if issued:
            _issue(task.kubeadm, issued.folder, issued.scratch, issued.names, issued.config)
        for manifest in task.manifests:
            with kw_rollback.timer(LABEL, PATIENCE_SECONDS + 30):
                _rewrite(task, manifest)
                kw_pods.wait_ready(runtime, version, steady=1, seconds=PATIENCE_SECONDS)
    except (Failure, OSError) as failure:
        kw_rollback.put_back(LABEL)
        _end(*fresh)
        try:
            kw_pods.wait_ready(runtime, version, steady=STEADY_SECONDS)
        except Failure as still:
            raise Failure(f"{failure}; the old files are in place again, but {still}") from None
        message = f"the control plane did not come back, so its files were put back: {failure}"
        raise TaskFailure(message, host_state=HostState.ROLLED_BACK) from None
    kw_rollback.forget()
    _end()


def _end(*undone: Entry) -> None:
    with kw_state.editing() as state:
        kw_state.drop(state, Operation.RECONFIGURE, *undone)


def _issue(kubeadm: str, folder: str, scratch: str, names: Sequence[str], config: str) -> None:
    """The API server and etcd read a new certificate without a restart."""
    remove(Path(scratch))
    Path(scratch).mkdir(mode=0o700, parents=True)
    try:
        Path(scratch, "etcd").mkdir()
        for name in ("ca.crt", "ca.key", "etcd/ca.crt", "etcd/ca.key"):
            Path(scratch, name).symlink_to(Path(folder, name))
        run_phases(kubeadm, config, [["certs", name.replace("/", "-")] for name in names])
        for name in names:
            write(Path(folder, f"{name}.key"), read(Path(scratch, f"{name}.key")), 0o600)
            write(Path(folder, f"{name}.crt"), read(Path(scratch, f"{name}.crt")))
    finally:
        remove(Path(scratch))
    if "apiserver" in names:
        server, issued = urlsplit(own_server()), "".join(read(Path(folder, "apiserver.crt")).split())

        def served() -> None:
            shown = ssl.get_server_certificate((server.hostname or "", server.port or 443))
            require("".join(shown.split()) in issued, "the API server still shows its old certificate")

        until(served, 120, 1)


def _rewrite(task: ControlPlane, manifest: Manifest) -> None:
    name, runtime = manifest.name, task.running.runtime
    path = MANIFESTS / f"{name}.yaml"
    before, old = read(path), Cri(runtime).system([name])
    if manifest.phase:
        run_phases(task.kubeadm, task.config, [manifest.phase])
    else:
        # kubeadm writes a manifest's keys in order, so the component's image comes before any init container's.
        write(path, re.sub(r"(?m)^([ -]*image: ).*", rf"\g<1>{manifest.image}", before, count=1), 0o600)
    # An earlier run may have written it, and then what runs is the new one already.
    replaced = {container.id for container in old if not container.running or read(path) != before}
    watch = Watch(name, replaced, time.monotonic())

    def verdict() -> str | None:
        fault = watch.fault(Cri(runtime).system([name]), time.monotonic())
        if not fault and name in ("etcd", "kube-apiserver"):
            ask("/readyz")
        return fault

    if fault := until(verdict, PATIENCE_SECONDS, 1):
        raise Failure(f"{fault}: {_last_error(name if watch.started else 'kubelet')}")
    if name in kw_pods.LEADERS:
        _require_lease(name)
    log.append(f"{name} runs with its new settings")


def _require_lease(name: str) -> None:
    """An API server that is starting refuses it for a moment too, and a standby logs nothing after that."""
    if kw_evidence.refused_lease(before := kw_evidence.gather().get(name, "")):
        time.sleep(STEADY_SECONDS)
        if (after := kw_evidence.gather().get(name, "")) != before and (refusal := kw_evidence.refused_lease(after)):
            raise Failure(f"{name} runs, but {refusal}")


class Watch:
    """One component's containers, from the moment that its manifest changed."""

    def __init__(self, name: str, old: set[str], now: float) -> None:
        self.name, self.old, self.last_ran = name, old, now
        self.started: dict[str, float] = {}

    def fault(self, containers: Sequence[Container], now: float) -> str | None:
        """None once a new one runs steadily. Raises Failure while it is too early to say."""
        running = [container.id for container in containers if container.running]
        for container in containers:
            if container.id not in self.old:
                self.started.setdefault(container.id, now)
        if running:
            self.last_ran = now
        if len(self.started) >= STARTS:
            return f"{self.name} keeps exiting"
        if now - self.last_ran > ABSENT_SECONDS:
            return f"{self.name} does not start"
        steady = running and all(now - self.started.get(id, now) >= STEADY_SECONDS for id in running)
        require(steady, f"{self.name} does not run with its new settings")
        return None


def _last_error(name: str) -> str:
    text = re.sub(r"(?m)^\S+ std(?:out|err) [FP] ", "", kw_evidence.gather().get(name, "")).strip()
    return kw_evidence.last_error(text) or text.rpartition("\n")[2][:400] or "it logged nothing"


if __name__ == "__main__":
    serve(ControlPlane, reconfigure, kw_evidence.gather)
