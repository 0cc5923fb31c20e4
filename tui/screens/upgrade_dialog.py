"""Where an upgrade goes, and how."""

from textual import work
from textual.app import ComposeResult
from textual.widgets import Input, Static

from bootstrap.core.findings import Blocked
from bootstrap.core.versions import Version
from bootstrap.jobs.version_choices import VersionChoice, upgrade_choices
from bootstrap.plan.goals import Upgrade
from tui.bridge import Bridge
from tui.dialogs.base import Dialog, buttons, field
from tui.text import BAD, MUTED, plain
from tui.widgets.checkbox import Check
from tui.widgets.table import Column, Table
from tui.widgets.version_choices import VERSION_COLUMNS


class AskUpgrade(Dialog[Upgrade]):
    AUTO_FOCUS = "Table"

    def __init__(self, bridge: Bridge, running: Version | None) -> None:
        super().__init__(f"Upgrade from {running}" if running else "Upgrade")
        self._bridge, self._running_version = bridge, running
        self.table = Table[VersionChoice](
            Column("Target", lambda choice: choice.label), *VERSION_COLUMNS, empty="Looking…"
        )

    def body(self) -> ComposeResult:
        yield self.table
        yield Static(classes="about")
        yield field("Or version", Input(placeholder="1.34, 1.34.3 or fixed", id="to", compact=True))
        yield field("Or close", Input(placeholder="CVE ids: as far as it takes", id="cves", compact=True))
        yield field("Workers", Input(placeholder="all; or only these, by name", id="workers", compact=True))
        yield field("", Check("Leave the workers for later", id="planes"))
        yield field("", Check("Rehearse now, on a sandboxed copy", id="rehearse"))
        yield buttons(cancel="Cancel", agree="Plan it")

    @work
    async def on_mount(self) -> None:
        session, about = self._bridge.session, self.query_one(".about", Static)
        try:
            choices = await self._bridge.on_hosts(lambda: upgrade_choices(session.controller(), self._running_version))
        except Blocked as blocked:
            self.table.empty = plain(f"✗ {blocked}", BAD)
            self.table.show([])
            return
        self.table.empty = "No newer version."
        self.table.show(choices.versions)
        about.update(plain(choices.why, MUTED))

    def on_table_chosen(self) -> None:
        self.action_agree()

    def on_input_submitted(self) -> None:
        self.action_agree()

    def action_agree(self) -> None:
        cves, workers, choice = self._words("#cves"), self._words("#workers"), self.table.current
        to = self.query_one("#to", Input).value.strip() or (str(choice.version) if choice and not cves else None)
        if to or cves:
            only = () if self.query_one("#planes", Check).value else workers or None
            self.dismiss(Upgrade(to, cves, only, self.query_one("#rehearse", Check).value or None))
        else:
            self.query_one("#to").focus()

    def _words(self, id: str) -> tuple[str, ...]:
        return tuple(self.query_one(id, Input).value.replace(",", " ").split())
