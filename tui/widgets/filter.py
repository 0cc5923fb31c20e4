"""The line that `/` opens."""

from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.widget import Widget
from textual.widgets import Input


class Filter(Input):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter,down", "keep", "Keep the filter"),
        Binding("escape", "drop", "Clear it"),
    ]

    def __init__(self) -> None:
        super().__init__(placeholder="Filter by words, a severity, an id or a host", compact=True)
        self.display = False
        self._before: Widget | None = None

    def open(self) -> None:
        self._before, self.display = self.screen.focused, True
        self.screen.set_focus(self)

    def action_keep(self) -> None:
        if self.has_focus:
            self.screen.set_focus(self._before)
        self.display = bool(self.value)

    def action_drop(self) -> None:
        self.value = ""
        self.action_keep()
