"""`kubewright bundle`: make, check, list and unload the one file that crosses an air gap."""

import re
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from bootstrap.cli.options import DEFAULT_FILE, Output, refuse
from bootstrap.cli.output import Format, finish_with, say

app = typer.Typer()
bundle = typer.Typer(
    help="Make, check, list and unload offline bundles.",
    epilog="Example: kubewright bundle create -f cluster.yaml --to 1.34",
)
app.add_typer(bundle, name="bundle", rich_help_panel="Prepare a change")


class Arch(StrEnum):
    AMD64 = "amd64"
    ARM64 = "arm64"


class PackageForm(StrEnum):
    DEB = "deb"
    RPM = "rpm"


Given = Annotated[Path, typer.Argument(metavar="FILE", help="The bundle.")]
Config = Annotated[Path | None, typer.Option("--file", "-f", help="The config file.")]
To = Annotated[str | None, typer.Option(metavar="1.34|1.34.3|fixed", help="Also every hop of an upgrade to this.")]


@bundle.command(epilog="Example: kubewright bundle create -f cluster.yaml --to 1.34 --sign ~/.ssh/id_ed25519")
def create(
    file: Config = None,
    to: To = None,
    version: Annotated[
        list[str] | None, typer.Option("--version", "--from", help="A release, in place of the file's. Repeatable.")
    ] = None,
    arch: Annotated[list[Arch] | None, typer.Option(help="Default: the file's, or amd64. Repeatable.")] = None,
    image: Annotated[list[str] | None, typer.Option(metavar="NAME", help="One more image. Repeatable.")] = None,
    packages: Annotated[list[PackageForm] | None, typer.Option(help="Also packages, for adopted hosts.")] = None,
    tool: Annotated[
        list[str] | None, typer.Option(metavar="NAME=VERSION", help="One more release of a tool, such as etcd=3.5.21.")
    ] = None,
    sign: Annotated[
        Path | None, typer.Option(metavar="KEY", exists=True, dir_okay=False, help="Sign with this SSH key.")
    ] = None,
    with_kubewright: Annotated[bool, typer.Option("--with-kubewright", help="Also Kubewright and its wheels.")] = False,
    out: Annotated[Path | None, typer.Option(help="Default: the file's `bundle`, or k8s-VERSION.tar.")] = None,
    output: Output = Format.TEXT,
) -> None:
    """Fetch all that an install or an upgrade needs, verify it, and pack it into one file."""
    from bootstrap.artifacts.bundle.manifest import Request
    from bootstrap.artifacts.needs import image_name
    from bootstrap.run.reports import bundles

    extras = Request(
        versions=(),
        architectures=_values(arch or []),
        packages=_values(packages or []),
        images=tuple(sorted(set(map(image_name, image or ())))),
        tools=tuple(sorted(set(map(_tool, tool or ())))),
        with_kubewright=with_kubewright,
    )
    spec = bundles.spec_in(file or (DEFAULT_FILE if DEFAULT_FILE.exists() or not version else None))
    finish_with(output, bundles.create(spec, version or [], to, extras, out, sign, say))


@bundle.command(epilog="Example: kubewright bundle verify k8s-1.34.3.tar -f cluster.yaml")
def verify(
    path: Given,
    file: Config = None,
    to: To = None,
    arch: Annotated[list[Arch] | None, typer.Option(help="Default: the file's, or the bundle's.")] = None,
    output: Output = Format.TEXT,
) -> None:
    """Check every byte. With -f, also that it has a required signer and all that this cluster needs."""
    from bootstrap.run.reports import bundles

    if not file and (to or arch):
        raise typer.BadParameter("--to and --arch ask about a cluster, so they need -f")
    finish_with(output, bundles.verify(path, file, to, _values(arch or [])))


@bundle.command(epilog="Example: kubewright bundle inspect k8s-1.34.3.tar")
def inspect(path: Given, output: Output = Format.TEXT) -> None:
    """List what a bundle holds. `verify` checks the content itself."""
    from bootstrap.run.reports import bundles

    finish_with(output, bundles.inspect(path))


@bundle.command(epilog="Example: kubewright bundle push k8s-1.34.3.tar --registry https://registry.plant.example")
def push(
    path: Given,
    registry: Annotated[str | None, typer.Option(metavar="URL", help="Default: the file's mirrors.registries.")] = None,
    file: Config = None,
    output: Output = Format.TEXT,
) -> None:
    """Verify a bundle, and copy its images to the site's registry."""
    from bootstrap.run.reports import bundles

    refuse("--registry", registry and bundles.registry_fault(registry))
    spec = bundles.spec_in(file or (DEFAULT_FILE if DEFAULT_FILE.exists() else None))
    finish_with(output, bundles.push(spec, path, registry, say))


def _tool(text: str) -> tuple[str, str]:
    from bootstrap.artifacts.needs import TOOLS

    if not (match := re.fullmatch(rf"({'|'.join(TOOLS)})=v?([0-9][0-9A-Za-z.-]*)", text)):
        raise typer.BadParameter(f"{text!r} is not NAME=VERSION, with one of {', '.join(TOOLS)}", param_hint="--tool")
    return match[1], match[2]


def _values(choices: list[Arch] | list[PackageForm]) -> tuple[str, ...]:
    return tuple(sorted({choice.value for choice in choices}))
