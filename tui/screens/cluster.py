"""The second step of the set-up."""

from collections.abc import Callable
from dataclasses import replace
from typing import ClassVar

from textual import on, work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.widgets import Input, Select, Static

from bootstrap.config.spec import POD_SUBNET
from bootstrap.core.findings import Blocked
from bootstrap.jobs.new_cluster import Draft
from bootstrap.jobs.version_choices import VersionChoice, VersionChoices, bundles_in, install_choices
from tui.bridge import Bridge
from tui.dialogs.base import ARROWS_MOVE_FOCUS, field
from tui.screens.editor import ReviewPage
from tui.screens.page import BACK, Page, steps_trail
from tui.text import MUTED, faults, plain
from tui.widgets.table import Table
from tui.widgets.version_choices import VERSION_COLUMNS

_NETWORKS = (
    ("routed: one IPv4 subnet, no NetworkPolicy", "routed"),
    ("flannel: any subnets, no NetworkPolicy", "flannel"),
    ("calico: any subnets, with NetworkPolicy", "calico"),
    ("cilium: likewise, and in place of kube-proxy", "cilium"),
    ("none: I add a CNI's chart or manifests", "none"),
)
_HARDENINGS = (("none: kubeadm's defaults", "none"), ("cis: audit log, encrypted Secrets, Pod Security", "cis"))


class ClusterPage(Page):
    """Each choice has a default that works, and each can still be changed in the review.

    A bundle is one file with all that an install needs, for a site with no network. Without one, files are downloaded.
    """

    AUTO_FOCUS = "#name"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+n", "next", "Next"),
        BACK,
        *ARROWS_MOVE_FOCUS,
    ]

    def __init__(self, bridge: Bridge, draft: Draft, keep: Callable[[Draft], None]) -> None:
        """`keep` is given the choices, so that going back loses none."""
        super().__init__(bridge, steps_trail("Cluster"))
        self._given, self._keep = draft, keep
        self._listed: str | None = None
        self.choices: VersionChoices | None = None
        self.versions = Table[VersionChoice](*VERSION_COLUMNS)

    def body(self) -> ComposeResult:
        draft = self._given
        bundle = draft.bundle or next(iter(bundles_in(self.session.path.parent)), "")
        with Vertical(classes="pane form") as form:
            form.border_title = "Cluster"
            yield field("Name", Input(draft.name, id="name", compact=True))
            yield field("Bundle", Input(bundle, "none: download what is needed", id="bundle", compact=True))
            yield field(
                "Network", Select(_NETWORKS, value=draft.network, allow_blank=False, id="network", compact=True)
            )
            yield field(
                "Pod range",
                Input(draft.pod_subnet, f"{POD_SUBNET}, unless the network is none", id="range", compact=True),
            )
            hint = "none, or a free address on the control planes' subnet"
            yield field("Virtual IP", Input(draft.virtual_ip, hint, id="virtual-ip", compact=True))
            hardening = Select(_HARDENINGS, value=draft.hardening, allow_blank=False, id="hardening", compact=True)
            yield field("Hardening", hardening)
            yield Static(classes="fault")
        with Vertical(classes="pane") as pane:
            pane.border_title = "Version"
            yield Static(id="why", classes="note")
            yield self.versions

    def on_mount(self) -> None:
        self._list_versions()

    def chosen(self) -> Draft:
        def text(id: str) -> str:
            return self.query_one(id, Input).value.strip()

        choice = self.versions.current
        return replace(
            self._given,
            name=text("#name"),
            bundle=text("#bundle"),
            network=str(self.query_one("#network", Select).value),
            pod_subnet=text("#range"),
            virtual_ip=text("#virtual-ip"),
            hardening=str(self.query_one("#hardening", Select).value),
            version=choice.version if choice else self._given.version,
        )

    @on(Input.Submitted)
    def _entered(self) -> None:
        self.focus_next()

    @on(Input.Blurred, "#bundle")
    def _list_versions(self) -> None:
        if (bundle := self.query_one("#bundle", Input).value.strip()) != self._listed:
            self._listed, self.choices = bundle, None
            self.versions.show([])
            self.query_one("#why", Static).update(plain("Looking for versions…", MUTED))
            self._look(Draft(self._given.hosts, self._given.control_planes, bundle=bundle))

    @work(exclusive=True)
    async def _look(self, draft: Draft) -> None:
        why = self.query_one("#why", Static)
        with self.doing("listing versions"):
            try:
                self.choices = await self.bridge.in_background(
                    lambda: install_choices(draft.spec(), self.session.offline)
                )
            except Blocked as blocked:
                why.update(faults(blocked))
                return
        why.update(plain(self.choices.why, MUTED))
        versions = self.choices.versions
        self.versions.show(
            versions, next((n for n, choice in enumerate(versions) if choice.version == self._given.version), 0)
        )

    def on_table_chosen(self) -> None:
        self.action_next()

    def action_next(self) -> None:
        self._list_versions()
        draft, fault = self.chosen(), self.query_one(".fault", Static)
        try:
            draft.spec()
        except Blocked as blocked:
            fault.update(faults(blocked))
            return
        fault.update()
        if self.choices is None:
            self.set_focus(self.versions)
            return
        self.session.offline = self.choices.offline
        self.app.push_screen(ReviewPage(self.bridge, draft.text()))

    def action_back(self) -> None:
        self._keep(self.chosen())
        super().action_back()
