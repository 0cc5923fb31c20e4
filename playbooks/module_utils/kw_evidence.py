"""The logs in which the cause of a failed step is usually found, and what the programs' errors in them mean."""

from __future__ import annotations

import re
from dataclasses import replace
from pathlib import Path
from typing import Mapping

from .kw_contract import FailureCode, TaskFailure, TaskOutcome
from .kw_host import attempt

COMPONENTS = (
    "etcd",
    "kube-apiserver",
    "kube-controller-manager",
    "kube-scheduler",
    "haproxy",
    "kube-vip",
    "kube-proxy",
    "coredns",
)
# A component fails when one before it in this list does, so the first with a fatal line has the cause.
ORDER = ("kubelet", *COMPONENTS)
# The kubelet and the components give up in one of these forms; etcd logs JSON.
FATAL = re.compile(
    r'"command failed" err=.+|\bError: .+|\bF\d{4} [^\]]*\] .+|\bpanic: .+|"level":"(?:fatal|panic)".+'
    r"|flag provided but not defined.+|plugin/loop: .+|\[ALERT\].+|Failed to start ContainerManager.+"
)
# Other programs give no code, only these words.
ERRORS = {
    "[Nn]o space left on device": FailureCode.DISK_FULL,
    "unknown flag|flag provided but not defined": FailureCode.UNKNOWN_FLAG,
    "feature gate": FailureCode.FEATURE_GATE,
    "invalid argument|invalid value|is not a valid": FailureCode.INVALID_VALUE,
    "no such file or directory": FailureCode.MISSING_FILE,
    "certificate has expired": FailureCode.CERTIFICATE_EXPIRED,
}


def journal(unit: str, since: str = "-10min", lines: int = 80) -> str:
    return attempt(
        "journalctl", "--no-pager", "--output=cat", f"--lines={lines}", f"--unit={unit}", f"--since={since}"
    ).stdout


def last_error(text: str) -> str | None:
    """The line with which a program gave up."""
    said = '.*"(?:command failed|Failed to start ContainerManager)" err='
    lines = re.findall(rf"(?m)^(?:{said}|Error: |F\d{{4}} .*?\] |panic: )(.+)", text)
    return str(lines[-1]).strip('"').replace('\\"', '"') if lines else None


def refused_lease(text: str) -> str | None:
    """A component that may not have its lease is healthy, does no work, and logs nothing but this."""
    refusal = re.search(r"leaderelection\.go.*?: (.*(is forbidden|not found).*)", text.strip().rpartition("\n")[2])
    return refusal and f"it cannot lead: {refusal[1]}"


def gather() -> dict[str, str]:
    evidence = {"kubelet": journal("kubelet"), "runtime": journal("containerd") + journal("crio")}
    for name in COMPONENTS:
        logs = sorted(Path("/var/log/pods").glob(f"kube-system_*/{name}/*.log"), key=lambda path: path.stat().st_mtime)
        if logs:
            evidence[name] = attempt("tail", "--quiet", "--lines=25", *logs[-2:]).stdout
    return {name: text for name, text in evidence.items() if text.strip()}


def outcome_of(failure: Exception, logs: Mapping[str, str]) -> TaskOutcome:
    outcome, line = failure.outcome if isinstance(failure, TaskFailure) else TaskOutcome(), line_that_matters(logs)
    code = code_of(f"{failure} {line}") if outcome.code is FailureCode.OTHER else outcome.code
    return replace(outcome, code=code, log_line=line)


def code_of(error: str) -> FailureCode:
    return next((code for words, code in ERRORS.items() if re.search(words, error)), FailureCode.OTHER)


def line_that_matters(logs: Mapping[str, str]) -> str:
    for name in ORDER:
        lines = logs.get(name, "").strip().splitlines()
        # A line that a healthy restart has followed is history.
        if fatal := [match.group() for line in lines[-12:] if (match := FATAL.search(line))]:
            return f"{name}: {fatal[-1]}"
    return ""
