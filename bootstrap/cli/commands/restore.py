from pathlib import Path
from typing import Annotated

import typer

from bootstrap.cli.options import Changing, Identities, with_shared_options

app = typer.Typer()


@app.command(rich_help_panel="Change a cluster", epilog="Example: kubewright restore before.tar --dry-run")
@with_shared_options
def restore(
    options: Changing,
    backup: Annotated[Path, typer.Argument(help="A file that `backup`, an upgrade or the schedule wrote.")],
    identities: Identities = None,
) -> None:
    """Bring the cluster back to a backup, and to the version that it then ran."""
    from bootstrap.cli.plan_and_run import change_hosts
    from bootstrap.plan.goals import Restore

    change_hosts(options, Restore(backup, tuple(identities or ())))
