"""What goes into a bundle, and the command that makes one."""

import shlex
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from bootstrap.artifacts import needs
from bootstrap.artifacts.bundle.manifest import Request
from bootstrap.artifacts.needs import Artifact, Image, Needs
from bootstrap.artifacts.references import Reference
from bootstrap.artifacts.resolve import Resolved, resolve_version
from bootstrap.artifacts.source import Source
from bootstrap.config.spec import Spec
from bootstrap.core.findings import Finding
from bootstrap.core.versions import Version
from bootstrap.knowledge import behaviours
from bootstrap.knowledge.base import ImageTags, Knowledge
from bootstrap.knowledge.targets import fixed_target, hops, minor_target


def chosen_versions(
    spec: Spec, source: Source, given: Sequence[str], to: str | None
) -> tuple[tuple[str, ...], list[Finding]]:
    """`given`, else the file's version; then every hop to `to`. The findings say what each label came to."""
    texts = given or [spec.version_text or ""]
    resolved = [resolve_version(text, source, installed=None, running=None) for text in texts]
    versions = {choice.version for choice in resolved}
    if to:
        start = max(versions)
        online = source.kind == "online"
        if to == "fixed":
            target = fixed_target(source.knowledge, start, None if online else source.versions())
        elif online and (known := minor_target(source.knowledge, to, start)):
            resolved.append(Resolved(*known))
            target = resolved[-1].version
        else:
            # Online, a look-up that fails must not fall back on `start`, and leave a bundle with no upgrade in it.
            resolved.append(resolve_version(to, source, installed=None, running=None if online else start))
            target = resolved[-1].version
        versions.update(hops(start, target, source.versions()))
    return tuple(map(str, sorted(versions))), [choice.finding for choice in resolved if choice.finding]


def for_hosts(spec: Spec, request: Request, otherwise: tuple[str, ...] = ("amd64",)) -> Request:
    """`request`, with what it leaves open taken from the file. `otherwise` serves where neither names a processor."""
    cluster = spec.declared_cluster
    architectures, packages = (cluster.bundle_architectures, cluster.bundle_packages) if cluster else ((), ())
    return request.model_copy(
        update={
            "architectures": tuple(sorted(set(request.architectures or architectures or otherwise))),
            "packages": tuple(sorted(set(request.packages or packages))),
        }
    )


def contents(spec: Spec, request: Request, tags: Mapping[Version, ImageTags]) -> Needs:
    """All that `request` stands for, in the releases of `tags`."""
    names = {*request.images, *needs.workload_images(spec)}
    cluster = spec.declared_cluster
    if cluster and len(cluster.control_planes) > 1 and spec.managed_endpoint_name:
        names.add(needs.haproxy_image(spec))
    names.update(filter(None, [needs.kube_vip_image(spec)]))
    files = {Artifact(name, version, arch) for name, version in request.tools for arch in request.architectures}
    files |= needs.chart_files(spec, request.architectures)
    if cluster and cluster.backup.schedule and cluster.backup.recipients:
        files.update(map(needs.age, request.architectures))
    for version, its_tags in tags.items():
        images = needs.release_images(spec.documents.get("ClusterConfiguration", {}), version, its_tags)
        names.update(images.control_plane + images.every_node)
        tools = [*needs.KUBERNETES_BINARIES, "cni-plugins", "containerd", "runc"]
        if version in behaviours.KUBEADM_NEEDS_CRICTL:
            tools.append("crictl")
        # An upgrade installs no package of the release that it starts from, and upstream may have none.
        only_left = version == min(tags) < max(tags)
        forms = () if only_left and version not in behaviours.PACKAGES_PUBLISHED else request.packages
        for arch in request.architectures:
            files.update(needs.tool(spec, name, arch, version) for name in tools)
            files.update(package for form in forms for package in needs.packages(form, arch, version))
            if images.etcd:
                files.add(needs.etcd_tools(images.etcd, arch))
    return Needs(frozenset(files), frozenset(Image(name, arch) for name in names for arch in request.architectures))


def etcd_patches(spec: Spec, knowledge: Knowledge, hops: Iterable[Version], architectures: Sequence[str]) -> Needs:
    """The etcd that a cluster may have to take before each of these hops, and the tools for a backup of it."""
    configuration = spec.documents.get("ClusterConfiguration", {})
    names = filter(None, (needs.etcd_patch_image(configuration, knowledge.etcd_patch_before(hop)) for hop in hops))
    images = frozenset(Image(name, arch) for name in names for arch in architectures)
    return Needs(frozenset(needs.etcd_tools(image.name, image.arch) for image in images), images)


def widened(
    spec: Spec, knowledge: Knowledge, request: Request, missing: Needs, tags_of: Callable[[Version], ImageTags | None]
) -> Request:
    """`request`, with as little added as brings in `missing`."""
    missing -= Needs.of([file for file in missing.files if file in needs.chart_files(spec, [file.arch])])
    versions = {Version.parse(file.version) for file in missing.files if file.name not in needs.TOOLS}
    for reference in (Reference.parse(image.name) for image in missing.images):
        if reference.repository.rpartition("/")[2] in ("kube-apiserver", "kube-proxy"):
            with suppress(ValueError):
                versions.add(Version.parse(reference.target))
    forms = {file.name.rpartition(".")[2] for file in missing.files if file.is_package}
    wider = request.model_copy(
        update={
            "versions": tuple(map(str, sorted(versions.union(map(Version.parse, request.versions))))),
            "architectures": tuple(sorted({*request.architectures, *(need.arch for need in missing.listed)})),
            "packages": tuple(sorted({*request.packages, *forms})),
        }
    )
    known = {version: tags for version in map(Version.parse, wider.versions) if (tags := tags_of(version))}
    covered = contents(spec, wider, known) | etcd_patches(spec, knowledge, known, wider.architectures)
    images = {image.name for image in missing.images - covered.images}
    tools = {(file.name, file.version) for file in missing.files - covered.files if file.name in needs.TOOLS}
    return wider.model_copy(
        update={"images": tuple(sorted({*wider.images, *images})), "tools": tuple(sorted({*wider.tools, *tools}))}
    )


def create_command(spec: Spec, request: Request, out: Path, *, signed: bool) -> str:
    options = {
        "--version": request.versions,
        "--arch": request.architectures,
        "--packages": request.packages,
        "--image": request.images,
        "--tool": [f"{name}={version}" for name, version in request.tools],
        "--sign": ["KEY"] if signed else [],
        "--out": [str(out)],
    }
    words = [word for option, values in options.items() for value in values for word in (option, value)]
    flags = ["--with-kubewright"] if request.with_kubewright else []
    return shlex.join(["kubewright", "bundle", "create", *spec.file_flags, *flags, *words])
