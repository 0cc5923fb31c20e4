"""Runs kubeadm as a transient unit, so that a dropped connection cannot end it half-way."""

from __future__ import annotations

import time
from itertools import dropwhile
from pathlib import Path
from typing import Sequence

from ..module_utils import kw_evidence, kw_rollback, kw_state
from ..module_utils.kw_host import HOME, PATH, RUN, Failure, attempt, log, read, run, set_hosts_line, unit, write
from ..module_utils.kw_module import serve

UNIT = "kubewright-kubeadm"
CONFIG = RUN / "kubeadm.yaml"
OUTPUT = HOME / "kubeadm.log"
FINISHED = HOME / "state.finished"
ADVICE = ("[preflight] If you know", "To see the stack trace")
REFUSED = "error execution phase preflight"
"""kubeadm has changed nothing, so the next run has nothing to undo or finish."""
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
    with kw_state.editing() as state:
        begun_before = state["begun"]
        kw_state.begin(state, work, *leaves)
    kw_state.finish(state, work)
    kw_state.save(state, FINISHED)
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
    if result != "success":
        from_first = dropwhile(lambda line: not (line.startswith("error") or "[ERROR" in line), output)
        errors = [line.strip() for line in from_first if not line.startswith(ADVICE)][:20]
        if any(REFUSED in line for line in errors):
            with kw_state.editing() as state:
                state["begun"] = begun_before
        raise Failure("kubeadm: " + " ".join(errors or output[-3:] or [result]))


def _wait() -> str:
    while (shown := unit(UNIT))["SubState"] in ("start", "running"):
        time.sleep(0.3)
    return shown["Result"]


if __name__ == "__main__":
    serve(kubeadm, kw_evidence.gather)
