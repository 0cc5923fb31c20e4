import typer

from bootstrap.cli.options import Reading, with_shared_options
from bootstrap.cli.output import finish

app = typer.Typer()


@app.command(rich_help_panel="Look at a cluster", epilog="Example: kubewright status -f cluster.yaml")
@with_shared_options
def status(options: Reading) -> None:
    """Show each node's versions, health and CVEs, etcd, certificates, and the next upgrade."""
    from bootstrap.cli.hosts import controller
    from bootstrap.cli.statuses import status_markdown, status_text
    from bootstrap.run.reports.cluster import knowledge_at_hand
    from bootstrap.run.status import cluster_status

    with controller(options) as cluster:
        found = cluster_status(cluster.spec, cluster.look(), knowledge_at_hand(cluster))
    finish(
        options.output, found.findings, fields=found.to_json(), text=status_text(found), markdown=status_markdown(found)
    )
