"""`kubewright init`"""

import os
import shlex
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bootstrap.cli.options import DEFAULT_FILE, File, Output
from bootstrap.cli.output import Format, finish
from bootstrap.core.findings import Blocked, Severity, blocker
from bootstrap.core.text import printable
from bootstrap.core.versions import Minor, Version

if TYPE_CHECKING:
    from bootstrap.knowledge.base import Knowledge

app = typer.Typer()

_HOSTS = "A host, or several, as in 'cp-1,cp-2' or 'node[01-05]'. Repeatable."


@app.command(
    rich_help_panel="Write a config file",
    epilog="Example: kubewright init --name plant-7 --control-plane cp-1 --worker 'w-[1-3]' --ssh-user ops",
)
def init(
    name: Annotated[str, typer.Option(help="The cluster's name.")] = "my-cluster",
    control_plane: Annotated[list[str] | None, typer.Option(metavar="HOSTS", help=_HOSTS, show_default="cp-1")] = None,
    worker: Annotated[list[str] | None, typer.Option(metavar="HOSTS", help=_HOSTS)] = None,
    kubernetes_version: Annotated[
        str | None, typer.Option(help="1.34.3, or 1.34 for its newest patch. Default: the bundle's, else the newest.")
    ] = None,
    ssh_user: Annotated[str | None, typer.Option(help="Who to log in as. Default: as ssh would.")] = None,
    bundle: Annotated[Path | None, typer.Option(help="The offline bundle to install from.")] = None,
    network: Annotated[str, typer.Option(metavar="routed|none", help="none is for a CNI of your own.")] = "routed",
    pod_subnet: Annotated[str | None, typer.Option(help="The pods' range. Default if routed: 10.244.0.0/16.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Overwrite the file if it exists.")] = False,
    file: File = DEFAULT_FILE,
    output: Output = Format.TEXT,
) -> None:
    """Write a short, commented config file for a new cluster."""
    from bootstrap.checks.config import check_spec
    from bootstrap.config.load import read_spec
    from bootstrap.config.template import new_config
    from bootstrap.knowledge.base import load_knowledge

    knowledge = load_knowledge()
    content = new_config(
        name=name,
        control_planes=_hosts(control_plane or ["cp-1"], "--control-plane"),
        workers=_hosts(worker or [], "--worker"),
        version=None if bundle and not kubernetes_version else _version(kubernetes_version, knowledge),
        ssh_user=ssh_user,
        bundle=bundle and seen_from(file, bundle),
        network=network,
        pod_subnet=pod_subnet,
    ).encode()
    spec, findings = read_spec(file, content)
    findings += check_spec(spec, spec.version, knowledge) if spec else []
    if faults := [f"{each.message} ({each.fix})" for each in findings if each.severity is Severity.BLOCKER]:
        raise typer.BadParameter("\n".join(faults))
    try:
        with file.open("wb" if force else "xb") as stream:
            stream.write(content)
    except FileExistsError:
        fix = "name another file with -f, or overwrite this one with --force"
        raise Blocked(blocker("config-exists", "the file already exists", fix, file=str(file))) from None
    step = "Next" if control_plane else "Put your own hosts in it, then"
    text = f"Wrote {file}. {step}: kubewright apply -f {shlex.quote(str(file))} --dry-run"
    finish(output, findings, fields={"file": str(file)}, text=printable(text))


def _hosts(texts: list[str], flag: str) -> list[str]:
    from bootstrap.config.hosts import expand_hosts

    try:
        return expand_hosts(" ".join(texts))
    except ValueError as error:
        raise typer.BadParameter(str(error), param_hint=flag) from None


def _version(text: str | None, knowledge: "Knowledge") -> Version | str | None:
    """What is neither a version nor a known minor is left for the config reader to judge."""
    with suppress(ValueError):
        return Version.parse(text or "")
    with suppress(ValueError):
        return knowledge.newest_patch(Minor.parse(text) if text else knowledge.newest_minor) or text
    return text


def seen_from(file: Path, bundle: Path) -> Path:
    """The flag is relative to the working folder, but the field to the file's."""
    as_typed = bundle.is_absolute() or bundle.parts[:1] == ("~",)
    return bundle if as_typed else Path(os.path.relpath(bundle, file.parent.resolve()))
