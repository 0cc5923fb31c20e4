"""`kubewright bundle`: make, check, list and unload the one file that crosses an air gap."""

import re
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from bootstrap.cli.options import DEFAULT_FILE, Output
from bootstrap.cli.output import Format, finish, say
from bootstrap.core.text import counted, printable

if TYPE_CHECKING:
    from bootstrap.config.spec import Spec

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
    arch: Annotated[list[Arch] | None, typer.Option(help="Default: amd64. Repeatable.")] = None,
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
    from bootstrap.artifacts.bundle.contents import chosen_versions
    from bootstrap.artifacts.bundle.create import create_bundle
    from bootstrap.artifacts.bundle.manifest import Request
    from bootstrap.artifacts.needs import image_name
    from bootstrap.artifacts.online import OnlineSource

    tools = tuple(sorted(set(map(_tool, tool or ()))))
    images = tuple(sorted(set(map(image_name, image or ()))))
    spec = _spec(file or (DEFAULT_FILE if DEFAULT_FILE.exists() or not version else None))
    source = OnlineSource(spec, say)
    versions, findings = chosen_versions(spec, source, version or (), to)
    request = Request(
        versions=versions,
        architectures=_values(arch or [Arch.AMD64]),
        packages=_values(packages or []),
        images=images,
        tools=tools,
        with_kubewright=with_kubewright,
    )
    named = spec.declared_cluster.bundle if spec.declared_cluster else None
    out = out or named or Path(f"k8s-{'-'.join(dict.fromkeys((versions[0], versions[-1])))}.tar")
    made, warnings = create_bundle(spec, source, request, out, key=sign, progress=say)
    about = f"Kubernetes {', '.join(versions)} for {', '.join(request.architectures)}, {made.size / 1e6:.0f} MB"
    fields = {"path": str(out), "size": made.size, "sha256": made.sha256, "versions": versions}
    finish(
        output,
        [*findings, *warnings],
        fields={"bundle": fields},
        **_shown(f"✓ {out}: {about}", f"  SHA-256 {made.sha256}"),
    )


@bundle.command(epilog="Example: kubewright bundle verify k8s-1.34.3.tar -f cluster.yaml")
def verify(
    path: Given,
    file: Config = None,
    to: To = None,
    arch: Annotated[list[Arch] | None, typer.Option(help="The hosts' architectures. Default: the bundle's.")] = None,
    output: Output = Format.TEXT,
) -> None:
    """Check every byte. With -f, also that it has a required signer and all that this cluster needs."""
    from bootstrap.artifacts.bundle.source import BundleSource
    from bootstrap.core.findings import blocks

    if not file and (to or arch):
        raise typer.BadParameter("--to and --arch ask about a cluster, so they need -f")
    source = BundleSource(_spec(file), path)
    source.bundle.verify()
    findings = source.enough_for(to, _values(arch or [])) if file else []
    signer = source.bundle.signer
    lines = [f"✓ {path} is intact: {counted(len(source.bundle.parts), 'part')}, {_signature(signer)}"]
    if file and not blocks(findings):
        lines.append(f"✓ it holds all that {file} needs")
    finish(output, findings, fields={"bundle": {"path": str(path), "signer": signer}}, **_shown(*lines))


@bundle.command(epilog="Example: kubewright bundle inspect k8s-1.34.3.tar")
def inspect(path: Given, output: Output = Format.TEXT) -> None:
    """List what a bundle holds. `verify` checks the content itself."""
    from bootstrap.artifacts.bundle.listing import listing
    from bootstrap.artifacts.bundle.reader import Bundle

    held = listing(Bundle(path))
    rows = [(f"{each['name']} {each['version']}", each["arch"], each["size"]) for each in held["files"]]
    rows += [(each["name"], each["arch"], each["size"]) for each in held["images"]]
    rows += [(each["name"], "", each["size"]) for each in held["wheels"]]
    title = f"{path}: Kubernetes {', '.join(held['versions'])}, knowledge of {held['knowledgeDate']}"
    lines = [f"{size / 1e6:8.1f} MB  {arch:5}  {name}" for name, arch, size in rows]
    finish(output, fields={"bundle": held}, **_shown(f"{title}, {_signature(held['signer'])}", *lines))


@bundle.command(epilog="Example: kubewright bundle push k8s-1.34.3.tar --registry https://registry.plant.example")
def push(
    path: Given,
    registry: Annotated[str | None, typer.Option(metavar="URL", help="Default: the file's mirrors.registries.")] = None,
    file: Config = None,
    output: Output = Format.TEXT,
) -> None:
    """Verify a bundle, and copy its images to the site's registry."""
    from bootstrap.artifacts.bundle.push import push_images
    from bootstrap.artifacts.bundle.source import BundleSource
    from bootstrap.artifacts.registries import mirrors_of

    if registry and not re.fullmatch(r"(https?://)?([^/@\s]+@)?([\w.-]+|\[[0-9a-f:]+\])(:\d+)?(/[\w./-]*)?", registry):
        raise typer.BadParameter("write it as https://HOST[:PORT][/FOLDER]", param_hint="--registry")
    spec = _spec(file or (DEFAULT_FILE if DEFAULT_FILE.exists() else None))
    pushed, findings = push_images(BundleSource(spec, path).bundle, mirrors_of(spec), registry, say)
    images = [{"name": name, "url": url} for name, url in pushed.items()]
    finish(output, findings, fields={"images": images}, **_shown(f"✓ pushed {counted(len(pushed), 'image')}"))


def _spec(file: Path | None) -> "Spec":
    from bootstrap.config.load import load_spec
    from bootstrap.config.spec import Spec

    return load_spec(file) if file else Spec(DEFAULT_FILE, None, {}, (), {}, (), {})


def _tool(text: str) -> tuple[str, str]:
    from bootstrap.artifacts.needs import TOOLS

    if not (match := re.fullmatch(rf"({'|'.join(TOOLS)})=v?([0-9][0-9A-Za-z.-]*)", text)):
        raise typer.BadParameter(f"{text!r} is not NAME=VERSION, with one of {', '.join(TOOLS)}", param_hint="--tool")
    return match[1], match[2]


def _values(choices: list[Arch] | list[PackageForm]) -> tuple[str, ...]:
    return tuple(sorted({choice.value for choice in choices}))


def _signature(signer: str | None) -> str:
    return f"signed by {signer}" if signer else "not signed"


def _shown(*lines: str) -> dict[str, Any]:
    text = printable("\n".join(lines))
    return {"text": text, "markdown": "\n".join(f"    {line}" for line in text.splitlines())}
