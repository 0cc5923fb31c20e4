import typer

from bootstrap.cli.options import Changing, with_shared_options

app = typer.Typer()


@app.command(rich_help_panel="Change a cluster", epilog="Example: kubewright apply -f cluster.yaml --dry-run")
@with_shared_options
def apply(options: Changing) -> None:
    """Make the hosts match the file: install, add nodes, reconfigure, upgrade."""
    from bootstrap.cli.changing import change_hosts
    from bootstrap.plan.goals import Apply

    change_hosts(options, Apply())
