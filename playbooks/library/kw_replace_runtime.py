"""Replaces containerd, runc or the CNI plugins on a drained node. If the node does not work then, all is put back."""

from __future__ import annotations

import time
from pathlib import Path

from ..module_utils import kw_evidence, kw_install, kw_nodes, kw_rollback, kw_state
from ..module_utils.kw_contract import HostState, TaskFailure
from ..module_utils.kw_cri import Cri
from ..module_utils.kw_host import Failure, change, log, relabel, remove, require, until, write
from ..module_utils.kw_inputs import ReplaceRuntime
from ..module_utils.kw_kube import own_node
from ..module_utils.kw_module import serve
from ..module_utils.kw_operations import Operation

LABEL = "runtime"
START_SECONDS = 60
READY_SECONDS = 120


def replace_runtime(task: ReplaceRuntime) -> None:
    since = f"@{int(time.time())}"
    with kw_state.editing() as state:
        kw_state.begin(state, *task.entries, Operation.PROOF)
        files_before = {path: dict(entry) for path, entry in state["files"].items()}
    new = [path for path in (Path(file.path) for file in task.files) if not path.exists()]
    try:
        _install(task)
        _start(task, task.containerd)
    except (Failure, OSError) as failure:
        said = kw_evidence.last_error(kw_evidence.journal("containerd", since))
        reason = f"{failure}{f' ({said})' if said else ''}"
        kw_rollback.put_back(LABEL)
        for path in new:
            path.unlink(missing_ok=True)
        relabel([archive.into for archive in task.archives])
        with kw_state.editing() as state:
            state["files"].update(files_before)
        try:
            _start(task, None)
        except (Failure, OSError):
            raise Failure(f"the new runtime does not work, nor does the old one when put back: {reason}") from None
        with kw_state.editing() as state:
            kw_state.drop(state, Operation.RUNTIME)
        message = f"the new runtime does not work, so the old one and its config were put back: {reason}"
        raise TaskFailure(message, host_state=HostState.ROLLED_BACK) from None
    remove(kw_rollback.KEPT / LABEL)
    with kw_state.editing() as state:
        kw_state.drop(state, Operation.RUNTIME)
        for entry in task.entries:
            kw_state.finish(state, entry)


def _install(task: ReplaceRuntime) -> None:
    for archive in task.archives:
        kw_install.unpack(archive, lambda path: kw_rollback.keep(LABEL, [path]))
    if task.install:
        kw_rollback.keep(LABEL, map(Path, task.install.programs))
        kw_install.install(task.install)
    for file in task.files:
        path = Path(file.path)
        kw_rollback.keep(LABEL, [path.resolve()])
        with kw_state.editing() as state:
            kw_state.claim(state, path, file.content)
        write(path, file.content, file.mode & (path.stat().st_mode if path.exists() else 0o777))
        log.append(f"wrote {path}")


def _start(task: ReplaceRuntime, version: str | None) -> None:
    """containerd answers whatever runc it has. Only a new container shows that the two work."""
    if task.containerd:
        change("systemctl", "daemon-reload")
        change("systemctl", "restart", "containerd")
    cri = until(lambda: Cri(task.runtime), START_SECONDS)
    require(not version or cri.version.lstrip("v").startswith(version), f"containerd is {cri.version}, not {version}")
    old = {container.id for container in cri.system(["kube-proxy"])}
    for container in cri.running(["kube-proxy"]).values():
        cri.stop(container)
    # A fresh kubelet has no back-off, and reports the runtime's version at once.
    change("systemctl", "restart", "kubelet")

    def works() -> None:
        require(not old or set(cri.running(["kube-proxy"]).values()) - old, "it starts no container for kube-proxy")
        kw_nodes.require_ready(own_node(task.node), None)

    until(works, READY_SECONDS)


if __name__ == "__main__":
    serve(ReplaceRuntime, replace_runtime, kw_evidence.gather)
