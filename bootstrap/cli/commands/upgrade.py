from datetime import datetime, timedelta
from typing import Annotated, Literal

import typer

from bootstrap.cli.options import Changing, Rehearsing, reading, with_shared_options

app = typer.Typer()


@app.command(rich_help_panel="Change a cluster", epilog="Example: kubewright upgrade --to 1.34 --dry-run")
@with_shared_options
def upgrade(
    options: Changing,
    to: Annotated[str | None, typer.Option(metavar="1.34|1.34.3|fixed", help="The version to end at.")] = None,
    cve: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="Go as far as it takes to close it. Repeatable.")
    ] = None,
    control_plane_only: Annotated[
        bool, typer.Option("--control-plane-only", help="Leave the workers' kubelets.")
    ] = False,
    nodes: Annotated[
        list[str] | None, typer.Option(metavar="NAME,...", help="Of the workers, move only these.")
    ] = None,
    rehearse: Rehearsing = None,
    reboot: Annotated[
        Literal["if-needed"] | None,
        typer.Option(metavar="if-needed", help="Reboot a drained node if its system asks for that."),
    ] = None,
    until: Annotated[
        datetime | None,
        typer.Option(
            formats=["%H:%M"], metavar="HH:MM", help="Begin no node that would not be done by this local time."
        ),
    ] = None,
) -> None:
    """Upgrade a running cluster, a minor at a time, and write the new version to the file."""
    if not to and not cve:
        raise typer.BadParameter("say where to, with --to or --cve")
    if control_plane_only and nodes:
        raise typer.BadParameter("--control-plane-only and --nodes exclude each other")
    from bootstrap.artifacts.resolve import require_version_or_label
    from bootstrap.cli.plan_and_run import change_hosts
    from bootstrap.plan.goals import Upgrade

    if to and to != "fixed":
        with reading("--to"):
            require_version_or_label(to)
    only = tuple(name for listed in nodes or () for name in listed.split(",")) if nodes or control_plane_only else None
    change_hosts(options, Upgrade(to, tuple(cve or ()), only, rehearse, reboot, _next(until) if until else None))


def _next(clock: datetime) -> datetime:
    """When this machine's clock next shows that time."""
    now = datetime.now()
    today = datetime.combine(now.date(), clock.time())
    return (today if today > now else today + timedelta(days=1)).astimezone()
