from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import typer

from bootstrap.cli.options import Reading, with_shared_options
from bootstrap.cli.output import finish
from bootstrap.core.text import printable

app = typer.Typer()


@app.command(rich_help_panel="Look at a cluster", epilog="Example: kubewright support-bundle --out support.tar.gz")
@with_shared_options
def support_bundle(
    options: Reading,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", dir_okay=False, help="Default: NAME-support-TIME.tar.gz.")
    ] = None,
    to: Annotated[
        str | None, typer.Option(metavar="1.34|1.34.3|fixed", help="Pack this upgrade's plan in place of apply's.")
    ] = None,
) -> None:
    """Pack the config, facts, plan, run records and logs, with secrets taken out."""
    from bootstrap.cli.hosts import controller
    from bootstrap.core.markdown import escaped
    from bootstrap.plan.goals import Apply, Upgrade
    from bootstrap.run.support import write_support_bundle

    with controller(options) as cluster:
        path = out or Path(f"{cluster.spec.cluster.name}-support-{datetime.now(UTC):%Y%m%d-%H%M%S}.tar.gz")
        gaps = write_support_bundle(cluster, Upgrade(to) if to else Apply(), path)
    done = printable(f"Wrote {path}. It names your hosts and holds their logs: look through it before you send it.")
    finish(options.output, gaps, fields={"file": str(path)}, text=done, markdown=escaped(done))
