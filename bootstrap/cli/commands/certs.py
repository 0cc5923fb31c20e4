from typing import Annotated

import typer

from bootstrap.cli.options import Changing, with_shared_options
from bootstrap.cli.output import finish

app = typer.Typer()


@app.command(rich_help_panel="Look at a cluster", epilog="Example: kubewright certs --renew --dry-run")
@with_shared_options
def certs(
    options: Changing,
    renew: Annotated[
        bool, typer.Option("--renew", help="Renew them, and restart the components one at a time.")
    ] = False,
) -> None:
    """List when each certificate expires, the kubelets' included; or renew them."""
    if renew:
        from bootstrap.cli.changing import change_hosts
        from bootstrap.plan.goals import RenewCertificates

        change_hosts(options, RenewCertificates())
    from bootstrap.checks.certificates import expiries, expiry_findings
    from bootstrap.cli.hosts import controller
    from bootstrap.cli.tables import Grid, days_cell
    from bootstrap.core.findings import waive
    from bootstrap.probe.roster import make_roster
    from bootstrap.run.targets import why_no_cluster

    with controller(options) as cluster:
        facts = cluster.look()
    roster = make_roster(cluster.spec, facts)
    found = expiries(roster, facts.taken)
    due = waive(expiry_findings(found), [*cluster.spec.cluster.ignore, *(options.ignore or ())])
    grid = Grid(
        ("Node", "Certificate", "Kind", "Expires", "Left"),
        [
            (each.node, each.path, each.kind, f"{each.expires:%Y-%m-%d %H:%M}", days_cell(each.days_left))
            for each in found
        ],
    )
    finish(
        options.output,
        [*facts.failures, *due] if roster.members else why_no_cluster(cluster.spec, facts),
        fields={"certificates": [each.to_json() for each in found]},
        text=grid.text() if found else None,
        markdown=grid.markdown() if found else None,
    )
