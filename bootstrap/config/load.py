"""The config files to a Spec, with every fault in one pass."""

import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from yaml import MappingNode, Node, ScalarNode

from bootstrap.config.addon_files import MAX_BYTES, AddonFile, AddonFiles
from bootstrap.config.addons import read_addon, without_repeats
from bootstrap.config.charts import read_chart
from bootstrap.config.cluster import Cluster
from bootstrap.config.cluster_reader import read_cluster
from bootstrap.config.convert import to_v1beta4
from bootstrap.config.faults import Faults, described
from bootstrap.config.fields import FieldReader
from bootstrap.config.hardening import with_hardening
from bootstrap.config.host_files import with_files, with_volumes
from bootstrap.config.kinds import checked_header, component_file, header, meant_kind
from bootstrap.config.merge import merged
from bootstrap.config.secret_places import in_config
from bootstrap.config.secrets import with_secrets
from bootstrap.config.spec import Addon, Chart, Line, Secret, Spec
from bootstrap.config.tables import newest_described
from bootstrap.config.virtual_ip import with_virtual_ip
from bootstrap.core.documents import Unreadable, pairs, read_documents
from bootstrap.core.findings import Blocked, Finding, Severity, blocks, finding
from bootstrap.core.text import masked
from bootstrap.core.versions import Minor
from bootstrap.core.yaml_nodes import KeyPath

_EMPTY_DOCUMENT = re.compile(rb"\n---[ \t\r]*\n(?:[ \t\r]*(?:#.*)?\n|[ \t]*#.*\Z)++(?=---|\Z)")


def load_spec(*paths: Path, read_secrets: bool = True) -> Spec:
    """Several files are merged in order. Without `read_secrets` the Spec is only for showing."""
    spec, findings = read_spec(paths[-1], bases=paths[:-1], read_secrets=read_secrets)
    if spec is None or blocks(findings):
        raise Blocked(*findings)
    return spec


def read_spec(
    path: Path, content: bytes | None = None, *, bases: Sequence[Path] = (), read_secrets: bool = True
) -> tuple[Spec | None, list[Finding]]:
    """The Spec holds what is sound even where there are blockers. It is None only if a file could not be read."""
    files, reading = (*bases, path), _Reading(read_secrets)
    read = [
        reading.add_file(number, file, content if number == len(bases) else None) for number, file in enumerate(files)
    ]
    if not all(read):
        return None, reading.findings
    spec = with_volumes(with_hardening(with_virtual_ip(with_files(reading.spec(files), reading.findings))))
    findings = spec.in_order(dict.fromkeys(reading.findings))
    return replace(spec, findings=tuple(note for note in findings if note.severity is not Severity.BLOCKER)), findings


class _Config(NamedTuple):
    """A document of one of the config's own kinds."""

    faults: Faults
    kind: str
    api_version: str
    """The one to read it as."""


def _entries(root: Node) -> tuple[dict[str, Node], dict[str, str]]:
    """A document's keys, and the values that are text."""
    entries = pairs(root) if isinstance(root, MappingNode) else []
    texts = {key.value: value.value for key, value in entries if isinstance(value, ScalarNode)}
    return {key.value: key for key, _ in entries}, texts


def _release_newer_than_tables(cluster_configuration: _Config | None) -> Minor | None:
    texts = _entries(cluster_configuration.faults.document.node)[1] if cluster_configuration else {}
    named = re.fullmatch(r"(?:v|stable-|latest-)?(1\.[0-9]{1,2})(\.[0-9]+)?", texts.get("kubernetesVersion", ""))
    return Minor.parse(named[1]) if named and Minor.parse(named[1]) > newest_described() else None


def _empty_documents(file: str, content: bytes) -> Iterator[Finding]:
    if match := _EMPTY_DOCUMENT.search(content):
        yield finding(
            "config-empty-document",
            "only blank lines or comments follow this `---`: Kubewright skips them, but kubeadm would refuse the file",
            "remove the separator if you also give this file to kubeadm",
            file=file,
            line=content.count(b"\n", 0, match.start()) + 2,
        )


def _too_large(file: str) -> Finding:
    message = f"the file is larger than {MAX_BYTES >> 20} MB"
    return finding("config-too-large", message, "keep large add-ons in files of their own", file=file)


def _documents(
    file: str, content: bytes, findings: list[Finding], read_secrets: bool
) -> Iterator[_Config | Addon | Chart | None]:
    """None for a document that has a finding in its place."""
    for document in read_documents(io.BytesIO(content)):
        if isinstance(document, Unreadable):
            reason = masked(document.reason)
            findings.append(finding("config-unreadable", reason, document.fix, file=file, line=document.line))
            yield None
        else:
            yield _identified(Faults(file, document, findings), read_secrets)


def _identified(faults: Faults, read_secrets: bool) -> _Config | Addon | Chart | None:
    root = faults.document.node
    if not isinstance(root, MappingNode):
        message = f"the document is {described(root)}, not a mapping"
        fix = "start it with `apiVersion:` and `kind:`, each with a space after the colon"
        faults.add(finding("config-not-an-object", message, fix, **faults.at(root)))
        return None
    heads = [key for key, _ in pairs(root) if key.value in ("apiVersion", "kind")]
    if len(heads) >= 4:
        for key in heads[2::2]:
            message = f"a second `{key.value}` starts another document here, with no separator"
            faults.add(finding("config-missing-separator", message, "put a `---` line above it", **faults.at(key)))
        return None
    faults.repeated_keys(root)
    keys, texts = _entries(root)
    api_version, kind = texts.get("apiVersion", ""), texts.get("kind", "")
    if misplaced := component_file(api_version, kind, faults.at(keys.get("kind", root))):
        faults.add(misplaced)
    elif (api_version, kind) == ("kubewright/v1", "Chart"):
        return read_chart(faults, read_secrets)
    elif not (meant := meant_kind(api_version, kind, "metadata" in keys)):
        return read_addon(faults, kind, read_secrets)
    elif read_as := checked_header(faults, keys, api_version, kind, meant):
        return _Config(faults, meant, read_as)
    return None


def _line_of(config: _Config, key: str) -> Line:
    root = config.faults.document.node
    return config.faults.line_of(_entries(root)[0].get(key, root))


@dataclass
class _Reading:
    read_secrets: bool
    findings: list[Finding] = field(default_factory=list)
    configs: dict[str, dict[int, _Config]] = field(default_factory=dict)
    """By kind, and by the position of the file."""
    refused: list[_Config] = field(default_factory=list)
    """They are read only for their faults."""
    addons: list[tuple[int, int, Addon]] = field(default_factory=list)
    """Each with the position of the file and the line that bring it in."""
    charts: dict[str, tuple[int, Chart]] = field(default_factory=dict)
    lines: dict[tuple[str, KeyPath], Line] = field(default_factory=dict)
    cluster: Cluster | None = None
    documents: dict[str, dict[str, Any]] = field(default_factory=dict)
    newer_fields: set[tuple[str, ...]] = field(default_factory=set)
    secrets: list[Secret] = field(default_factory=list)

    def add_file(self, number: int, path: Path, content: bytes | None) -> bool:
        """False if it gives no document."""
        file = str(path)
        if content is None:
            try:
                with path.open("rb") as stream:
                    content = stream.read(MAX_BYTES + 1)
            except OSError as error:
                message = f"cannot read the file: {error.strerror}"
                fix = "name the config file with -f, or write one with `kubewright init`"
                self.findings.append(finding("config-unreadable", message, fix, file=file))
                return False
        if len(content) > MAX_BYTES:
            self.findings.append(_too_large(file))
            return False
        if not (documents := list(_documents(file, content, self.findings, self.read_secrets))):
            fix = "write one with `kubewright init --force`"
            self.findings.append(finding("config-empty", "the file holds no document", fix, file=file))
            return False
        self.findings += _empty_documents(file, content)
        for document in documents:
            if isinstance(document, Addon):
                self.addons.append((number, document.line, document))
            elif isinstance(document, Chart):
                self._add_chart(number, document)
            elif document:
                self._add_config(number, document)
        return True

    def _add_chart(self, number: int, chart: Chart) -> None:
        """That of a later file takes the place of the same release's."""
        if (twin := self.charts.get(str(chart))) and twin[0] == number:
            message = f"there is already a Chart for {chart}, on line {twin[1].line.number}"
            fix = "remove one, or give it another name"
            self.findings.append(finding("config-duplicate-kind", message, fix, **chart.line.place))
        self.charts[str(chart)] = number, chart

    def _placed_charts(self, addons: Sequence[Addon]) -> Iterator[Chart]:
        places = {id(addon): (number, line) for number, line, addon in self.addons}
        for number, chart in sorted(self.charts.values(), key=lambda entry: (entry[0], entry[1].line.number)):
            yield replace(chart, position=sum(places[id(addon)] < (number, chart.line.number) for addon in addons))

    def _add_config(self, number: int, config: _Config) -> None:
        earlier = self.configs.setdefault(config.kind, {})
        first = next(iter(earlier.values()), config)
        if twin := earlier.get(number):
            message = (
                f"there is already a {config.kind}, on line {twin.faults.line_of(twin.faults.document.node).number}"
            )
            problem = finding(
                "config-duplicate-kind", message, "merge the two documents", **_line_of(config, "kind").place
            )
        elif first.api_version != config.api_version:
            message = (
                f"this {config.kind} cannot be merged with that of {first.faults.file}, which is {first.api_version}"
            )
            fix = "give both the same apiVersion"
            problem = finding("config-api-versions-differ", message, fix, **_line_of(config, "apiVersion").place)
        else:
            earlier[number] = config
            return
        self.findings.append(problem)
        self.refused.append(config)

    def spec(self, files: Sequence[Path]) -> Spec:
        whole = {}
        for kind, by_file in self.configs.items():
            parts = list(by_file.values())
            whole[kind] = parts[0]._replace(faults=merged([part.faults for part in parts]))
        newer = _release_newer_than_tables(whole.get("ClusterConfiguration"))
        for config in whole.values():
            self._read(config, newer)
        for config in self.refused:
            _Reading(read_secrets=False)._read(config, newer)
        self._add_addon_files(files)
        ordered = sorted(self.addons, key=lambda entry: entry[:2])
        addons = tuple(without_repeats(((number, addon) for number, _, addon in ordered), self.findings))
        charts = tuple(self._placed_charts(addons))
        self.secrets += (secret for chart in charts for secret in chart.secrets)
        written_cluster = self.documents.pop("Cluster", {})
        documents = {kind: to_v1beta4(document) for kind, document in self.documents.items()}
        # The one field that v1beta4 keeps in another document than v1beta3 does.
        if wait := self.documents.get("ClusterConfiguration", {}).get("apiServer", {}).get("timeoutForControlPlane"):
            init = documents.setdefault("InitConfiguration", header("InitConfiguration"))
            init.setdefault("timeouts", {}).setdefault("controlPlaneComponentHealthCheck", wait)
        return Spec(
            files[-1],
            self.cluster,
            documents,
            addons,
            self.lines,
            api_versions={kind: config.api_version for kind, config in whole.items()},
            newer_fields=frozenset(self.newer_fields),
            bases=tuple(files[:-1]),
            written_cluster=written_cluster,
            charts=charts,
            secrets=(*self.secrets, *(secret for addon in addons for secret in addon.secrets)),
        )

    def _read(self, config: _Config, newer: Minor | None) -> None:
        faults, kind, api_version = config
        faults, secrets = with_secrets(faults, kind, partial(in_config, kind), read=self.read_secrets)
        self.secrets += secrets
        root = faults.document.node
        if kind == "Cluster":
            self.cluster, lines, self.documents[kind] = read_cluster(faults, newer)
        else:
            reader = FieldReader(faults, kind, api_version.partition("/")[2], newer)
            self.documents[kind] = {"apiVersion": api_version, "kind": kind, **reader.read(kind, root, root, ())}
            lines = reader.lines | {("apiVersion",): _line_of(config, "apiVersion")}
            self.newer_fields.update((kind, *map(str, path)) for path in reader.newer_fields)
        self.lines.update({(kind, path): line for path, line in lines.items()})

    def _add_addon_files(self, files: Sequence[Path]) -> None:
        if not (self.cluster and self.cluster.addons):
            return
        reader = AddonFiles({file.resolve() for file in files}, self.findings)
        for index, written in enumerate(self.documents["Cluster"]["addons"]):
            entry, before = self.lines["Cluster", ("addons", index)], (len(self.addons), len(self.findings))
            # Not the model's absolute path: findings name it as the user named the config file.
            path = Path(entry.file).parent / Path(written).expanduser()
            repeated = path.exists() and path.resolve() in reader.seen
            number = list(map(str, files)).index(entry.file)
            for file in reader.read(path, entry):
                self.addons += ((number, entry.number, addon) for addon in self._addons_in(file))
            if not repeated and before == (len(self.addons), len(self.findings)):
                fix = "put manifests there, in files that end in .yaml, .yml or .json, or remove the entry"
                self.findings.append(finding("addon-unreadable", f"{path} holds no manifest", fix, **entry.place))

    def _addons_in(self, file: AddonFile) -> Iterator[Addon]:
        if len(file.content) > MAX_BYTES:
            self.findings.append(_too_large(str(file.path)))
            return
        findings: list[Finding] = []
        for document in _documents(str(file.path), file.content, findings, self.read_secrets):
            if isinstance(document, Addon):
                yield replace(document, line=1, verbatim=False) if file.rendered else document
            elif isinstance(document, Chart):
                fix = "move it to the config file, or name its file with one more -f"
                message = "a Chart is a part of the config, not an add-on"
                findings.append(finding("addon-is-config", message, fix, **document.line.place))
            elif document:
                message = f"a {document.kind} is a part of the config, not an add-on"
                fix = "move the file out of `addons`, and name it with one more -f"
                findings.append(finding("addon-is-config", message, fix, **_line_of(document, "kind").place))
        self.findings += (replace(problem, line=1) if file.rendered else problem for problem in findings)
