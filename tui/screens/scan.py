"""A scan of files, of the cluster, or of both."""

from typing import ClassVar

from textual import on, work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.widgets import Input, Static

from bootstrap.core.findings import Blocked
from bootstrap.knowledge.asked import asked_minor
from bootstrap.knowledge.base import load_knowledge
from bootstrap.run.scanning import scan_files, scan_running
from tui.bridge import Bridge
from tui.dialogs.base import ARROWS_MOVE_FOCUS, field
from tui.files import typed_path
from tui.screens.page import BACK, Page
from tui.text import MUTED, faults, line, plain, verdict
from tui.widgets.check import Check
from tui.widgets.filter import Filter
from tui.widgets.findings import Findings


class ScanPage(Page):
    """Finds what a Kubernetes release breaks: removed APIs and metrics, and $ref in CRDs. Files need no cluster."""

    AUTO_FOCUS = "#path"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+r", "scan", "Scan"),
        Binding("slash", "filter", "Filter"),
        BACK,
        *ARROWS_MOVE_FOCUS,
    ]

    def __init__(self, bridge: Bridge, target: str = "", cluster: bool = False) -> None:
        super().__init__(bridge, "Scan")
        self.findings, self.filter = Findings("Enter scans."), Filter()
        self._path = Input("" if cluster else ".", "a file or a folder of manifests", id="path", compact=True)
        self._target = Input(target, "a release such as 1.34; default: the newest", compact=True)
        self._cluster = Check("The running cluster, with its Helm releases", cluster, disabled=not cluster)

    def body(self) -> ComposeResult:
        with Vertical(classes="pane form") as form:
            form.border_title = "Scan"
            yield field("Files", self._path)
            yield field("Target", self._target)
            yield field("", self._cluster)
            yield Static(classes="note")
        yield self.filter
        yield self.findings

    @on(Input.Submitted)
    def action_scan(self) -> None:
        self._scan(self._path.value.strip(), self._target.value.strip(), self._cluster.value)

    @work(exclusive=True)
    async def _scan(self, path: str, target: str, cluster: bool) -> None:
        note, scans = self.query_one(".note", Static), []
        if not (path or cluster):
            note.update(faults(ValueError("name a file or a folder")))
            return
        with self.doing("scanning"):
            try:
                knowledge = await self.bridge.aside(load_knowledge)
                minor = asked_minor(knowledge, target) if target else knowledge.newest_minor
                if path:
                    scans.append(await self.bridge.aside(lambda: scan_files(typed_path(path), minor, knowledge)))
                if cluster:
                    scans.append(
                        await self.bridge.on_hosts(lambda: scan_running(self.session.controller(), minor, knowledge))
                    )
            except Blocked as blocked:
                note.update(faults(blocked))
                self.findings.show([])
                return
        found = list(dict.fromkeys(finding for scan in scans for finding in scan.findings))
        scanned = f"  in {' and '.join(scan.subject for scan in scans)}, for {minor}"
        note.update(line(verdict(found, "No findings"), plain(scanned, MUTED)))
        self.findings.table.empty = "No findings."
        self.findings.show(found)
        if found:
            self.set_focus(self.findings.table)

    def action_filter(self) -> None:
        self.filter.open()

    def on_input_changed(self) -> None:
        self.findings.narrow(self.filter.value)
