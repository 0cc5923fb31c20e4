"""Writes the manual's generated pages: `make docs`."""

from tests.docs.commands import commands_page
from tests.docs.findings import findings_page
from tests.docs.pages import DOCS

PAGES = {"commands.md": commands_page, "findings.md": findings_page}

if __name__ == "__main__":
    for name, text in PAGES.items():
        (DOCS / name).write_text(text())
