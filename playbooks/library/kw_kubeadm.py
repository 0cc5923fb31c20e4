"""Runs kubeadm as a transient unit, so that a dropped connection cannot end it half-way."""

from __future__ import annotations

import re
import time
from itertools import dropwhile
from pathlib import Path
from typing import Sequence

from ..module_utils import kw_evidence, kw_rollback, kw_state
from ..module_utils.kw_host import (
    HOME,
    PATH,
    RUN,
    attempt,
    log,
    read,
    require,
    run,
    set_hosts_line,
    unit,
    write,
)
from ..module_utils.kw_module import serve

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
# The unit itself records the end, as nobody may be there to see it. The config can hold a token.
SCRIPT = f"""
"$@" > {OUTPUT} 2>&1; code=$?
rm -f {CONFIG}
[ $code = 0 ] && sync && mv {FINISHED} {kw_state.STATE} && sync {HOME}
"""


def kubeadm(
    argv: list[str],
    work: str,
    config: str | None = None,
    leaves: Sequence[str] = (),
    hosts_line: str | None = None,
    keep_kubelet_for: str | None = None,
) -> None:
    """`work` is begun in the host's state until kubeadm has succeeded; `leaves` stays begun for later steps."""
    _wait()
    attempt("systemctl", "stop", UNIT)
    attempt("systemctl", "reset-failed", UNIT)
    if keep_kubelet_for:
        kw_rollback.keep(keep_kubelet_for, kw_rollback.KUBELET_FILES)
    if hosts_line:
        set_hosts_line(hosts_line)
    deadline, begun_before = time.monotonic() + PATIENCE_SECONDS, kw_state.load()["begun"]
    while True:
        with kw_state.editing() as state:
            kw_state.begin(state, work, *leaves)
        kw_state.finish(state, work)
        kw_state.save(state, FINISHED)
        if not (complaint := _run(argv, config)):
            return
        if REFUSED in complaint:
            with kw_state.editing() as state:
                state["begun"] = begun_before
        faults = set(re.findall(r"\[ERROR ([^\]]+)", complaint))
        require(faults and faults <= PASSING and time.monotonic() < deadline, f"kubeadm: {complaint}")
        time.sleep(3)


def _run(argv: list[str], config: str | None) -> str | None:
    """Gives kubeadm's complaint, if it fails."""
    if config:
        write(CONFIG, config, 0o600)
        argv = [*argv, f"--config={CONFIG}"]
    log.append("$ " + " ".join(argv))
    # Up to 1.30 kubeadm needs crictl, which is staged beside it.
    words = [
        "/bin/sh",
        "-c",
        SCRIPT,
        "kubeadm",
        "env",
        "-i",
        f"PATH={PATH}:{Path(argv[0]).parent}",
        "HOME=/root",
        *argv,
    ]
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
    while (shown := unit(UNIT))["SubState"] in ("start", "running"):
        time.sleep(0.3)
    return shown["Result"]


if __name__ == "__main__":
    serve(kubeadm, kw_evidence.gather)
