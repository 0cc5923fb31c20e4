"""Making, checking, listing and unloading a bundle."""

import re
from pathlib import Path

from bootstrap.artifacts.bundle.contents import chosen_versions, for_hosts
from bootstrap.artifacts.bundle.create import create_bundle
from bootstrap.artifacts.bundle.listing import listing
from bootstrap.artifacts.bundle.manifest import Request
from bootstrap.artifacts.bundle.push import push_images
from bootstrap.artifacts.bundle.reader import Bundle
from bootstrap.artifacts.bundle.source import BundleSource
from bootstrap.artifacts.online import OnlineSource
from bootstrap.artifacts.registries import mirrors_of
from bootstrap.artifacts.source import Progress
from bootstrap.config.load import load_spec
from bootstrap.config.spec import Spec
from bootstrap.core.findings import blocks
from bootstrap.core.text import counted
from bootstrap.run.reports import Report


def spec_in(file: Path | None) -> Spec:
    """A bundle needs no config file."""
    return load_spec(file) if file else Spec(Path("cluster.yaml"))


def create(
    spec: Spec, given: list[str], to: str | None, extras: Request, out: Path | None, key: Path | None, say: Progress
) -> Report:
    """The versions are `given`, else the file's, and every hop to `to`. `extras` is the rest of the request."""
    source = OnlineSource(spec, say)
    versions, findings = chosen_versions(spec, source, given, to)
    request = for_hosts(spec, extras.model_copy(update={"versions": versions}))
    named = spec.declared_cluster.bundle if spec.declared_cluster else None
    out = out or named or Path(f"k8s-{'-'.join(dict.fromkeys((versions[0], versions[-1])))}.tar")
    made, warnings = create_bundle(spec, source, request, out, key=key, progress=say)
    about = f"Kubernetes {', '.join(versions)} for {', '.join(request.architectures)}, {made.size / 1e6:.0f} MB"
    return Report(
        f"Wrote {out}: {about}\nSHA-256 {made.sha256}",
        [*findings, *warnings],
        {"bundle": {"path": str(out), "size": made.size, "sha256": made.sha256, "versions": versions}},
    )


def verify(path: Path, file: Path | None, to: str | None = None, architectures: tuple[str, ...] = ()) -> Report:
    """With a config file, also that the bundle is enough for it."""
    source = BundleSource(spec_in(file), path)
    bundle = source.bundle
    bundle.verify()
    findings = source.enough_for(to, architectures) if file else []
    text = f"{path} is intact: {counted(len(bundle.parts), 'part')}, {_signature(bundle)}"
    if file:
        text += f"\nIt {'lacks some of what' if blocks(findings) else 'holds all that'} {file} needs"
    return Report(text, findings, {"bundle": {"path": str(path), "signer": bundle.signer}})


def inspect(path: Path) -> Report:
    held = listing(bundle := Bundle(path))
    rows = [
        (f"{each['size'] / 1e6:6.1f} MB", each.get("arch", ""), f"{each['name']} {each.get('version', '')}".strip())
        for each in (*held["files"], *held["images"], *held["wheels"])
    ]
    text = f"{path}: Kubernetes {', '.join(held['versions'])}, knowledge of {held['knowledgeDate']}"
    return Report(f"{text}, {_signature(bundle)}", (), {"bundle": held}, ("     Size", "For", "Name"), rows)


def registry_fault(url: str) -> str | None:
    well_formed = re.fullmatch(r"(https?://)?([^/@\s]+@)?([\w.-]+|\[[0-9a-f:]+\])(:\d+)?(/[\w./-]*)?", url)
    return None if well_formed else "write it as https://HOST[:PORT][/FOLDER]"


def push(spec: Spec, path: Path, registry: str | None, say: Progress) -> Report:
    pushed, findings = push_images(BundleSource(spec, path).bundle, mirrors_of(spec), registry, say)
    images = [{"name": name, "url": url} for name, url in pushed.items()]
    return Report(f"Pushed {counted(len(pushed), 'image')}", findings, {"images": images})


def _signature(bundle: Bundle) -> str:
    return f"signed by {bundle.signer}" if bundle.signer else "not signed"
