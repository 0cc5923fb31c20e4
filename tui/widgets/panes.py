"""Panes that lie side by side on a large terminal, and behind tabs on a small one."""

from textual import events
from textual.app import ComposeResult
from textual.containers import Container, Vertical
from textual.widget import Widget
from textual.widgets import Tab, Tabs

from tui.widgets.table import Table


class Panes(Vertical):
    def __init__(self, *panes: Widget) -> None:
        super().__init__()
        self.panes = panes
        self._tabs = Tabs(*(Tab(f"{n + 1} {pane.border_title}", id=f"tab{n}") for n, pane in enumerate(panes)))
        self._tabs.can_focus = False
        panes[0].add_class("-front")

    def compose(self) -> ComposeResult:
        yield self._tabs
        yield Container(*self.panes, classes="panes")

    def count(self, index: int, number: int) -> None:
        self.query_one(f"#tab{index}", Tab).label = f"{index + 1} {self.panes[index].border_title} ({number})"

    def front(self, index: int, focus: bool = True) -> None:
        for pane in self.panes:
            pane.set_class(pane is self.panes[index], "-front")
        with self.prevent(Tabs.TabActivated):
            self._tabs.active = f"tab{index}"
        if focus:
            self.screen.set_focus(self.panes[index].query_one(Table))

    def on_tabs_tab_activated(self, event: Tabs.TabActivated) -> None:
        if not self.panes[index := int(str(event.tab.id).removeprefix("tab"))].has_class("-front"):
            self.front(index)

    def on_descendant_focus(self, event: events.DescendantFocus) -> None:
        """So that the pane in use stays in view if the terminal shrinks."""
        for index, pane in enumerate(self.panes):
            if pane.has_focus_within and not pane.has_class("-front"):
                self.front(index, focus=False)
