"""Where the manual is, and how its generated pages are laid out."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
DOCS = ROOT / "docs"
GENERATED = "<!-- Written by `make docs`. Change the source, not this page. -->"


def table(headings, rows):
    lines = [" | ".join(map(_cell, row)) for row in (headings, *rows)]
    return "\n".join([f"| {lines[0]} |", "|---" * len(headings) + "|", *(f"| {line} |" for line in lines[1:])])


def page(*blocks):
    return "\n\n".join([GENERATED, *blocks]) + "\n"


def anchor(heading):
    """As GitHub makes it."""
    return re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")


def _cell(text):
    parts = " ".join(text.split()).replace("|", r"\|").split("`")
    return "`".join(part if inside % 2 else re.sub(r"([<*])", r"\\\1", part) for inside, part in enumerate(parts))
