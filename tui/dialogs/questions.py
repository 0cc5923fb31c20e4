"""Dialogs for a yes, a few values, or one of a list."""

from collections.abc import Callable, Sequence
from typing import ClassVar, NamedTuple, TypeVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.content import Content
from textual.widgets import Button, Input, Static

from tui.dialogs.base import ARROWS_MOVE_FOCUS, Dialog, buttons, field
from tui.text import BAD, line, plain
from tui.widgets.table import Column, Table

T = TypeVar("T")


class Confirm(Dialog[bool]):
    """With `name`, nothing but typing it says yes."""

    AUTO_FOCUS = "Input, #agree"

    def __init__(self, heading: str, text: Content, verb: str, name: str | None = None) -> None:
        super().__init__(heading, dangerous=name is not None)
        self._text, self._verb, self._name_wanted = text, verb, name

    def body(self) -> ComposeResult:
        yield Static(self._text)
        if self._name_wanted is not None:
            ask = line("\nThis cannot be undone. Type the cluster's name, ", plain(self._name_wanted, "bold"), ":")
            yield Static(ask)
            yield Input(compact=True)
        yield buttons(cancel="Cancel", agree=self._verb)

    def on_mount(self) -> None:
        self.query_one("#agree", Button).disabled = self._name_wanted is not None

    def on_input_changed(self, event: Input.Changed) -> None:
        self.query_one("#agree", Button).disabled = event.value != self._name_wanted

    def on_input_submitted(self, event: Input.Submitted) -> None:
        if event.value == self._name_wanted:
            self.action_agree()

    def action_agree(self) -> None:
        self.dismiss(True)


class Entry(NamedTuple):
    label: str
    value: str = ""
    hint: str = ""
    optional: bool = False
    check: Callable[[str], str | None] = lambda _: None
    """What is wrong with a value that is not empty."""

    def fault(self, typed: str) -> str | None:
        if typed:
            return self.check(typed)
        return None if self.optional else "it is needed"


def among(*allowed: str) -> Callable[[str], str | None]:
    """For an entry of words."""
    return lambda typed: None if set(typed.split()) <= set(allowed) else f"it takes only {', '.join(allowed)}"


class Form(Dialog[list[str]]):
    BINDINGS: ClassVar[list[BindingType]] = [*ARROWS_MOVE_FOCUS]

    def __init__(self, heading: str, about: str, verb: str, *entries: Entry) -> None:
        super().__init__(heading)
        self._about, self._verb, self._entries = about, verb, entries

    def body(self) -> ComposeResult:
        yield Static(plain(self._about), classes="about")
        for entry in self._entries:
            yield field(entry.label, Input(entry.value, entry.hint, compact=True))
        yield Static(classes="fault")
        yield buttons(cancel="Cancel", agree=self._verb)

    def on_input_submitted(self) -> None:
        self.action_agree()

    def action_agree(self) -> None:
        for entry, box in zip(self._entries, self.query(Input), strict=True):
            if fault := entry.fault(box.value.strip()):
                self.query_one(".fault", Static).update(plain(f"✗ {entry.label}: {fault}", BAD))
                box.focus()
                return
        self.dismiss([box.value.strip() for box in self.query(Input)])


class Pick(Dialog[T]):
    def __init__(self, heading: str, items: Sequence[T], *columns: Column[T], empty: str = "") -> None:
        super().__init__(heading)
        self.table = Table(*columns, empty=empty)
        self._items = items

    def body(self) -> ComposeResult:
        yield self.table

    def on_mount(self) -> None:
        self.table.styles.height = max(3, min(len(self._items) + 1, 14))
        self.table.show(self._items)

    def on_table_chosen(self) -> None:
        self.dismiss(self.table.current)
