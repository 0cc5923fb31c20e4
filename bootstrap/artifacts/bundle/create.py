"""Fills the cache with what a request stands for, and packs it."""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from bootstrap.artifacts.bundle import manifest as layout
from bootstrap.artifacts.bundle.contents import contents
from bootstrap.artifacts.bundle.manifest import Manifest, Part, Request, Tags
from bootstrap.artifacts.bundle.reader import Bundle
from bootstrap.artifacts.bundle.signing import required_signers, sign
from bootstrap.artifacts.bundle.wheels import gather_wheels
from bootstrap.artifacts.cache import file_chunks
from bootstrap.artifacts.failures import explained
from bootstrap.artifacts.needs import Artifact
from bootstrap.artifacts.oci import distinct_blobs, json_bytes, layout_files
from bootstrap.artifacts.online import OnlineSource
from bootstrap.artifacts.parallel import each
from bootstrap.artifacts.source import CachedFile, Progress
from bootstrap.artifacts.tar import Member, header, write_tar
from bootstrap.config.spec import Spec
from bootstrap.core.findings import Blocked, Finding, blocker, warning
from bootstrap.core.versions import Version


def create_bundle(
    spec: Spec, source: OnlineSource, request: Request, out: Path, *, key: Path | None, progress: Progress
) -> tuple[CachedFile, list[Finding]]:
    _require_replaceable(out)
    tags = {version: source.image_tags(version) for version in map(Version.parse, request.versions)}
    needs = contents(spec, request, tags)
    lacking = [artifact for artifact in sorted(needs.files) if artifact.name == "crictl" and _absent(source, artifact)]
    needs = replace(needs, files=needs.files - set(lacking))
    each(source.obtain, needs.listed)

    local = source.local
    images = [local.image(image) for image in sorted(needs.images)]
    with explained(f"write {out}"):
        small = {layout.KNOWLEDGE: source.knowledge.packed()} | layout_files(images)
        parts = {path: local.cache.put(content) for path, content in small.items()}
        parts |= {layout.file_path(artifact): local.file(artifact) for artifact in sorted(needs.files)}
        parts |= {blob.path: local.blob(blob) for blob in distinct_blobs(images)}
        if request.with_kubewright:
            progress("gathering Kubewright's wheels")
            parts |= {layout.WHEELS + wheel.path.name: wheel for wheel in gather_wheels(local.cache.scratch())}
        manifest = Manifest(
            format_version=1,
            request=request,
            image_tags={str(version): Tags.model_validate(its, from_attributes=True) for version, its in tags.items()},
            files=tuple(sorted(needs.files)),
            images=tuple(images),
            parts=tuple(Part(path=path, size=file.size, sha256=file.sha256) for path, file in parts.items()),
        )
        leading = {layout.MANIFEST: json_bytes(manifest.model_dump(mode="json", by_alias=True))}
        if key:
            leading[layout.SIGNATURE] = sign(leading[layout.MANIFEST], key)
        leading[layout.CHECKSUMS] = layout.checksums(leading, manifest)
        members = [Member.of(path, content) for path, content in leading.items()]
        members += [Member(path, file.size, file_chunks(file.path)) for path, file in parts.items()]
        progress(f"writing {out}")
        return _write(out, members), [*map(_left_out, lacking), *_refusals(spec, out)]


def _absent(source: OnlineSource, artifact: Artifact) -> bool:
    try:
        source.obtain(artifact)
    except Blocked as blocked:
        if blocked.findings[0].id != "transfer-not-found":
            raise
        return True
    return False


def _left_out(artifact: Artifact) -> Finding:
    """kubeadm up to 1.30 needs crictl, except on Docker hosts. A plan that needs it is refused before any change."""
    message = f"{artifact} is not where `mirrors.github` leads, so the bundle is without it"
    return warning("bundle-without-crictl", message, "add it to the mirror, unless every host has crictl or dockershim")


def _refusals(spec: Spec, out: Path) -> list[Finding]:
    """A run would refuse the bundle, once it has been carried in."""
    try:
        Bundle(out, required_signers(spec))
    except Blocked as blocked:
        message = f"a run with {spec.path} will refuse this bundle: {blocked}"
        return [warning("bundle-will-be-refused", message, blocked.findings[0].fix, file=str(out))]
    return []


def _require_replaceable(out: Path) -> None:
    """Asked before anything is fetched. A slip such as `--out cluster.yaml` must not cost the file."""
    if out.is_file():
        with out.open("rb") as file:
            start = file.read(len(layout.MANIFEST) + 1)
        reason = None if header(layout.MANIFEST, 0).startswith(start) else "it exists and is not a bundle"
    else:
        reason = "it exists and is not a file" if out.exists() else None
    if not (out.parent.is_dir() and os.access(out.parent, os.W_OK)):
        reason = f"{out.parent} is not a folder that you can write to"
    if reason:
        message = f"the bundle cannot be written here: {reason}"
        raise Blocked(blocker("bundle-out-unusable", message, "give --out another file name", file=str(out)))


def _write(out: Path, members: Iterable[Member]) -> CachedFile:
    partial = out.with_name(f".{out.name}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as file:
            written = CachedFile(out, write_tar(file, members), file.tell())
            file.flush()
            os.fsync(file.fileno())
        partial.replace(out)
    finally:
        partial.unlink(missing_ok=True)
    return written
