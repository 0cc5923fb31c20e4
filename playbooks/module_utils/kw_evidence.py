"""The logs in which the cause of a failed step is usually found."""

from __future__ import annotations

import re
from pathlib import Path

from .kw_host import attempt

COMPONENTS = ("etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler", "haproxy", "kube-proxy", "coredns")


def journal(unit: str, since: str = "-10min") -> str:
    return attempt(
        "journalctl", "--no-pager", "--output=cat", "--lines=80", f"--unit={unit}", f"--since={since}"
    ).stdout


def last_error(text: str) -> str | None:
    """The line with which a program gave up."""
    lines = re.findall(r'(?m)^(?:.*"command failed" err=|Error: |F\d{4} .*?\] |panic: )(.+)', text)
    return str(lines[-1]).strip('"').replace('\\"', '"') if lines else None


def gather() -> dict[str, str]:
    evidence = {"kubelet": journal("kubelet"), "runtime": journal("containerd") + journal("crio")}
    for name in COMPONENTS:
        logs = sorted(Path("/var/log/pods").glob(f"kube-system_*/{name}/*.log"), key=lambda path: path.stat().st_mtime)
        if logs:
            evidence[name] = attempt("tail", "--quiet", "--lines=25", *logs[-2:]).stdout
    return {name: text for name, text in evidence.items() if text.strip()}
