"""One table, for a terminal or as Markdown."""

from collections.abc import Sequence
from dataclasses import dataclass

from rich.table import Table
from rich.text import Text

from bootstrap.core.markdown import escaped
from bootstrap.core.text import printable

Cell = str | tuple[str, str]
"""Text, or text and its style."""


@dataclass(frozen=True)
class Grid:
    headings: Sequence[str]
    rows: Sequence[Sequence[Cell]]

    def text(self) -> Table:
        table = Table(box=None, pad_edge=False, header_style="bold dim")
        for heading in self.headings:
            table.add_column(heading.upper(), overflow="fold")
        for row in self.rows:
            table.add_row(*(Text(printable(text), style) for text, style in map(_styled, row)))
        return table

    def markdown(self) -> str:
        rows = [self.headings, ["---"] * len(self.headings), *([_styled(c)[0] for c in row] for row in self.rows)]
        return "\n".join(f"| {' | '.join(map(escaped, row))} |" for row in rows)


def _styled(cell: Cell) -> tuple[str, str]:
    return (cell, "") if isinstance(cell, str) else cell
