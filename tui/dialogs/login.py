"""The questions of a login."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Input, Static

from tui.dialogs.base import Dialog, buttons
from tui.text import MUTED, line, lines, plain


class AskTrust(Dialog[str]):
    """It may open while the operator types, so no letter answers it, and Enter refuses."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+y", "trust", "Trust")]

    def __init__(self, host: str, key_type: str, fingerprint: str) -> None:
        super().__init__("New host key")
        self._text = lines(
            [
                line("The ", key_type, " key of ", plain(host, "bold"), " is not known yet:"),
                "",
                plain(fingerprint, "bold"),
                "",
                plain("Compare it on the host: ssh-keygen -lf /etc/ssh/ssh_host_*_key.pub", MUTED),
            ]
        )

    def body(self) -> ComposeResult:
        yield Static(self._text)
        yield buttons(cancel="Refuse", trust="^y Trust and record", trust_all="Trust every new key")

    def action_trust(self) -> None:
        self.dismiss("one")

    def action_trust_all(self) -> None:
        self.dismiss("all")


class AskSecret(Dialog[str]):
    def __init__(self, question: str) -> None:
        super().__init__("Log in")
        self._question = question

    def body(self) -> ComposeResult:
        yield Static(plain(self._question))
        yield Input(password=True, compact=True, placeholder="kept in memory until you quit")

    def on_input_submitted(self, event: Input.Submitted) -> None:
        self.dismiss(event.value or None)
