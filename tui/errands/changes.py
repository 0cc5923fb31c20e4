"""The errands that change hosts. Each ends at a plan."""

from bootstrap.plan import goals
from tui.dialogs.questions import Entry, Form, Pick
from tui.dialogs.upgrade import AskUpgrade
from tui.errands.registry import Desk, errand
from tui.files import typed_path
from tui.widgets.table import Column


@errand("Apply")
async def apply(desk: Desk) -> None:
    """Make the hosts match the file: install, add nodes, reconfigure"""
    desk.plan(goals.Apply())


@errand("Upgrade")
async def upgrade(desk: Desk) -> None:
    """Go to the next patch, the next minor, or as far as closes the CVEs"""
    if goal := await desk.ask(AskUpgrade(desk.bridge, desk.status.version if desk.status else None)):
        desk.plan(goal)


@errand("Back up")
async def backup(desk: Desk) -> None:
    """Fetch an etcd snapshot, the PKI and the manifests"""
    where = Entry("File", hint="default: Kubewright's own folder", optional=True)
    if answers := await desk.ask(Form("Back up", "The file will hold the cluster's keys.", "Plan it", where)):
        desk.plan(goals.Backup(typed_path(answers[0]) if answers[0] else None))


@errand("Restore")
async def restore(desk: Desk) -> None:
    """Take the cluster back to a backup"""
    about = "All that has changed in the cluster since the backup is lost."
    if answers := await desk.ask(Form("Restore", about, "Plan it", Entry("Backup", hint="its file"))):
        desk.plan(goals.Restore(typed_path(answers[0])))


@errand("Renew certificates")
async def renew(desk: Desk) -> None:
    """Renew them, and restart the components one at a time"""
    desk.plan(goals.RenewCertificates())


@errand("Remove a node")
async def remove(desk: Desk) -> None:
    """Drain a node and take it out of the cluster"""
    picking = Pick(
        "Remove a node",
        desk.status.nodes if desk.status else (),
        Column("Node", lambda node: node.name),
        Column("Role", lambda node: node.role),
        Column("State", lambda node: node.health if node.standing == "member" else node.standing, 0),
        empty="The hosts have not been read yet.",
    )
    if node := await desk.ask(picking):
        desk.plan(goals.Remove(node.name))


@errand("Reset")
async def reset(desk: Desk) -> None:
    """Take Kubernetes, and all its data, off every host"""
    desk.plan(goals.Reset())
