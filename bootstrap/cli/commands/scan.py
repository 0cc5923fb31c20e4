"""`kubewright scan`."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from bootstrap.cli.options import DEFAULT_FILE, Ignore, Login, Reading, with_shared_options
from bootstrap.cli.output import finish
from bootstrap.core.findings import Finding, waive
from bootstrap.core.text import counted
from bootstrap.core.versions import Minor, Version

app = typer.Typer()

# The data has nothing older, and `1.3` is what YAML and spreadsheets make of 1.30.
_OLDEST_TARGET = Minor(1, 10)


@app.command(rich_help_panel="Prepare a change", epilog="Example: kubewright scan manifests/ --cluster --target 1.34")
@with_shared_options
def scan(
    login: Login,
    target: Annotated[str, typer.Option("--target", metavar="VERSION", help="The release to check against.")],
    paths: Annotated[
        list[str] | None, typer.Argument(metavar="PATH", help="Files, folders, or - for standard input.")
    ] = None,
    cluster: Annotated[bool, typer.Option("--cluster", help="Scan a running cluster.")] = False,
    file: Annotated[
        Path | None, typer.Option("--file", "-f", help="Reach the cluster of this config file, over SSH.")
    ] = None,
    kubeconfig: Annotated[Path | None, typer.Option("--kubeconfig", help="Reach the cluster with this file.")] = None,
    context: Annotated[str | None, typer.Option("--context", help="The kubeconfig's context to use.")] = None,
    ignore: Ignore = None,
) -> None:
    """Find what a Kubernetes release breaks: removed APIs and metrics, and $ref in CRDs."""
    from rich.text import Text

    from bootstrap.core.markdown import escaped
    from bootstrap.knowledge.base import load_knowledge
    from bootstrap.knowledge.support import newer_than_data
    from bootstrap.scan import scan_cluster, scan_paths
    from bootstrap.scan.objects import Tally

    minor = _minor(target)
    _check_usage(bool(paths), cluster, over_ssh=file is not None, by_kubeconfig=bool(kubeconfig or context))
    knowledge, tally = load_knowledge(), Tally()
    findings: list[Finding] = list(scan_paths(paths or (), minor, knowledge, tally))
    scanned = [f"{counted(tally.objects, 'object')} in {counted(tally.files, 'file')}"] if paths else []
    waivers = list(ignore or ())
    if cluster:
        if not (file or kubeconfig or context) and DEFAULT_FILE.exists():
            file = DEFAULT_FILE
        if file:
            from bootstrap.cli.hosts import controller

            with controller(Reading(**vars(login), file=file)) as hosts:
                waivers += hosts.spec.cluster.ignore
                findings += scan_cluster(hosts.api(), minor, knowledge, hosts.spec.addons)
        else:
            from bootstrap.scan.http_api import connect
            from bootstrap.scan.kubeconfig import default_kubeconfigs, read_login

            with connect(read_login([kubeconfig] if kubeconfig else default_kubeconfigs(), context)) as api:
                findings += scan_cluster(api, minor, knowledge)
        scanned.append("the cluster")
    findings += newer_than_data(knowledge, Version(*minor, 0))
    # `knowledge update` moves the other tables on, but not this one.
    date = knowledge.tables["apis"].date
    line = f"Scanned {' and '.join(scanned)} for Kubernetes {minor}, with data of {date}."
    line += "" if findings else " No findings."
    finish(
        login.output,
        waive(findings, waivers) if waivers else findings,
        fields={"target": str(minor), "knowledgeDate": str(date)},
        text=Text(line + "\n" * bool(findings)),
        markdown=f"# Scan for Kubernetes {minor}\n\n{escaped(line)}",
    )


def _minor(text: str) -> Minor:
    for parse in (Minor.parse, lambda full: Version.parse(full).branch):
        with suppress(ValueError):
            if (minor := parse(text)).major == 1 and minor >= _OLDEST_TARGET:
                return minor
    raise typer.BadParameter(f"{text!r} is not a Kubernetes release such as 1.34 or v1.34.3", param_hint="--target")


def _check_usage(paths: bool, cluster: bool, *, over_ssh: bool, by_kubeconfig: bool) -> None:
    if (over_ssh or by_kubeconfig) and not cluster:
        raise typer.BadParameter("-f, --kubeconfig and --context go with --cluster; name manifests without -f")
    if over_ssh and by_kubeconfig:
        raise typer.BadParameter("give either -f or a kubeconfig, not both")
    if not (paths or cluster):
        raise typer.BadParameter("name files or folders, - for standard input, or --cluster")
