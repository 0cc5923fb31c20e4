"""A finding names a cause, a place and a fix. Every layer reports through it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from enum import StrEnum
from typing import Any


class Severity(StrEnum):
    BLOCKER = "blocker"
    WARNING = "warning"
    INFO = "info"


@dataclass(frozen=True, slots=True)
class ObjectRef:
    api_version: str
    kind: str
    namespace: str | None = None
    name: str | None = None

    def __str__(self) -> str:
        return "/".join(part for part in (self.kind, self.namespace, self.name) if part)


@dataclass(frozen=True, slots=True)
class Finding:
    id: str
    severity: Severity
    message: str
    fix: str = ""
    file: str | None = None
    line: int | None = None
    host: str | None = None
    pointer: str | None = None
    object: ObjectRef | None = None

    @property
    def place(self) -> str:
        source = f"{self.file}:{self.line}" if self.file and self.line else self.file
        return " ".join(str(part) for part in (self.host, source, self.object) if part)

    def to_json(self) -> dict[str, Any]:
        ref = self.object
        return {
            "id": self.id,
            "severity": self.severity.value,
            "message": self.message,
            "fix": self.fix,
            "file": self.file,
            "line": self.line,
            "host": self.host,
            "pointer": self.pointer,
            "object": ref
            and {"apiVersion": ref.api_version, "kind": ref.kind, "namespace": ref.namespace, "name": ref.name},
        }


def blocker(id: str, message: str, fix: str = "", **place: Any) -> Finding:
    return Finding(id, Severity.BLOCKER, message, fix, **place)


def warning(id: str, message: str, fix: str = "", **place: Any) -> Finding:
    return Finding(id, Severity.WARNING, message, fix, **place)


def info(id: str, message: str, fix: str = "", **place: Any) -> Finding:
    return Finding(id, Severity.INFO, message, fix, **place)


class Blocked(Exception):
    """Work cannot go on, for the reasons in `findings`. No waiver lifts it; the CLI exits 3."""

    def __init__(self, *findings: Finding) -> None:
        super().__init__("; ".join(finding.message for finding in findings))
        self.findings = findings


def blocks(findings: Iterable[Finding]) -> bool:
    return any(finding.severity is Severity.BLOCKER for finding in findings)


def by_severity(findings: Iterable[Finding]) -> list[Finding]:
    order = list(Severity)
    return sorted(findings, key=lambda finding: order.index(finding.severity))


def waive(findings: Iterable[Finding], waivers: Iterable[str]) -> list[Finding]:
    """Apply `ID` and `ID:HOST-OR-OBJECT` waivers. A waived finding stays in the report, as a note."""
    waived = set(waivers)
    return [
        replace(finding, severity=Severity.INFO, message=f"(waived) {finding.message}")
        if finding.severity is not Severity.INFO and waived & _names(finding)
        else finding
        for finding in findings
    ]


def idle_waivers(findings: Sequence[Finding], waivers: Iterable[str]) -> dict[str, str | None]:
    """Those that name none of the findings, each with the one that may have been meant."""
    named = {name for finding in findings for name in _names(finding)}
    standing = {name for each in findings if each.severity is not Severity.INFO for name in _names(each)}
    idle = (waiver for waiver in waivers if waiver not in named)
    return {waiver: next(iter(get_close_matches(waiver, standing, cutoff=0.75)), None) for waiver in idle}


def _names(finding: Finding) -> set[str]:
    places = [finding.host]
    if ref := finding.object:
        places += [str(ref), ref.name, f"{ref.namespace}/{ref.name}", f"{ref.kind}/{ref.name}"]
    return {finding.id, *(f"{finding.id}:{place}" for place in places if place)}
