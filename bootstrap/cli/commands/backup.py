from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from bootstrap.cli.options import Changing, Identities, refuse, with_shared_options

app = typer.Typer()
group = typer.Typer(epilog="Example: kubewright backup --out before.tar --yes")
app.add_typer(group, name="backup", rich_help_panel="Change a cluster")


@group.callback(invoke_without_command=True)
@with_shared_options
def backup(
    options: Changing,
    context: typer.Context,
    out: Annotated[Path | None, typer.Option(help="The file to write. Default: one in the state folder.")] = None,
) -> None:
    """Save etcd's snapshot, the keys and the nodes' configs in one verified file."""
    if command := context.invoked_subcommand:
        early = out or replace(options, files=options.files or None, ignore=options.ignore or None) != Changing()
        refuse(command, f"options go after it: kubewright backup {command} FILE ..." if early else None)
        return
    from bootstrap.cli.plan_and_run import change_hosts
    from bootstrap.plan.goals import Backup

    change_hosts(options, Backup(out))


@group.command(epilog="Example: kubewright backup verify before.tar.age --identity key.txt")
@with_shared_options
def verify(
    options: Changing,
    backup: Annotated[Path, typer.Argument(help="A file that `backup`, an upgrade or the schedule wrote.")],
    identities: Identities = None,
) -> None:
    """Restore a backup into a sandbox on a control plane, and read every object back."""
    from bootstrap.cli.plan_and_run import change_hosts
    from bootstrap.plan.goals import VerifyBackup

    change_hosts(replace(options, yes=True), VerifyBackup(backup, tuple(identities or ())))
