"""The actions that change hosts. Each ends at a plan."""

from pathlib import Path

from bootstrap.plan import goals
from tui.actions.registry import Context, action
from tui.dialogs.questions import Entry, Form, Pick
from tui.screens.files import typed_path
from tui.screens.upgrade_dialog import AskUpgrade
from tui.widgets.table import Column


@action("Apply")
async def apply(context: Context) -> None:
    """Make the hosts match the file: install, add nodes, reconfigure"""
    context.plan(goals.Apply())


@action("Upgrade")
async def upgrade(context: Context) -> None:
    """Go to the next patch, the next minor, or as far as closes the CVEs"""
    if goal := await context.ask(AskUpgrade(context.bridge, context.status.version if context.status else None)):
        context.plan(goal)


@action("Maintain nodes")
async def maintain(context: Context) -> None:
    """Drain each node in turn, run a command on it, and reboot it"""
    entries = (
        Entry("Command", hint="a shell line, run as root", optional=True),
        Entry("Reboot", "if-needed", "if-needed, always or never", check=_reboot_fault),
        Entry("Nodes", hint="default: all", optional=True),
    )
    if answers := await context.ask(Form("Maintain nodes", "The first failure stops the roll.", "Plan it", *entries)):
        run, reboot, nodes = answers
        if not run and reboot == "never":
            context.app.notify("There is nothing to do without a command or a reboot.")
            return
        names = tuple(nodes.replace(",", " ").split())
        context.plan(goals.Maintain(names or None, run or None, None if reboot == "never" else reboot))


def _reboot_fault(typed: str) -> str | None:
    return None if typed in ("if-needed", "always", "never") else "it takes if-needed, always or never"


@action("Back up")
async def backup(context: Context) -> None:
    """Fetch an etcd snapshot, the PKI and the manifests"""
    where = Entry("File", hint="default: Kubewright's own folder", optional=True)
    if answers := await context.ask(Form("Back up", "The file will hold the cluster's keys.", "Plan it", where)):
        context.plan(goals.Backup(typed_path(answers[0]) if answers[0] else None))


@action("Restore")
async def restore(context: Context) -> None:
    """Take the cluster back to a backup"""
    about = "All that has changed in the cluster since the backup is lost."
    if chosen := await _ask_for_backup(context, "Restore", about):
        context.plan(goals.Restore(*chosen))


@action("Verify a backup")
async def verify_backup(context: Context) -> None:
    """Restore it into a sandbox, and read every object back"""
    if chosen := await _ask_for_backup(context, "Verify a backup", "The cluster is not changed."):
        context.plan(goals.VerifyBackup(*chosen))


async def _ask_for_backup(context: Context, title: str, about: str) -> tuple[Path, tuple[Path, ...]] | None:
    entries = Entry("Backup", hint="its file"), Entry("Identity", hint="a private key, if encrypted", optional=True)
    answers = await context.ask(Form(title, about, "Plan it", *entries))
    return (typed_path(answers[0]), tuple(map(typed_path, filter(None, answers[1:])))) if answers else None


@action("Renew certificates")
async def renew(context: Context) -> None:
    """Renew them, and restart the components one at a time"""
    context.plan(goals.RenewCertificates())


@action("Rotate the encryption key")
async def rotate_key(context: Context) -> None:
    """Encrypt every Secret with a new key, and drop the old one"""
    context.plan(goals.RotateKey())


@action("Remove a node")
async def remove(context: Context) -> None:
    """Drain a node and take it out of the cluster"""
    picking = Pick(
        "Remove a node",
        context.status.nodes if context.status else (),
        Column("Node", lambda node: node.name),
        Column("Role", lambda node: node.role),
        Column("State", lambda node: node.health if node.standing == "member" else node.standing, 0),
        empty="The hosts have not been read yet.",
    )
    if node := await context.ask(picking):
        context.plan(goals.Remove(node.name))


@action("Reset")
async def reset(context: Context) -> None:
    """Take Kubernetes, and all its data, off every host"""
    context.plan(goals.Reset())
