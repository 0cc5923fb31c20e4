"""A titled table, and all about the row under its cursor."""

from collections.abc import Callable
from typing import Generic, TypeVar

from textual.app import ComposeResult
from textual.containers import Vertical
from textual.content import Content

from tui.widgets.detail import Detail
from tui.widgets.table import Column, Table

T = TypeVar("T")


class Browser(Vertical, Generic[T]):
    def __init__(
        self, title: str, describe: Callable[[T], Content], *columns: Column[T], empty: Content | str = ""
    ) -> None:
        super().__init__(id=title.lower().replace(" ", "-"), classes="pane")
        self.border_title = title
        self.table, self.detail, self._describe = Table(*columns, empty=empty), Detail(), describe

    def compose(self) -> ComposeResult:
        yield self.table
        yield self.detail

    def on_table_moved(self) -> None:
        current = self.table.current
        self.detail.show(Content() if current is None else self._describe(current))
        self.set_class(bool(self.detail.text), "-detailed")
