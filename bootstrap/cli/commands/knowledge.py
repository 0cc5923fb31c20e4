"""`kubewright knowledge`: show the knowledge base's age and size, and bring it up to date."""

from collections.abc import Iterable
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from bootstrap.cli.options import Output
from bootstrap.cli.output import Format, finish, say
from bootstrap.core.findings import Finding

if TYPE_CHECKING:
    from bootstrap.knowledge.base import Knowledge
    from bootstrap.knowledge.update import Fetch

app = typer.Typer()
group = typer.Typer(epilog="Example: kubewright knowledge -o json")
app.add_typer(group, name="knowledge", rich_help_panel="Prepare a change")


@group.callback(invoke_without_command=True)
def show(context: typer.Context, output: Output = Format.TEXT) -> None:
    """Show the date, origin and size of what Kubewright knows about releases."""
    if not context.invoked_subcommand:
        from bootstrap.knowledge.base import load_knowledge

        _finish(output, load_knowledge())


@group.command(epilog="Example: kubewright knowledge update --mirror https://mirror.example/raw.githubusercontent.com")
def update(
    context: typer.Context,
    folder: Annotated[
        Path | None,
        typer.Option("--from", metavar="DIR", exists=True, file_okay=False, help="Read this copy of upstream's data."),
    ] = None,
    mirror: Annotated[str | None, typer.Option(metavar="URL", help="In place of raw.githubusercontent.com.")] = None,
    cve_feed: Annotated[str | None, typer.Option(metavar="URL", help="In place of kubernetes.io's CVE feed.")] = None,
    file: Annotated[Path | None, typer.Option("--file", "-f", help="Use this config file's mirror and CA.")] = None,
    output: Output = Format.TEXT,
) -> None:
    """Download new releases, CVEs, urgent notes, feature gates and metrics."""
    from bootstrap.config.cluster import Mirrors
    from bootstrap.config.load import load_spec
    from bootstrap.knowledge.update import CVE_FEED, update_from_folder, update_from_upstream

    if output is Format.TEXT and context.parent:
        output = Format(context.parent.params["output"])
    if folder:
        if mirror or cve_feed or file:
            raise typer.BadParameter("it downloads nothing, so it takes no mirror, feed or file", param_hint="--from")
        _finish(output, update_from_folder(folder, date.today()))
    for option, url in (("--mirror", mirror), ("--cve-feed", cve_feed)):
        if url is not None and not url.startswith(("http://", "https://")):
            raise typer.BadParameter("a URL begins with https:// or http://", param_hint=option)
    mirrors = load_spec(file).cluster.mirrors if file else Mirrors()
    site = mirror or mirrors.github_raw
    # Whoever names a mirror may have no way out, or no leave to use it.
    feed = cve_feed or (CVE_FEED if site == Mirrors().github_raw else None)
    say(f"Downloading from {site}")
    _finish(output, *update_from_upstream(_fetcher(mirrors.ca_file), site, feed, date.today()))


def _fetcher(ca_file: Path | None) -> "Fetch":
    from bootstrap.artifacts.failures import Cause, TransferError, explained
    from bootstrap.artifacts.web import Web, read

    web = Web(ca_file)

    def fetch(url: str) -> bytes | None:
        with explained("update the knowledge base, which stays as it was"):
            try:
                return read(web.opener(url))
            except TransferError as error:
                if error.cause is Cause.NOT_FOUND:
                    return None
                raise

    return fetch


def _finish(output: Format, knowledge: "Knowledge", findings: Iterable[Finding] = ()) -> NoReturn:
    from bootstrap.knowledge.support import stale_data

    oldest, newest = knowledge.minors()[0], knowledge.newest_minor
    title = f"Data of {knowledge.date}, on Kubernetes {oldest} to {newest}"
    rows = [(name, len(table.rows), str(table.date), table.origin) for name, table in sorted(knowledge.tables.items())]
    heads = ("table", "rows", "date", "origin")
    finish(
        output,
        [*findings, *stale_data(knowledge, date.today())],
        fields={
            "knowledgeDate": str(knowledge.date),
            "oldestMinor": str(oldest),
            "newestMinor": str(newest),
            "tables": [dict(zip(heads, row, strict=True)) for row in rows],
        },
        text="\n".join([title, "", *("{:<14}{:>5}  {:<12}{}".format(*row) for row in (heads, *rows))]),
        markdown="\n".join([title, "", *("| {} | {} | {} | {} |".format(*row) for row in (heads, ["-"] * 4, *rows))]),
    )
