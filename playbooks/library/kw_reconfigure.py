"""Has kubeadm write this control plane's certificates and manifests anew. What does not come back is put back."""

from __future__ import annotations

import re
import shlex
import ssl
import time
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Iterator, Sequence
from urllib.parse import urlsplit

from ..module_utils import kw_evidence, kw_pods, kw_rollback, kw_state
from ..module_utils.kw_cri import Container, Cri
from ..module_utils.kw_host import Failure, attempt, log, read, remove, require, run, until, which, write
from ..module_utils.kw_kube import MANIFESTS, ask, kubectl_command, own_server
from ..module_utils.kw_module import serve
from ..module_utils.kw_phase import run_phases

WORK = "reconfigure"
GUARD = "kubewright-put-back"
STEADY_SECONDS = 8
STARTS = 3
"""The kubelet restarts a container at once, and then after 10 s: a third start is a crash loop."""
ABSENT_SECONDS = 75
PATIENCE_SECONDS = 240


def reconfigure(
    kubeadm: str,
    config: str,
    manifests: list[dict[str, Any]],
    settle: dict[str, str],
    notes: list[str],
    leaves: Sequence[str] = (),
    certificates: dict[str, Any] | None = None,
) -> None:
    """`notes` stay begun until the configuration is stored, unless all is put back; `leaves` stay even then."""
    paths = [MANIFESTS / f"{each['name']}.yaml" for each in manifests]
    if certificates:
        paths += [
            Path(certificates["folder"], name + end) for name in certificates["names"] for end in (".crt", ".key")
        ]
    kw_rollback.keep(WORK, paths)
    with kw_state.editing() as state:
        fresh = set(notes) - set(state["begun"])
        kw_state.begin(state, WORK, *notes, *leaves)
    try:
        if certificates:
            _issue(kubeadm, **certificates)
        for each in manifests:
            with _guarded():
                _rewrite(kubeadm, config, each["name"], each["phase"], settle["runtime"])
                kw_pods.settle(settle["runtime"], settle["version"], steady=1, seconds=PATIENCE_SECONDS)
    except (Failure, OSError) as failure:
        kw_rollback.put_back(WORK)
        _end(fresh)
        try:
            kw_pods.settle(settle["runtime"], settle["version"], steady=STEADY_SECONDS)
        except Failure as still:
            raise Failure(f"{failure}; the old files are in place again, but {still}") from None
        raise Failure(f"the control plane did not come back, so its files were put back: {failure}") from None
    kw_rollback.forget()
    _end(set())


def _end(undone: set[str]) -> None:
    with kw_state.editing() as state:
        state["begun"] = sorted(set(state["begun"]) - {WORK, *undone})


@contextmanager
def _guarded() -> Iterator[None]:
    """If this run dies and the API server stays down, no later run could plan. systemd then puts the files back."""
    attempt("systemctl", "stop", f"{GUARD}-*.timer")
    ready = shlex.join(map(str, [which("kubectl"), *kubectl_command("get", "--raw", "/readyz")[1:]]))
    script = f"{ready} || cp -rT {kw_rollback.KEPT / WORK} /"
    unit = f"{GUARD}-{time.time_ns()}"
    run("systemd-run", f"--unit={unit}", "--collect", f"--on-active={PATIENCE_SECONDS + 30}", "sh", "-c", script)
    try:
        yield
    finally:
        attempt("systemctl", "stop", f"{unit}.timer")


def _issue(kubeadm: str, folder: str, scratch: str, names: list[str], config: str) -> None:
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


def _rewrite(kubeadm: str, config: str, name: str, phase: list[str], runtime: str) -> None:
    path = MANIFESTS / f"{name}.yaml"
    before, old = read(path), _containers(runtime, name)
    run_phases(kubeadm, config, [phase])
    # An earlier run may have written it, and then what runs is the new one already.
    watch = Watch(name, {each.id for each in old if not each.running or read(path) != before}, time.monotonic())

    def verdict() -> str | None:
        fault = watch.fault(_containers(runtime, name), time.monotonic())
        if not fault and name in ("etcd", "kube-apiserver"):
            ask("/readyz")
        return fault

    if fault := until(verdict, PATIENCE_SECONDS, 1):
        raise Failure(f"{fault}: {_last_words(name if watch.started else 'kubelet')}")
    log.append(f"{name} runs with its new settings")


class Watch:
    """One component's containers, from the moment that its manifest changed."""

    def __init__(self, name: str, old: set[str], now: float) -> None:
        self.name, self.old, self.last_ran = name, old, now
        self.started: dict[str, float] = {}

    def fault(self, containers: Sequence[Container], now: float) -> str | None:
        """None once a new one runs steadily. Raises Failure while it is too early to say."""
        running = [each.id for each in containers if each.running]
        for each in containers:
            if each.id not in self.old:
                self.started.setdefault(each.id, now)
        if running:
            self.last_ran = now
        if len(self.started) >= STARTS:
            return f"{self.name} keeps exiting"
        if now - self.last_ran > ABSENT_SECONDS:
            return f"{self.name} does not start"
        steady = running and all(now - self.started.get(each, now) >= STEADY_SECONDS for each in running)
        require(steady, f"{self.name} does not run with its new settings")
        return None


def _containers(runtime: str, name: str) -> list[Container]:
    return [each for each in Cri(runtime).containers() if (each.namespace, each.name) == ("kube-system", name)]


def _last_words(name: str) -> str:
    text = re.sub(r"(?m)^\S+ std(?:out|err) [FP] ", "", kw_evidence.gather().get(name, "")).strip()
    return kw_evidence.last_error(text) or text.rpartition("\n")[2][:400] or "it logged nothing"


if __name__ == "__main__":
    serve(reconfigure, kw_evidence.gather)
