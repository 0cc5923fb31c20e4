"""Options that several commands share."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

from bootstrap.cli.output import Format
from bootstrap.core.finding_ids import declarations
from bootstrap.core.findings import Blocked

DEFAULT_FILE = Path("cluster.yaml")


def complete_finding_id(incomplete: str) -> list[str]:
    return [declaration.id for declaration in declarations() if declaration.id.startswith(incomplete)]


Files = Annotated[
    list[Path] | None,
    typer.Option("--file", "-f", help="The config file. Several are merged in order.", show_default=str(DEFAULT_FILE)),
]
NewFile = Annotated[
    list[Path] | None, typer.Option("--file", "-f", help="The config file to write.", show_default=str(DEFAULT_FILE))
]
Output = Annotated[Format, typer.Option("--output", "-o", help="The form of the report.")]
BundleFile = Annotated[Path | None, typer.Option("--bundle", help="Use this bundle in place of the file's.")]
Offline = Annotated[bool, typer.Option("--offline", help="Connect to nothing but the hosts.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Print the plan, and change nothing.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask before changing hosts.")]
Rehearsing = Annotated[
    bool | None,
    typer.Option(
        "--rehearse/--no-rehearse",
        help="First try the change in a sandbox on the hosts. By default a run on a live cluster does.",
        show_default=False,
    ),
]
Ignore = Annotated[
    list[str] | None,
    typer.Option(
        "--ignore",
        metavar="ID[:HOST-OR-OBJECT]",
        help="Waive a finding. Repeatable.",
        autocompletion=complete_finding_id,
    ),
]
Identities = Annotated[
    list[Path] | None,
    typer.Option("--identity", "-i", help="A file with the age or SSH private key of an encrypted backup. Repeatable."),
]
AcceptNewHostKeys = Annotated[
    bool, typer.Option("--accept-new-host-keys", help="Trust and record unknown host keys.", rich_help_panel="SSH")
]
SshPasswordFile = Annotated[
    Path | None, typer.Option("--ssh-password-file", help="Its first line is the SSH password.", rich_help_panel="SSH")
]
SudoPasswordFile = Annotated[
    Path | None, typer.Option("--sudo-password-file", help="Its first line is sudo's password.", rich_help_panel="SSH")
]


@dataclass(frozen=True)
class Login:
    """The options of every command that reaches hosts."""

    output: Output = Format.TEXT
    accept_new_host_keys: AcceptNewHostKeys = False
    ssh_password_file: SshPasswordFile = None
    sudo_password_file: SudoPasswordFile = None


@dataclass(frozen=True)
class Reading(Login):
    files: Files = None
    bundle: BundleFile = None
    offline: Offline = False


@dataclass(frozen=True)
class Changing(Reading):
    dry_run: DryRun = False
    yes: Yes = False
    ignore: Ignore = None


@contextmanager
def reading(option: str) -> Iterator[None]:
    """What is refused here is wrong usage of that option."""
    try:
        yield
    except Blocked as blocked:
        raise typer.BadParameter(str(blocked), param_hint=option) from None


def one_file(files: list[Path] | None) -> Path:
    """For a command that writes the config."""
    refuse("--file", "this command writes one file, so give -f once" if files and len(files) > 1 else None)
    return files[0] if files else DEFAULT_FILE


def refuse(option: str, fault: str | None) -> None:
    if fault:
        raise typer.BadParameter(fault, param_hint=option)


def with_shared_options(command: Callable[..., None]) -> Callable[..., None]:
    """The command's first parameter is one of the dataclasses above; Typer sees its fields as options."""
    first, *own = inspect.signature(command).parameters.values()
    shared = inspect.signature(first.annotation).parameters

    def gathered(**values: Any) -> None:
        command(first.annotation(**{name: values.pop(name) for name in shared}), **values)

    parameters = [parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY) for parameter in (*own, *shared.values())]
    gathered.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    gathered.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    gathered.__name__, gathered.__doc__ = command.__name__, command.__doc__
    return gathered
