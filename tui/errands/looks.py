"""The errands that only read."""

import os

from bootstrap.run.record import past_runs
from bootstrap.run.reports import cluster
from tui.dialogs.questions import Entry, Form, Pick
from tui.errands.registry import Desk, errand
from tui.files import ask_where, typed_path
from tui.screens.advice import AdvicePage
from tui.screens.past_run import PastRunPage
from tui.screens.scan import ScanPage
from tui.widgets.table import Column

_SUPPORT = "The config, facts, plan, run records and logs, with secrets taken out."
_PLAN = Entry("Upgrade to", hint="for that upgrade's plan, in place of apply's", optional=True)


@errand("Advice", needs_file=False)
async def advice(desk: Desk) -> None:
    """What an upgrade fixes, and what it asks for"""
    running, upgrade = (desk.status.version, desk.status.next_upgrade) if desk.status else (None, None)
    desk.app.push_screen(AdvicePage(desk.bridge, str(running or ""), str(upgrade.version) if upgrade else ""))


@errand("Scan", needs_file=False)
async def scan(desk: Desk) -> None:
    """Find what a release breaks in manifests, or in the cluster"""
    running = desk.status.version if desk.status else None
    desk.app.push_screen(ScanPage(desk.bridge, str(running.branch.plus(1)) if running else "", bool(running)))


@errand("Past runs", needs_file=False)
async def history(desk: Desk) -> None:
    """Look at an earlier run, or replay it"""
    picking = Pick(
        "Past runs",
        await desk.bridge.aside(past_runs),
        Column("Run", lambda run: run.folder.name),
        Column("Started", lambda run: f"{run.started.astimezone():%Y-%m-%d %H:%M}"),
        Column("What", lambda run: run.title, 0),
        empty="No run has been made from this machine.",
    )
    if past := await desk.ask(picking):
        desk.app.push_screen(PastRunPage(desk.bridge, past))


@errand("Certificates")
async def certificates(desk: Desk) -> None:
    """List when each one expires"""
    desk.report("Certificates", lambda: cluster.certificates(desk.bridge.session.controller()), on_hosts=True)


@errand("Save the kubeconfig")
async def kubeconfig(desk: Desk) -> None:
    """The administrator's, with an address that works from here"""
    about = "It gives full control of the cluster, so only you may read the file."
    if path := await ask_where(desk.app, "Save the kubeconfig", about, "admin.conf"):
        desk.report(
            "Kubeconfig", lambda: cluster.save_kubeconfig(desk.bridge.session.controller(), path), on_hosts=True
        )


@errand("Support bundle")
async def support(desk: Desk) -> None:
    """Pack the config, facts, plan, run records and logs, with secrets taken out"""
    where = Entry("File", hint="default: NAME-support-TIME.tar.gz", optional=True, check=_taken)
    if answers := await desk.ask(Form("Support bundle", _SUPPORT, "Write", where, _PLAN)):
        session, out = desk.bridge.session, typed_path(answers[0]) if answers[0] else None
        desk.report(
            "Support bundle", lambda: cluster.support_bundle(session.controller(), answers[1], out), on_hosts=True
        )


@errand("Support bundle, as a dry-run")
async def support_contents(desk: Desk) -> None:
    """List what it would hold, and write nothing"""
    if answers := await desk.ask(Form("Support bundle", _SUPPORT, "List", _PLAN)):
        session = desk.bridge.session
        desk.report("Support bundle", lambda: cluster.support_contents(session.controller(), answers[0]), on_hosts=True)


def _taken(typed: str) -> str | None:
    return "it exists already" if os.path.lexists(typed_path(typed)) else None


@errand("Log in again")
async def log_in(desk: Desk) -> None:
    """Close the connections, and ask anew about passwords and refused host keys"""
    await desk.bridge.on_hosts(desk.bridge.session.log_in_again)
    await desk.app.screen.run_action("look")


@errand("Work offline, or online", needs_file=False)
async def offline(desk: Desk) -> None:
    """Offline, nothing but the hosts is contacted, and files come from the cache"""
    session = desk.bridge.session
    session.offline = not session.offline
    desk.app.notify("Offline: only the hosts are contacted." if session.offline else "Online: files may be downloaded.")
