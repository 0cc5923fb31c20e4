"""The errands with offline bundles."""

from pathlib import Path

from bootstrap.artifacts.bundle.contents import chosen_versions
from bootstrap.artifacts.bundle.create import create_bundle
from bootstrap.artifacts.bundle.listing import listing
from bootstrap.artifacts.bundle.manifest import Request
from bootstrap.artifacts.bundle.reader import Bundle
from bootstrap.artifacts.bundle.source import BundleSource
from bootstrap.artifacts.online import OnlineSource
from bootstrap.config.load import load_spec
from bootstrap.config.spec import Spec
from bootstrap.core.text import counted
from bootstrap.run.offers import bundles_in
from tui.dialogs.questions import Entry, Form
from tui.errands.registry import Desk, errand
from tui.files import typed_path
from tui.screens.report import Report


@errand("Create a bundle", needs_file=False)
async def create(desk: Desk) -> None:
    """Download all that an install or an upgrade needs, and pack it into one file"""
    form = Form(
        "Create a bundle",
        "This needs the network. `kubewright bundle create` has more options.",
        "Create",
        Entry("Version", hint="default: the file's, else the newest", optional=True),
        Entry("Upgrade to", hint="also every hop to 1.34, 1.34.3 or fixed", optional=True),
        Entry("For", "amd64", "amd64, arm64, or both", allowed=("amd64", "arm64")),
        Entry("File", "bundle.tar"),
    )
    if not (answers := await desk.ask(form)):
        return
    version, to, architectures, out = answers

    def job() -> Report:
        spec, say = _spec(desk), desk.bridge.say
        source = OnlineSource(spec, say)
        versions, findings = chosen_versions(spec, source, version.split(), to or None)
        request = Request(versions=versions, architectures=tuple(sorted(set(architectures.split()))))
        made, warnings = create_bundle(spec, source, request, typed_path(out), key=None, progress=say)
        return Report(
            f"{out}: Kubernetes {', '.join(versions)}, {made.size / 1e6:.0f} MB\nSHA-256 {made.sha256}",
            [*findings, *warnings],
        )

    if desk.bridge.session.offline:
        desk.app.notify("A bundle cannot be made while working offline.", severity="error")
    else:
        desk.report("Create a bundle", job, on_hosts=False)


@errand("Verify a bundle", needs_file=False)
async def verify(desk: Desk) -> None:
    """Check every byte, and that it holds all that the file needs"""
    if not (path := await _which(desk, "Verify")):
        return

    def job() -> Report:
        spec = _spec(desk)
        source = BundleSource(spec, path)
        source.bundle.verify()
        text = f"{path} is intact: {counted(len(source.bundle.parts), 'part')}, {_signature(source.bundle)}."
        return Report(text, source.enough_for(None, ()) if spec.declared_cluster else ())

    desk.report("Verify a bundle", job, on_hosts=False)


@errand("Inspect a bundle", needs_file=False)
async def inspect(desk: Desk) -> None:
    """List what it holds"""
    if not (path := await _which(desk, "Inspect")):
        return

    def job() -> Report:
        held = listing(bundle := Bundle(path))
        rows = [
            (f"{each['size'] / 1e6:7.1f} MB", each.get("arch", ""), f"{each['name']} {each.get('version', '')}")
            for each in (*held["files"], *held["images"], *held["wheels"])
        ]
        text = f"{path}: Kubernetes {', '.join(held['versions'])}, {_signature(bundle)}."
        return Report(text, (), ("      Size", "For", "Name"), rows)

    desk.report("Inspect a bundle", job, on_hosts=False)


async def _which(desk: Desk, verb: str) -> Path | None:
    likely = await desk.bridge.aside(lambda: bundles_in(desk.bridge.session.path.parent))
    answers = await desk.ask(Form(f"{verb} a bundle", "Which one?", verb, Entry("File", next(iter(likely), ""))))
    return typed_path(answers[0]) if answers else None


def _spec(desk: Desk) -> Spec:
    path = desk.bridge.session.path
    return load_spec(path) if path.exists() else Spec(path, None, {}, (), {}, ())


def _signature(bundle: Bundle) -> str:
    return f"signed by {bundle.signer}" if bundle.signer else "not signed"
