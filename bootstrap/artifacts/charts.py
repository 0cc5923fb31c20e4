"""Fetches and renders the file's charts on the controller, with the Helm that the run will use and no cluster."""

import hashlib
import io
import json
import re
import sys
import tarfile
import tempfile
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from bootstrap.artifacts.cache import Cache, file_sha256
from bootstrap.artifacts.failures import explained
from bootstrap.artifacts.needs import OWN_ARCH, chart_file, helm, with_tools_at_hand
from bootstrap.artifacts.source import Source
from bootstrap.config.dump import dump
from bootstrap.config.spec import Addon, Chart, Rendered, Spec
from bootstrap.core.documents import Unreadable, read_documents, to_data
from bootstrap.core.findings import Blocked, Finding, ObjectRef, finding
from bootstrap.core.renderers import NotRendered, run_renderer
from bootstrap.core.versions import Version
from bootstrap.knowledge.cluster_scoped import CLUSTER_SCOPED


def with_charts_rendered(spec: Spec, source: Source, version: Version, served: Iterable[str] = ()) -> Spec:
    """`served` has the cluster's API versions. A chart also sees those that the file defines before it.

    Raises Blocked.
    """
    if not spec.charts:
        return spec
    spec = with_tools_at_hand(spec, source.tools())
    with explained("render the charts"):
        program = _program(spec, source)
        earlier: list[Addon] = []
        served, charts = set(served), []
        for part in spec.in_sequence:
            if isinstance(part, list):
                earlier += part
            else:
                rendered = _rendered(part, program, source, version, served, earlier)
                charts.append(replace(part, rendered=rendered))
                earlier += (*rendered.crds, *rendered.objects)
    return replace(spec, charts=tuple(charts))


def _defined_apis(addons: Iterable[Addon]) -> Iterator[str]:
    for addon in addons:
        match addon.data:
            case {"kind": "CustomResourceDefinition", "spec": {"group": group, "names": {"kind": kind}} as crd}:
                versions = crd.get("versions") if isinstance(crd.get("versions"), list) else ()
                for name in (entry.get("name") for entry in versions if isinstance(entry, dict)):
                    yield from (f"{group}/{name}", f"{group}/{name}/{kind}")


def _cluster_scoped_kinds(addons: Iterable[Addon]) -> Iterator[tuple[str, str]]:
    for addon in (addon for addon in addons if addon.ref.kind == "CustomResourceDefinition"):
        match addon.data.get("spec"):
            case {"scope": "Cluster", "group": str(group), "names": {"kind": str(kind)}}:
                yield group, kind


def with_charts_of_bundle(spec: Spec, source: Source, versions: Iterable[Version]) -> Spec:
    """The objects for each of these releases that the charts allow, as their images may differ."""
    rendered: list[Spec] = []
    refused: list[Finding] = []
    for version in versions if spec.charts else ():
        try:
            rendered.append(with_charts_rendered(spec, source, version))
        except Blocked as blocked:
            if "kubeVersion" not in str(blocked):
                raise
            refused += blocked.findings
    if refused and not rendered:
        raise Blocked(*refused)
    return replace(spec, charts=tuple(chart for each in rendered for chart in each.charts))


def objects_of(chart: Chart, manifest: bytes) -> Iterator[Addon]:
    """They stand at the Chart's line. Raises NotRendered."""
    for document in read_documents(io.BytesIO(manifest)):
        if isinstance(document, Unreadable):
            raise NotRendered(f"line {document.line} of its manifest is not YAML")
        data = to_data(document.node)
        for item in data["items"] or () if isinstance(data, dict) and data.get("kind") == "List" else [data]:
            match item:
                case {"apiVersion": str(api_version), "kind": str(kind), "metadata": dict(metadata)}:
                    ref = ObjectRef(
                        api_version, kind, metadata.get("namespace") or chart.namespace, metadata.get("name")
                    )
                    addon = Addon(ref, dump(item), chart.line.number, item, chart.line.file, verbatim=False)
                    yield _scoped(addon, chart.rendered.cluster_scoped if chart.rendered else ())
                case _:
                    raise NotRendered("it gives a document with no apiVersion, kind or metadata")


def _scoped(addon: Addon, custom: Collection[tuple[str, str]]) -> Addon:
    """The API server ignores the namespace of a cluster-scoped object, even one that the chart gives it."""
    kind = addon.ref.group, addon.ref.kind
    return replace(addon, ref=replace(addon.ref, namespace=None)) if kind in CLUSTER_SCOPED or kind in custom else addon


def _program(spec: Spec, source: Source) -> str:
    """The artifact is built for Linux. On another system the operator's own Helm renders."""
    artifact = helm(spec, OWN_ARCH)
    if int(artifact.version.partition(".")[0]) < 4:
        fix = "remove `versions.helm`, or raise it; Helm 4 takes over the releases of Helm 3"
        raise Blocked(finding("config-bad-value", "charts need Helm 4", fix, **spec.at("Cluster", "versions", "helm")))
    if sys.platform != "linux":
        return "helm"
    archive = source.file(artifact)
    program = Cache().scratch() / archive.sha256 / "helm"
    if not program.exists():
        program.parent.mkdir(exist_ok=True)
        with tarfile.open(archive.path) as tar:
            packed = tar.extractfile(f"linux-{OWN_ARCH}/helm")
            assert packed
            program.write_bytes(packed.read())
        program.chmod(0o700)
    return str(program)


def _rendered(
    chart: Chart, program: str, source: Source, version: Version, served: Iterable[str], earlier: Collection[Addon]
) -> Rendered:
    folder, apis = Path(tempfile.mkdtemp(dir=Cache().scratch())), {*served, *_defined_apis(earlier)}
    try:
        if chart.folder:
            run_renderer(program, ["package", str(chart.folder)], folder)
            (archive,) = folder.iterdir()
        else:
            archive = source.file(chart_file(chart)).path
        words = ["template", chart.name, str(archive), f"--namespace={chart.namespace}", f"--kube-version={version}"]
        words += [f"--api-versions={api}" for api in sorted(apis) if re.fullmatch(r"[\w./-]+", api)]
        first, second = (
            tuple(objects_of(chart, run_renderer(program, [*words, *more], folder, dump(chart.values).encode())))
            for more in (["--values=-", "--skip-tests"], ["--values=-", "--skip-tests", "--include-crds"])
        )
    except NotRendered as error:
        message = f"the chart of {chart} cannot be rendered for Kubernetes {version}: {error}"
        fix = "correct its values, or choose another version. `lookup` finds nothing here: give such a value yourself"
        raise Blocked(finding("chart-not-rendered", message, fix, **chart.line.place)) from None
    custom = frozenset(_cluster_scoped_kinds((*earlier, *second)))
    first, second = (tuple(_scoped(item, custom) for item in items) for items in (first, second))
    templated = {item.ref for item in first}
    crds = tuple(item for item in second if item.ref not in templated and item.ref.kind == "CustomResourceDefinition")
    again = {item.ref: item.data for item in second}
    return Rendered(archive, file_sha256(archive), _digest(chart, archive), crds, first, again, custom)


def _digest(chart: Chart, archive: Path) -> str:
    """Of the files and not the archive, which also holds their times. It must fit in a label."""
    with tarfile.open(archive) as tar:
        files = {
            entry.name: hashlib.sha256(file.read()).hexdigest() for entry in tar if (file := tar.extractfile(entry))
        }
    return hashlib.sha256(json.dumps([files, chart.values], sort_keys=True).encode()).hexdigest()[:40]
