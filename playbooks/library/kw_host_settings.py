"""Installs packages, writes the config's files, and restarts the components that read them or puts the files back."""

from __future__ import annotations

from pathlib import Path

from ..module_utils import kw_evidence, kw_pods, kw_rollback, kw_state
from ..module_utils.kw_contract import HostState, TaskFailure
from ..module_utils.kw_host import (
    Failure,
    change,
    log,
    read,
    relabel,
    remove,
    which,
    write,
)
from ..module_utils.kw_inputs import ComponentRestart, HostSettings
from ..module_utils.kw_module import serve
from ..module_utils.kw_operations import Operation

LABEL = "files"
# needrestart would restart the runtime and the kubelet on every host at once.
APT = ("env", "DEBIAN_FRONTEND=noninteractive", "NEEDRESTART_SUSPEND=1", "apt-get", "-oDPkg::Lock::Timeout=120")
APT_OPTIONS = ("--yes", "--no-remove", "--no-upgrade", "--no-install-recommends", "-oDpkg::Options::=--force-confold")


def set_up(task: HostSettings) -> None:
    if task.packages:
        install = (*APT, "install", *APT_OPTIONS) if which("apt-get") else ("dnf", "install", "--assumeyes")
        change(*install, *task.packages, timeout=1800)
    if task.restart:
        _write_and_restart(task, task.restart)
    else:
        _write(task)
    for name in task.release:
        with kw_state.editing() as state:
            if name in state["files"]:
                kw_state.undo_file(Path(name), state["files"].pop(name))
        kw_state.original(Path(name)).unlink(missing_ok=True)
    if any(name.startswith("/etc/systemd/") for name in (*task.release, *(file.path for file in task.files))):
        change("systemctl", "daemon-reload")
    for name in task.modules:
        change("modprobe", name)
    for key, value in task.sysctls.items():
        change("sysctl", "--write", f"{key}={value}")


def _write(task: HostSettings) -> None:
    with kw_state.editing() as state:
        for file in task.files:
            kw_state.claim(state, Path(file.path), file.content)
            state["files"][file.path]["listed"] = True
            state["files"][file.path]["secret"] = file.path in task.secrets
            if file.path in task.secrets:
                # The state goes into support bundles, and a password could be tried against its hash.
                state["files"][file.path]["sha256"] = None
    for file in task.files:
        write(Path(file.path), file.content, file.mode)
        log.append(f"wrote {file.path}")
    relabel(file.path for file in task.files)


def _write_and_restart(task: HostSettings, restart: ComponentRestart) -> None:
    entries = [Operation.RESTART.of(name) for name in restart.components]
    kw_rollback.keep(LABEL, [Path(file.path).resolve() for file in task.files])
    with kw_state.editing() as state:
        kw_state.begin(state, *entries, *restart.also_begins)
    try:
        with kw_rollback.timer(LABEL, (len(entries) + 1) * kw_pods.PATIENCE_SECONDS + 30):
            _write(task)
            kw_pods.restart(restart.components, restart.running.runtime, restart.running.version)
    except (Failure, OSError) as failure:
        logs = kw_evidence.gather()
        said = (kw_evidence.last_error(logs.get(name, "")) for name in restart.components)
        cause = next(filter(None, said), str(failure))
        _put_back()
        try:
            kw_pods.restart(restart.components, restart.running.runtime, restart.running.version)
        except Failure as still:
            raise Failure(f"{cause}; the old files are in place again, but {still}") from None
        with kw_state.editing() as state:
            kw_state.drop(state, *entries)
        message = f"{', '.join(restart.components)} did not come back, so the files were put back: {cause}"
        raise TaskFailure(message, host_state=HostState.ROLLED_BACK) from None
    remove(kw_rollback.KEPT / LABEL)
    with kw_state.editing() as state:
        kw_state.drop(state, *entries)


def _put_back() -> None:
    """The copies may be those of an earlier run, which died."""
    kept = kw_rollback.KEPT / LABEL
    with kw_state.editing() as state:
        for copy in (copy for copy in kept.rglob("*") if copy.is_file()):
            path = "/" / copy.relative_to(kept)
            write(path, copy.read_bytes(), copy.stat().st_mode & 0o777)
            relabel([str(path)])
            log.append(f"put back {path}")
            for name, entry in state["files"].items():
                if entry.get("sha256") and Path(name).resolve() == path:
                    entry["sha256"] = kw_state.digest(read(path))
    remove(kept)


if __name__ == "__main__":
    serve(HostSettings, set_up, kw_evidence.gather)
