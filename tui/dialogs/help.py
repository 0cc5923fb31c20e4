"""What a screen is for, and every key that works on it."""

from collections.abc import Iterable
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Static

from tui.dialogs.base import Dialog
from tui.text import ACCENT, line, lines, plain

_EVERYWHERE = (
    ("↑ ↓ j k", "Move; also page up and down, g and G, and the mouse"),
    ("tab", "Next pane or field"),
    ("^p", "Every command, by name"),
    ("^t", "Light or dark"),
    ("^q", "Quit"),
)


class Help(Dialog[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("question_mark,f1,q", "cancel", "Close")]
    AUTO_FOCUS = ".box"

    def __init__(self, about: str, keys: Iterable[tuple[str, str]]) -> None:
        super().__init__("Help")
        self._about, self._keys = about, [*keys, *_EVERYWHERE]

    def body(self) -> ComposeResult:
        yield Static(plain(self._about), classes="about")
        yield Static(lines(line(plain(f"{key:>8}  ", f"bold {ACCENT}"), meaning) for key, meaning in self._keys))

    def on_mount(self) -> None:
        box = self.query_one(".box")
        box.can_focus = True
        box.focus()
