"""The pane beside a table, which tells all about the row under the cursor."""

from textual.app import ComposeResult
from textual.containers import VerticalScroll
from textual.content import Content
from textual.widgets import Static


class Detail(VerticalScroll):
    text = Content()

    def compose(self) -> ComposeResult:
        yield Static(self.text)

    def show(self, text: Content) -> None:
        if not text.is_same(self.text):
            self.text = text
            for static in self.query(Static):
                static.update(text)
            self.scroll_home(animate=False)
