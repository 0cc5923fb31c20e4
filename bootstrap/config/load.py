"""The config file to a Spec, with every fault in one pass."""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from yaml import MappingNode, Node, ScalarNode

from bootstrap.config.cluster import Cluster
from bootstrap.config.cluster_reader import read_cluster
from bootstrap.config.convert import to_v1beta4
from bootstrap.config.faults import Faults, described, shown
from bootstrap.config.fields import FieldReader
from bootstrap.config.kinds import checked_header, header, meant_kind
from bootstrap.config.spec import Addon, Spec
from bootstrap.core.documents import Document, Unreadable, pairs, read_documents, to_data
from bootstrap.core.findings import Blocked, Finding, ObjectRef, Severity, blocker, blocks, info
from bootstrap.core.nodes import KeyPath
from bootstrap.core.text import masked

MAX_BYTES = 64 * 2**20

_EMPTY_DOCUMENT = re.compile(rb"\n---[ \t\r]*\n(?:[ \t\r]*(?:#.*)?\n|[ \t]*#.*\Z)++(?=---|\Z)")


def load_spec(path: Path) -> Spec:
    spec, findings = read_spec(path)
    if spec is None or blocks(findings):
        raise Blocked(*findings)
    return spec


def read_spec(path: Path, content: bytes | None = None) -> tuple[Spec | None, list[Finding]]:
    """The Spec holds what is sound even where there are blockers. It is None only if nothing could be read."""
    file = str(path)
    if content is None:
        try:
            with path.open("rb") as stream:
                content = stream.read(MAX_BYTES + 1)
        except OSError as error:
            fix = "name the config file with -f, or write one with `kubewright init`"
            return None, [blocker("config-unreadable", f"cannot read the file: {error.strerror}", fix, file=file)]
    if len(content) > MAX_BYTES:
        message = f"the file is larger than {MAX_BYTES >> 20} MB"
        return None, [blocker("config-too-large", message, "keep large add-ons in files of their own", file=file)]
    documents = list(read_documents(io.BytesIO(content)))
    if not documents:
        fix = "write one with `kubewright init --force`"
        return None, [blocker("config-empty", "the file holds no document", fix, file=file)]
    reading = _Reading(path, findings=list(_empty_documents(file, content)))
    for document in documents:
        reading.add(document)
    findings = sorted(dict.fromkeys(reading.findings), key=lambda finding: finding.line or 0)
    return reading.spec(tuple(each for each in findings if each.severity is not Severity.BLOCKER)), findings


def _empty_documents(file: str, content: bytes) -> Iterator[Finding]:
    if match := _EMPTY_DOCUMENT.search(content):
        yield info(
            "config-empty-document",
            "only blank lines or comments follow this `---`: Kubewright skips them, but kubeadm would refuse the file",
            "remove the separator if you also give this file to kubeadm",
            file=file,
            line=content.count(b"\n", 0, match.start()) + 2,
        )


@dataclass
class _Reading:
    path: Path
    findings: list[Finding]
    cluster: Cluster | None = None
    documents: dict[str, dict[str, Any]] = field(default_factory=dict)
    addons: list[Addon] = field(default_factory=list)
    lines: dict[tuple[str, KeyPath], int] = field(default_factory=dict)
    api_versions: dict[str, str] = field(default_factory=dict)

    def spec(self, findings: tuple[Finding, ...]) -> Spec:
        documents = {kind: to_v1beta4(document) for kind, document in self.documents.items()}
        # The one field that v1beta4 keeps in another document than v1beta3 does.
        if wait := self.documents.get("ClusterConfiguration", {}).get("apiServer", {}).get("timeoutForControlPlane"):
            init = documents.setdefault("InitConfiguration", header("InitConfiguration"))
            init.setdefault("timeouts", {}).setdefault("controlPlaneComponentHealthCheck", wait)
        return Spec(self.path, self.cluster, documents, tuple(self.addons), self.lines, findings, self.api_versions)

    def add(self, document: Document | Unreadable) -> None:
        if isinstance(document, Unreadable):
            place = {"file": str(self.path), "line": document.line}
            self.findings.append(blocker("config-unreadable", masked(document.reason), document.fix, **place))
            return
        faults, root = Faults(str(self.path), document, self.findings), document.node
        if not isinstance(root, MappingNode):
            message = f"the document is {described(root)}, not a mapping"
            fix = "start it with `apiVersion:` and `kind:`, each with a space after the colon"
            faults.add(blocker("config-not-an-object", message, fix, **faults.at(root)))
            return
        entries = pairs(root)
        heads = [key for key, _ in entries if key.value in ("apiVersion", "kind")]
        if len(heads) >= 4:
            for key in heads[2::2]:
                message = f"a second `{key.value}` starts another document here, with no separator"
                faults.add(blocker("config-missing-separator", message, "put a `---` line above it", **faults.at(key)))
            return
        faults.repeated_keys(root)
        keys: dict[str, Node] = {key.value: key for key, _ in entries}
        texts = {key.value: value.value for key, value in entries if isinstance(value, ScalarNode)}
        api_version, kind = texts.get("apiVersion", ""), texts.get("kind", "")
        if not (meant := meant_kind(api_version, kind, "metadata" in keys)):
            self._addon(faults, api_version, kind)
        elif read_as := checked_header(faults, keys, api_version, kind, meant):
            self._known(faults, read_as, meant, keys)

    def _known(self, faults: Faults, api_version: str, kind: str, keys: dict[str, Node]) -> None:
        root, cluster, data = faults.document.node, None, None
        if kind == "Cluster":
            cluster, lines = read_cluster(faults, self.path.absolute().parent)
        else:
            reader = FieldReader(faults, kind, api_version.partition("/")[2])
            data = {"apiVersion": api_version, "kind": kind, **reader.read(kind, root, root, ())}
            lines = reader.lines | {("apiVersion",): faults.document.line_of(keys.get("apiVersion", root))}
        if kind in self.api_versions:
            message = f"there is already a {kind}, on line {self.lines[kind, ()]}"
            faults.add(blocker("config-duplicate-kind", message, "merge the two documents", **faults.at(keys["kind"])))
            return
        self.api_versions[kind] = api_version
        self.lines.update({(kind, path): line for path, line in lines.items()})
        if data:
            self.documents[kind] = data
        else:
            self.cluster = cluster

    def _addon(self, faults: Faults, api_version: str, kind: str) -> None:
        document = faults.document
        data = to_data(document.node)
        metadata = data["metadata"] if isinstance(data.get("metadata"), dict) else {}
        name, namespace = metadata.get("name"), metadata.get("namespace")
        needed = {"apiVersion": data.get("apiVersion"), "kind": data.get("kind")}
        if not (kind.endswith("List") and isinstance(data.get("items"), list)):
            needed["metadata.name"] = name
        if lacking := [key for key, value in needed.items() if not value or not isinstance(value, str)]:
            what = f"`{shown(kind)}`" if kind else "this document"
            message = f"{what} is no config kind, and as an add-on it lacks text in {', '.join(lacking)}"
            fix = "correct `kind`, complete the object, or remove a stray `---` above it"
            faults.add(blocker("config-not-an-object", message, fix, **faults.at(document.node)))
            return
        ref = ObjectRef(api_version, kind, *(each if isinstance(each, str) else None for each in (namespace, name)))
        self.addons.append(Addon(ref, document.text, document.first_line, data))
