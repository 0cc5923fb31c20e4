"""Findings on a terminal."""

from collections.abc import Sequence

from rich.console import Console
from rich.text import Text

from bootstrap.core.findings import Finding, Severity
from bootstrap.core.text import printable

MARKS = {Severity.BLOCKER: ("✗", "bold red"), Severity.WARNING: ("!", "bold yellow"), Severity.INFO: ("i", "cyan")}


def print_findings(console: Console, findings: Sequence[Finding]) -> None:
    for finding in findings:
        mark, style = MARKS[finding.severity]
        place = f"{printable(finding.place)}: " if finding.place else ""
        console.print(
            Text.assemble((f"{mark} ", style), (place, "bold"), printable(finding.message), (f" [{finding.id}]", "dim"))
        )
        if finding.fix:
            console.print(Text(f"  Fix: {printable(finding.fix)}"), soft_wrap=True)
