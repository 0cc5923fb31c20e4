"""A log of any length. It shows a list that someone else fills, so changing logs copies nothing."""

from collections.abc import Sequence

from textual.geometry import Size
from textual.scroll_view import ScrollView
from textual.strip import Strip

from tui.text import ACCENT, MUTED, plain
from tui.widgets.table import strip_of


class LogView(ScrollView, can_focus=True):
    lines: Sequence[str] = ()
    empty = ""
    _at_end = True

    def show(self, lines: Sequence[str], empty: str) -> None:
        """It follows the end, unless the operator has scrolled away from it."""
        other = lines is not self.lines
        self.lines, self.empty, self._at_end = lines, empty, other or self._at_end
        self.virtual_size = Size(0 if other else self.virtual_size.width, len(lines))
        if other:
            self.scroll_to(x=0, animate=False, immediate=True, force=True)
        self.on_resize()
        self.refresh()

    def on_resize(self) -> None:
        if self._at_end:
            self.scroll_to(y=self.max_scroll_y, animate=False, immediate=True, force=True)
        self._widen()

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        super().watch_scroll_y(old_value, new_value)
        self._at_end = new_value >= self.max_scroll_y
        self._widen()

    def render_line(self, y: int) -> Strip:
        (left, top), width = self.scroll_offset, self.scrollable_content_region.width
        if top + y < len(self.lines):
            text = self.lines[top + y]
            shown = plain(text[left : left + width], f"bold {ACCENT}" if text.startswith("== ") else "")
        else:
            shown = plain("" if self.lines or y else self.empty, MUTED)
        return strip_of(self, shown, width, self.visual_style)

    def _widen(self) -> None:
        """Only lines that have been in view are measured."""
        top = self.scroll_offset.y
        widest = max(map(len, self.lines[top : top + self.size.height]), default=0)
        self.virtual_size = Size(max(widest, self.virtual_size.width), len(self.lines))
