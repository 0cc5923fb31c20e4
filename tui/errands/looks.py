"""The errands that only read."""

from bootstrap.checks.certificates import expiries, expiry_findings
from bootstrap.core.findings import Blocked
from bootstrap.core.private import private_file
from bootstrap.core.text import counted
from bootstrap.plan.goals import Apply
from bootstrap.probe.roster import make_roster
from bootstrap.run.kubeconfig import fetch_kubeconfig
from bootstrap.run.record import past_runs
from bootstrap.run.support import write_support_bundle
from bootstrap.run.targets import why_no_cluster
from tui.dialogs.questions import Pick
from tui.errands.registry import Desk, errand
from tui.files import ask_where
from tui.screens.advice import AdvicePage
from tui.screens.past_run import PastRunPage
from tui.screens.report import Report
from tui.screens.scan import ScanPage
from tui.widgets.table import Column
from tui.widgets.tiles import days_left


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

    def job() -> Report:
        controller = desk.bridge.session.controller()
        facts = controller.look()
        if not (found := expiries(make_roster(controller.spec, facts), facts.taken)):
            raise Blocked(*why_no_cluster(controller.spec, facts))
        rows = [(each.node, f"{each.expires:%Y-%m-%d}", days_left(each.days_left), each.path) for each in found]
        findings = [*facts.failures, *expiry_findings(found)]
        return Report(
            f"Read {counted(len(found), 'certificate')}.", findings, ("Node", "Expires", "Left", "File"), rows
        )

    desk.report("Certificates", job, on_hosts=True)


@errand("Save the kubeconfig")
async def kubeconfig(desk: Desk) -> None:
    """The administrator's, with an address that works from here"""
    about = "It gives full control of the cluster, so only you may read the file."
    if not (path := await ask_where(desk.app, "Save the kubeconfig", about, "admin.conf")):
        return

    def job() -> Report:
        controller = desk.bridge.session.controller()
        text = fetch_kubeconfig(controller.spec, controller.look(), controller.connections)
        with private_file(path) as file:
            file.write(text.encode())
        return Report(f"Wrote {path}. Give it to kubectl with --kubeconfig, or in KUBECONFIG.")

    desk.report("Kubeconfig", job, on_hosts=True)


@errand("Support bundle")
async def support(desk: Desk) -> None:
    """Pack the config, facts, plan, run records and logs, with secrets taken out"""
    about = "The config, facts, plan, run records and logs, with secrets taken out."
    if not (path := await ask_where(desk.app, "Support bundle", about, "support.tar.gz")):
        return

    def job() -> Report:
        gaps = write_support_bundle(desk.bridge.session.controller(), Apply(), path)
        return Report(
            f"Wrote {path}. It names your hosts and holds their logs: look through it before you send it.", gaps
        )

    desk.report("Support bundle", job, on_hosts=True)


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
