"""A table that fits its columns to the terminal, and draws only the rows in view."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, TypeVar

from textual import events
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip
from textual.visual import Visual

from tui.text import MUTED, line, plain

T = TypeVar("T")
GAP = 2


@dataclass(frozen=True)
class Column(Generic[T]):
    title: str
    cell: Callable[[T], Content | str]
    width: int | None = None
    """None fits the cells, up to `most`; 0 takes what the others leave."""
    most: int = 28
    room: int = 0
    """It is left out of a table narrower than this."""


class Table(ScrollView, Generic[T], can_focus=True):
    """DataTable measures and stores every cell at each change, which is too slow for a filter over 1,000 rows."""

    COMPONENT_CLASSES: ClassVar[set[str]] = {"table--cursor"}
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up,k", "move(-1)", "Up", show=False),
        Binding("down,j", "move(1)", "Down", show=False),
        Binding("pageup", "turn(-1)", "Page up", show=False),
        Binding("pagedown", "turn(1)", "Page down", show=False),
        Binding("home,g", "end(0)", "First row", show=False),
        Binding("end,G", "end(1)", "Last row", show=False),
        Binding("enter", "choose", "Choose", show=False),
    ]

    @dataclass
    class Moved(Message):
        """The row under the cursor, or what it shows, has changed."""

        table: "Table[Any]"

        @property
        def control(self) -> "Table[Any]":
            return self.table

    class Chosen(Moved):
        pass

    def __init__(
        self, *columns: Column[T], empty: Content | str = "", id: str | None = None, classes: str = ""
    ) -> None:
        super().__init__(id=id, classes=classes)
        self.columns: Sequence[Column[T]] = columns
        self.items: Sequence[T] = ()
        self.empty = empty
        self.cursor = 0
        self._fitted: list[tuple[Column[T], int]] | None = None

    @property
    def current(self) -> T | None:
        return self.items[self.cursor] if self.items else None

    def show(self, items: Sequence[T], cursor: int | None = None) -> None:
        self.items, self._fitted = items, None
        self.virtual_size = Size(0, len(items) + 1)
        self.go_to(self.cursor if cursor is None else cursor)

    def go_to(self, index: int) -> None:
        self.cursor = max(0, min(index, len(self.items) - 1))
        self._reveal()
        self.refresh()
        self.post_message(self.Moved(self))

    def action_move(self, rows: int) -> None:
        self.go_to(self.cursor + rows)

    def action_turn(self, pages: int) -> None:
        self.action_move(pages * max(1, self.size.height - 1))

    def action_end(self, last: int) -> None:
        self.action_move(len(self.items) * (1 if last else -1))

    def action_choose(self) -> None:
        if self.items:
            self.post_message(self.Chosen(self))

    def on_click(self, event: events.Click) -> None:
        if (offset := event.get_content_offset(self)) and 0 < offset.y <= len(self.items) - self.scroll_offset.y:
            self.action_move(self.scroll_offset.y + offset.y - 1 - self.cursor)
            if event.chain == 2:
                self.action_choose()

    def on_resize(self) -> None:
        self._fitted = None
        self._reveal()

    def render_line(self, y: int) -> Strip:
        width, index, style = self.scrollable_content_region.width, self.scroll_offset.y + y - 1, self.visual_style
        if not self.items:
            told = line("\n" * (self.size.height > 1), self.empty).stylize_before(MUTED).wrap(max(1, width - 2))
            text = line(" ", told[y]) if y < len(told) else Content()
        elif y == 0:
            text = self._row(" ", lambda column: plain(column.title, f"bold {MUTED}"))
        elif index < len(self.items):
            text = self._row("▌" if index == self.cursor else " ", lambda column: column.cell(self.items[index]))
            style = self.get_visual_style("table--cursor") if index == self.cursor else style
        else:
            text = Content()
        return strip_of(self, text, width, style)

    def fitted(self) -> list[tuple[Column[T], int]]:
        if self._fitted is None:
            room = self.scrollable_content_region.width
            sized = [(column, self._width(column)) for column in self.columns if column.room <= room]
            left = room - sum(width + GAP for _, width in sized)
            self._fitted = [(column, width or max(left, 6)) for column, width in sized]
        return self._fitted

    def _width(self, column: Column[T]) -> int:
        if column.width is not None:
            return column.width
        cells = (cell.plain if isinstance(cell, Content) else cell for cell in map(column.cell, self.items))
        return max(
            len(column.title), min(column.most, max((plain(cell).cell_length for cell in set(cells)), default=0)), 1
        )

    def _row(self, margin: str, cell: Callable[[Column[T]], Content | str]) -> Content:
        cells = (
            line(cell(column)).first_line.truncate(width, ellipsis=True, pad=True) for column, width in self.fitted()
        )
        return line(plain(margin, "$primary"), Content(" " * GAP).join(cells))

    def _reveal(self) -> None:
        if self.size.height:
            self.scroll_to_region(Region(0, self.cursor, 1, 2), animate=False, immediate=True, force=True)


def strip_of(widget: ScrollView, text: Content, width: int, style: Any) -> Strip:
    """One line of a widget, `width` cells long."""
    strips = Visual.to_strips(widget, text.truncate(width, pad=True), width, 1, style, apply_selection=False, pad=True)
    return strips[0] if strips else Strip.blank(width, style.rich_style)
