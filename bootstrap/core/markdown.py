"""Reports as Markdown, for a change request."""

import re
from collections.abc import Sequence

from bootstrap.core.findings import Finding
from bootstrap.core.text import printable


def escaped(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~#])", r"\\\1", printable(text)).replace("\n", "<br>")


def findings_markdown(findings: Sequence[Finding]) -> str:
    return "\n".join(f"- **{each.severity}** {escaped(each.place)}: {escaped(each.message)}" for each in findings)
