"""`kubewright advise`: what an upgrade fixes and what it asks for, with no cluster and no network."""

from datetime import date
from typing import TYPE_CHECKING, Annotated

import typer

from bootstrap.cli.options import Output
from bootstrap.cli.output import Format, finish
from bootstrap.core.findings import info
from bootstrap.core.versions import Minor, Version

if TYPE_CHECKING:
    from bootstrap.knowledge.base import Knowledge

app = typer.Typer()

# Four years of releases. A version further past the data is a typing error.
_MINORS_AHEAD = 12


@app.command(rich_help_panel="Prepare a change", epilog="Example: kubewright advise --from 1.31.4 --to 1.34")
def advise(
    start: Annotated[str, typer.Option("--from", metavar="1.31.4", help="The version that runs now.")],
    to: Annotated[
        str, typer.Option(metavar="1.34|1.34.3|fixed", help="`fixed` is the lowest patch that closes what it can.")
    ] = "fixed",
    cve: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="Go to the lowest version that closes this. Repeatable.")
    ] = None,
    output: Output = Format.TEXT,
) -> None:
    """Show an upgrade's path, what to do before each hop, and the CVEs that it closes."""
    from bootstrap.knowledge import advice, base, targets

    knowledge = base.load_knowledge()
    current = _version(knowledge, start, "--from")
    if to.strip().lower() != "fixed":
        if cve:
            raise typer.BadParameter("--cve chooses the target, so leave out --to", param_hint="--to")
        if (target := _version(knowledge, to, "--to")) < current:
            raise typer.BadParameter(f"{target} is older than {current}, and kubeadm cannot go back", param_hint="--to")
    elif cve:
        target = targets.cve_target(knowledge, current, cve, None)
    else:
        target = targets.fixed_target(knowledge, current, None)
    result = advice.advise(knowledge, current, target, date.today())
    notes = targets.cves_without_effect(knowledge, current, cve or ())
    if start.count(".") == 1:
        message = f"{current.branch} is taken as {current}, its newest known patch; an older one has more CVEs"
        notes.append(info("patch-assumed", message, "give --from the full version, as `kubectl version` prints it"))
    finish(
        output, [*result.findings(), *notes], fields=result.to_json(), text=result.text(), markdown=result.markdown()
    )


def _version(knowledge: "Knowledge", text: str, option: str) -> Version:
    bare = text.count(".") == 1
    try:
        minor = Minor.parse(text) if bare else Version.parse(text).branch
    except ValueError:
        raise typer.BadParameter(f"{text!r} is not a version such as 1.34 or 1.34.3", param_hint=option) from None
    oldest, newest = knowledge.minors()[0], knowledge.newest_minor
    known = f"the data of {knowledge.date} covers {oldest} to {newest}"
    if not oldest <= minor <= newest.plus(_MINORS_AHEAD):
        raise typer.BadParameter(f"{known}, not {minor}", param_hint=option)
    if version := knowledge.newest_patch(minor) if bare else Version.parse(text):
        return version
    fix = "give a full version, or run `kubewright knowledge update`"
    raise typer.BadParameter(f"{known}, so it has no patch of {minor}: {fix}", param_hint=option)
