"""Runs kubeadm as a transient unit, so that a dropped connection cannot end it half-way."""

from __future__ import annotations

import re
import time
from itertools import dropwhile
from pathlib import Path
from typing import Sequence

from ..module_utils import kw_evidence, kw_rollback, kw_state
from ..module_utils.kw_contract import FailureCode, HostState, TaskFailure
from ..module_utils.kw_host import HOME, PATH, RUN, attempt, log, read, remove, run, set_hosts_line, unit, write
from ..module_utils.kw_inputs import Kubeadm
from ..module_utils.kw_module import serve
from ..module_utils.kw_static_pods import without_waits

UNIT = "kubewright-kubeadm"
CONFIG = RUN / "kubeadm.yaml"
OUTPUT = HOME / "kubeadm.log"
FINISHED = HOME / "state.finished"
ADVICE = ("[preflight] If you know", "To see the stack trace")
REFUSED = "error execution phase preflight"
"""kubeadm has changed nothing, so the next run has nothing to undo or finish."""
PASSING = {"CreateJob", "ControlPlaneNodesReady"}
"""kubeadm's checks that fail for a while after a restart, until the controllers have elected their leaders."""
PATIENCE_SECONDS = 180
DEADLINE_SECONDS = 1800
# The unit itself records the end, as nobody may be there to see it. The config can hold a token.
SCRIPT = f"""
"$@" > {OUTPUT} 2>&1; code=$?
rm -f {CONFIG}
[ $code = 0 ] && sync && mv {FINISHED} {kw_state.STATE} && sync {HOME}
"""


def kubeadm(task: Kubeadm) -> None:
    _wait()
    attempt("systemctl", "stop", UNIT)
    attempt("systemctl", "reset-failed", UNIT)
    if task.keep_kubelet_for:
        # A run that was killed while it patched etcd left a timer, which must not put back the manifest from before.
        remove(kw_rollback.KEPT / kw_rollback.CONTROL_PLANE)
        kw_rollback.keep(task.keep_kubelet_for, kw_rollback.KUBELET_FILES)
    if task.hosts_line:
        set_hosts_line(task.hosts_line)
    deadline, begun_before = time.monotonic() + PATIENCE_SECONDS, kw_state.load()["begun"]
    while True:
        with kw_state.editing() as state:
            kw_state.begin(state, task.operation, *task.also_begins)
        kw_state.finish(state, task.operation)
        kw_state.save(state, FINISHED)
        with without_waits(task.runtime):
            error = _run(task.argv, task.config)
        if not error:
            return
        if REFUSED in error:
            with kw_state.editing() as state:
                state["begun"] = begun_before
        faults = set(re.findall(r"\[ERROR ([^\]]+)", error))
        if not (faults and faults <= PASSING and time.monotonic() < deadline):
            unchanged = REFUSED in error and not task.hosts_line
            raise TaskFailure(f"kubeadm: {error}", host_state=HostState.UNCHANGED if unchanged else HostState.UNKNOWN)
        time.sleep(3)


def _run(argv: Sequence[str], config: str | None) -> str | None:
    """Gives kubeadm's error, if it fails."""
    if config:
        write(CONFIG, config, 0o600)
        argv = [*argv, f"--config={CONFIG}"]
    log.append("$ " + " ".join(argv))
    # Up to 1.30 kubeadm needs crictl, which is staged beside it.
    environment = ["env", "-i", f"PATH={PATH}:{Path(argv[0]).parent}", "HOME=/root"]
    words = ["/bin/sh", "-c", SCRIPT, "kubeadm", *environment, *argv]
    # systemd expands $ in a command line.
    escaped = [word.replace("$", "$$") for word in words]
    run("systemd-run", f"--unit={UNIT}", "--description=kubeadm, for Kubewright", "--remain-after-exit", *escaped)
    result = _wait()
    output = read(OUTPUT).splitlines() if OUTPUT.exists() else []
    log.extend(output)
    attempt("systemctl", "stop" if result == "success" else "reset-failed", UNIT)
    from_first = dropwhile(lambda line: not (line.startswith("error") or "[ERROR" in line), output)
    errors = [line.strip() for line in from_first if not line.startswith(ADVICE)][:20]
    return None if result == "success" else " ".join(errors or output[-3:] or [result])


def _wait() -> str:
    """At the deadline kubeadm is left running: stopped half-way, it could not roll its manifests back."""
    deadline = time.monotonic() + DEADLINE_SECONDS
    while (shown := unit(UNIT))["SubState"] in ("start", "running"):
        if time.monotonic() > deadline:
            log.extend(read(OUTPUT).splitlines() if OUTPUT.exists() else [])
            message = f"kubeadm has not ended after {DEADLINE_SECONDS // 60} minutes, and is still running"
            raise TaskFailure(message, FailureCode.KUBEADM_TIMEOUT)
        time.sleep(0.3)
    return shown["Result"]


if __name__ == "__main__":
    serve(Kubeadm, kubeadm, kw_evidence.gather)
