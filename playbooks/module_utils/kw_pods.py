"""The static pods of this control plane, as its runtime and its API server see them."""

from __future__ import annotations

import time
from typing import Sequence

from .kw_cri import Cri
from .kw_host import Failure, change, log, require, run, until
from .kw_kube import MANIFESTS, ask, get

COMPONENTS = ("etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler")
LEADERS = COMPONENTS[2:]
"""They work only while they hold a lease."""
STEADY_SECONDS = 8
STARTS = 3
PATIENCE_SECONDS = 150


def present() -> list[str]:
    return [name for name in COMPONENTS if (MANIFESTS / f"{name}.yaml").exists()]


def stop(runtime: str, names: Sequence[str] = COMPONENTS) -> None:
    """Clients first, so that none lingers on a lost etcd. A running kubelet starts them again."""
    for name in reversed(names):
        if "dockershim" in runtime:
            # That socket is the kubelet's own.
            for container in run("docker", "ps", "--quiet", f"--filter=name=k8s_{name}_{name}-").split():
                run("docker", "stop", container)
        elif container := Cri(runtime).running([name]).get(name, ""):
            Cri(runtime).stop(container, 5)
    log.append(f"stopped {', '.join(names)}")


def wait_ready(runtime: str, version: str, steady: float = 5, seconds: int = 300) -> None:
    """Wait until the same containers have run for `steady` seconds, under an API server that is ready at `version`."""
    since: dict[str, float] = {}

    def ready() -> None:
        try:
            running = Cri(runtime).running(COMPONENTS)
            lacking = [name for name in present() if name not in running]
            require(not lacking, f"{', '.join(lacking)} is not running")
            ask("/readyz")
        except (Failure, OSError):
            since.clear()
            raise
        started = since.setdefault(str(sorted(running.items())), time.monotonic())
        require(time.monotonic() - started >= steady, "the control plane's containers keep restarting")
        serving = get("/version")["gitVersion"]
        require(serving == version, f"the API server is {serving}, not {version}")

    until(ready, seconds)
    log.append(f"the control plane runs {version}, and is ready")


def restart(names: Sequence[str], runtime: str, version: str) -> None:
    for name in names:
        _restart_component(runtime, name)
    wait_ready(runtime, version, 1, PATIENCE_SECONDS)


def _restart_component(runtime: str, name: str) -> None:
    """The kubelet starts a stopped container again, and the new one mounts the new file."""
    old = {container.id for container in Cri(runtime).system([name])}
    started: dict[str, float] = {}
    stop(runtime, [name])
    # A fresh kubelet has no back-off for a component that crashed or was restarted a moment ago.
    change("systemctl", "restart", "kubelet")

    def stays_up() -> bool:
        now, new = time.monotonic(), [container for container in Cri(runtime).system([name]) if container.id not in old]
        for container in new:
            started.setdefault(container.id, now)
        if len(started) >= STARTS:
            return False
        steady = any(container.running and now - started[container.id] >= STEADY_SECONDS for container in new)
        require(steady, f"{name} does not stay up")
        return True

    require(until(stays_up, PATIENCE_SECONDS, 1), f"{name} keeps exiting")
