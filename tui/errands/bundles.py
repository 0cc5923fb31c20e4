"""The errands with offline bundles."""

import os
from contextlib import suppress

from bootstrap.artifacts.bundle.manifest import Request
from bootstrap.core.findings import Blocked
from bootstrap.run.offers import bundles_in
from bootstrap.run.reports import Report, bundles
from tui.dialogs.questions import Entry, Form, among
from tui.errands.registry import Desk, errand
from tui.files import typed_path


@errand("Create a bundle", needs_file=False, needs_network=True)
async def create(desk: Desk) -> None:
    """Download all that an install or an upgrade needs, pack it into one file, and sign that"""
    form = Form(
        "Create a bundle",
        "This needs the network. A signing key with a passphrase must be in your SSH agent.",
        "Create",
        Entry("Version", hint="default: the file's, else the newest", optional=True),
        Entry("Upgrade to", hint="also every hop to 1.34, 1.34.3 or fixed", optional=True),
        Entry("For", "", "amd64, arm64, or both; default: the file's, or amd64", True, among("amd64", "arm64")),
        Entry("Also", "", "deb or rpm packages; kubewright itself", True, among("deb", "rpm", "kubewright")),
        Entry("Sign with", hint="an SSH key, such as ~/.ssh/id_ed25519", optional=True, check=_key_fault),
        Entry("File", hint="default: the file's bundle, or k8s-VERSION.tar", optional=True),
    )
    if not (answers := await desk.ask(form)):
        return
    version, to, architectures, also = answers[:4]
    key, out = (typed_path(text) if text else None for text in answers[4:])
    extras = Request(
        versions=(),
        architectures=tuple(sorted(set(architectures.split()))),
        packages=tuple(sorted(set(also.split()) - {"kubewright"})),
        with_kubewright="kubewright" in also,
    )

    def job() -> Report:
        return bundles.create(bundles.spec_in(desk.file), version.split(), to, extras, out, key, desk.bridge.say)

    desk.report("Create a bundle", job, on_hosts=False)


@errand("Verify a bundle", needs_file=False)
async def verify(desk: Desk) -> None:
    """Check every byte, the signature, and that it holds all that the file needs"""
    if answers := await _ask(desk, "Verify", "Every byte is read."):
        desk.report("Verify a bundle", lambda: bundles.verify(typed_path(answers[0]), desk.file), on_hosts=False)


@errand("Inspect a bundle", needs_file=False)
async def inspect(desk: Desk) -> None:
    """List what it holds"""
    if answers := await _ask(desk, "Inspect", "Only its list of contents is read."):
        desk.report("Inspect a bundle", lambda: bundles.inspect(typed_path(answers[0])), on_hosts=False)


@errand("Push a bundle", needs_file=False, needs_network=True)
async def push(desk: Desk) -> None:
    """Verify it, and copy its images to the site's registry"""
    where = Entry("Registry", "", "https://HOST; default: the file's mirrors", True, bundles.registry_fault)
    if not (answers := await _ask(desk, "Push", "Its images replace those of the same name and tag.", where)):
        return

    def job() -> Report:
        return bundles.push(bundles.spec_in(desk.file), typed_path(answers[0]), answers[1], desk.bridge.say)

    desk.report("Push a bundle", job, on_hosts=False)


async def _ask(desk: Desk, verb: str, about: str, *more: Entry) -> list[str] | None:
    """The first answer is the bundle's file."""
    likely = await desk.bridge.aside(lambda: _likely(desk))
    return await desk.ask(Form(f"{verb} a bundle", about, verb, Entry("File", likely), *more))


def _likely(desk: Desk) -> str:
    with suppress(Blocked):
        if named := bundles.spec_in(desk.file).cluster.bundle:
            return str(named)
    folder = desk.bridge.session.path.parent
    return next((str(folder / name) for name in bundles_in(folder)), "")


def _key_fault(typed: str) -> str | None:
    # Path.is_file raises where the folder cannot be read.
    return None if os.path.isfile(typed_path(typed)) else "there is no such file"  # noqa: PTH113
