"""The plan for a goal. Every change to a host starts here."""

from dataclasses import replace
from typing import ClassVar

from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.widgets import Input, Static

from bootstrap.core.findings import Blocked, Severity
from bootstrap.core.markdown import findings_markdown
from bootstrap.core.text import counted
from bootstrap.jobs.change_request import change_request
from bootstrap.jobs.command_line import command_line, futile_waivers, waiver_of
from bootstrap.jobs.rehearsal import can_be_rehearsed, run_rehearses_first
from bootstrap.plan.goals import Apply, Goal, Upgrade, is_destructive
from bootstrap.plan.steps import Plan
from tui.bridge import Bridge
from tui.dialogs.questions import Confirm, Pick
from tui.screens.files import ask_where, edit_file
from tui.screens.page import BACK, Page
from tui.screens.run import LiveRunPage
from tui.screens.upgrade_dialog import AskUpgrade
from tui.text import MUTED, labelled, lines, plain
from tui.widgets.filter import Filter
from tui.widgets.findings import Findings
from tui.widgets.panes import Panes
from tui.widgets.steps import Steps
from tui.widgets.table import Column
from tui.widgets.verdict import plan_verdict


class PlanPage(Page):
    """This is a dry-run: nothing has changed yet. These very steps are what a run executes.

    A blocked plan cannot be started. Fix the cause and check again, or waive the finding knowingly.
    """

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("s", "start", "Start", tooltip="Run the plan"),
        Binding("r", "check", "Check", tooltip="Probe the hosts, and plan again"),
        Binding("R", "rehearse", "Rehearse", tooltip="Start the changed programs in a sandbox on their hosts"),
        Binding("w", "waive", "Waive", tooltip="Waive the finding, or take the waiver back"),
        Binding("W", "waive(True)", "Waive the finding wherever it is", show=False),
        Binding("t", "target", "Target", tooltip="Choose another version to upgrade to"),
        Binding("slash", "filter", "Filter"),
        Binding("h", "host", "One host's findings and steps", show=False),
        Binding("x", "export", "Export", tooltip="Write the plan as Markdown, for a change request"),
        Binding("e", "edit", "Edit the file", show=False),
        Binding("c", "copy", "Copy the command that does the same unattended", show=False),
        Binding("1", "pane(0)", "Findings", show=False),
        Binding("2", "pane(1)", "Steps", show=False),
        BACK,
    ]

    def __init__(self, bridge: Bridge, goal: Goal) -> None:
        super().__init__(bridge, "Plan")
        self.goal = goal
        self.plan: Plan | None = None
        self.waivers: list[str] = []
        self.findings, self.steps, self.filter = Findings(""), Steps(), Filter()
        self.panes = Panes(self.findings, self.steps)
        self._cluster = ""

    def body(self) -> ComposeResult:
        yield Static(id="verdict")
        yield self.filter
        yield self.panes
        yield Static(id="command")

    def on_mount(self) -> None:
        self.action_check()

    @property
    def command(self) -> str:
        return command_line(self.goal, self.session.path, self.waivers, self.session.offline, self.session.bases)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        if action == "target":
            return bool(self.plan and self.plan.current and isinstance(self.goal, Upgrade))
        if action == "rehearse":
            return bool(self.plan and can_be_rehearsed(self.plan))
        if action == "start":
            return bool(self.plan and self.plan.steps and not self.plan.blocked) or None
        return bool(self.plan) or None if action in ("waive", "export", "host") else True

    def action_check(self) -> None:
        self.plan = None
        rehearses = isinstance(self.goal, Apply | Upgrade) and self.goal.rehearse
        doing = "Probing the hosts, then rehearsing in a sandbox." if rehearses else "Probing the hosts."
        self._announce("", plain("Checking…", "bold"), plain(f"{doing} Nothing on them changes.", MUTED))
        self._check(self.goal, list(self.waivers))

    def action_rehearse(self) -> None:
        if isinstance(self.goal, Apply | Upgrade):
            self.goal = replace(self.goal, rehearse=True)
            self.action_check()

    @work(exclusive=True)
    async def _check(self, goal: Goal, waivers: list[str]) -> None:
        def make() -> tuple[str, Plan]:
            return self.session.controller().spec.cluster.name, self.session.plan(goal, waivers)

        first = not (self.findings.findings or self.steps.table.items)
        with self.doing("planning"):
            try:
                self._cluster, plan = await self.bridge.on_hosts(make)
            except Blocked as blocked:
                plan = Plan(goal, "No plan", blocked.findings)
        self.plan = plan
        if futile := futile_waivers(plan.findings, waivers):
            self.waivers = [waiver for waiver in waivers if waiver not in futile]
            self.notify("No waiver lifts this finding: the steps would be wrong or missing.", severity="warning")
        self.findings.table.empty, self.steps.table.empty = "No findings.", "No steps."
        self.findings.show(plan.findings)
        self.steps.show(plan.steps)
        self.panes.count(0, len(plan.findings))
        self.panes.count(1, len(plan.steps))
        self._announce("-blocked" if plan.blocked else "-green", *plan_verdict(plan))
        if plan.blocked or first:
            grave = any(finding.severity is not Severity.INFO for finding in plan.findings)
            self.panes.front(0 if grave or not plan.steps else 1, focus=not self.filter.has_focus)

    def _announce(self, state: str, *text: Content) -> None:
        self.query_one("#verdict", Static).set_classes(state).update(lines(text))
        self.query_one("#command", Static).update(labelled("Unattended", self.command))
        self.refresh_bindings()

    @work(group="start", exclusive=True)
    async def action_start(self) -> None:
        if not (plan := self.plan):
            return
        hosts = {host for step in plan.steps for host in step.hosts}
        size = f"{counted(len(plan.steps), 'step')} on {counted(len(hosts), 'host')}."
        text = lines([plain(plan.title, "bold"), size + " They are rehearsed first." * run_rehearses_first(plan)])
        name = self._cluster if is_destructive(plan.goal) else None
        if await self.app.push_screen_wait(Confirm("Start the run?", text, "Start", name)):
            run = LiveRunPage(self.bridge, plan, self.command)
            await self.app.push_screen_wait(run)
            if run.resume:
                self.action_check()
            else:
                self.dismiss()

    def action_waive(self, everywhere: bool = False) -> None:
        if not self.findings.has_class("-front"):
            self.panes.front(0)
        elif finding := self.findings.table.current:
            if given := {finding.id, waiver_of(finding)}.intersection(self.waivers):
                self.waivers = [waiver for waiver in self.waivers if waiver not in given]
            elif finding.severity is not Severity.INFO:
                self.waivers.append(finding.id if everywhere else waiver_of(finding))
            self.action_check()

    @work(group="dialog")
    async def action_target(self) -> None:
        if self.plan and self.plan.current:
            self.goal = await self.app.push_screen_wait(AskUpgrade(self.bridge, self.plan.current)) or self.goal
            if self.goal != self.plan.goal:
                self.action_check()

    @work(group="dialog")
    async def action_host(self) -> None:
        hosts = list(dict.fromkeys(host for step in (self.plan.steps if self.plan else ()) for host in step.hosts))
        picking = Pick[str]("Show one host", hosts, Column("Host", str, 0))
        if host := await self.app.push_screen_wait(picking):
            self.filter.value, self.filter.display = host, True

    @work(group="dialog")
    async def action_export(self) -> None:
        about = "As Markdown, for a change request."
        if (plan := self.plan) and (path := await ask_where(self.app, "Export the plan", about, "plan.md")):
            try:
                request = await self.bridge.in_background(lambda: change_request(plan))
                text = f"{request}\n\n{findings_markdown(plan.findings)}".strip() + "\n"
                await self.bridge.in_background(lambda: path.write_text(text, encoding="utf-8"))
            except Blocked as blocked:
                self.notify(plain(f"Not written: {blocked}").plain, severity="error", markup=False)
            else:
                self.notify(plain(f"Wrote {path}.").plain, markup=False)

    @work(group="dialog")
    async def action_edit(self) -> None:
        await edit_file(self.app, self.bridge, self.findings.table.current)
        self.action_check()

    def action_copy(self) -> None:
        self.app.copy_to_clipboard(self.command)
        self.notify("The command is on the clipboard.")

    def action_filter(self) -> None:
        self.filter.open()

    def action_pane(self, index: int) -> None:
        self.panes.front(index)

    def action_back(self) -> None:
        if self.filter.display:
            self.filter.action_drop()
        else:
            super().action_back()

    def on_input_changed(self, event: Input.Changed) -> None:
        self.findings.narrow(event.value)
        self.steps.narrow(event.value)
