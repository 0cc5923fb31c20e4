from typing import Annotated

import typer

from bootstrap.cli.options import Changing, Rehearsing, with_shared_options

app = typer.Typer()


@app.command(rich_help_panel="Change a cluster", epilog="Example: kubewright apply -f cluster.yaml --dry-run")
@with_shared_options
def apply(
    options: Changing,
    prune: Annotated[
        bool, typer.Option("--prune", help="Remove the add-ons and releases that have left the file.")
    ] = False,
    rehearse: Rehearsing = None,
) -> None:
    """Make the hosts match the file: install, add nodes, reconfigure, upgrade."""
    from bootstrap.cli.plan_and_run import change_hosts
    from bootstrap.plan.goals import Apply

    change_hosts(options, Apply(prune, rehearse))
