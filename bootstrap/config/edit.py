"""The changes that Kubewright makes to a config file."""

import io
import json
import re
from collections.abc import Mapping

from yaml import MappingNode, Node, SequenceNode

from bootstrap.config.dump import dump
from bootstrap.config.kinds import KUBEADM, header
from bootstrap.core.documents import Document, pairs, read_documents, to_data
from bootstrap.core.versions import Version

_KEY = "kubernetesVersion"


def with_version(content: bytes, version: Version) -> bytes:
    """The file with its ClusterConfiguration's `kubernetesVersion` set, and every other byte kept."""
    text, encoding = _decoded(content)
    newline = match[0] if (match := re.search(r"\r\n?|\n", text)) else "\n"
    for document in read_documents(io.BytesIO(content)):
        if isinstance(document, Document) and isinstance(document.node, MappingNode):
            entries = {key.value: (key, value) for key, value in pairs(document.node)}
            group, kind = (str(entries[name][1].value) if name in entries else "" for name in ("apiVersion", "kind"))
            if group.startswith(f"{KUBEADM}/") and kind == "ClusterConfiguration":
                start, end, new = _change(document, entries, version.tag)
                start, end = (_offset(text, document, each) for each in (start, end))
                return (text[:start] + new.replace("\n", newline) + text[end:]).encode(encoding, "surrogateescape")
    ending = "" if text.endswith(newline[-1]) else "\n"
    added = f"{ending}---\n{dump(header('ClusterConfiguration') | {_KEY: version.tag})}"
    return content + added.replace("\n", newline).encode(encoding)


def without_host(content: bytes, address: str) -> bytes:
    """The file with this host out of its Cluster document. Raises ValueError where that takes more than a cut."""
    text, encoding = _decoded(content)
    for document in read_documents(io.BytesIO(content)):
        if isinstance(document, Document) and isinstance(document.node, MappingNode):
            entries = {key.value: value for key, value in pairs(document.node)}
            is_cluster = "kind" in entries and entries["kind"].value == "Cluster"
            lists = (entries.get(key) for key in ("controlPlanes", "workers") if is_cluster)
            for hosts in (each for each in lists if isinstance(each, SequenceNode)):
                if item := next((each for each in hosts.value if _address(each) == address), None):
                    start, end, new = _cut(document.text, hosts, item)
                    start, end = (_offset(text, document, each) for each in (start, end))
                    cut = (text[:start] + new + text[end:]).encode(encoding, "surrogateescape")
                    hosts.value.remove(item)
                    if to_data(document.node) not in _data(cut):
                        raise ValueError("its entry shares text with another")
                    return cut
    raise ValueError(f"{address} has no entry of its own")


def _data(content: bytes) -> list[object]:
    return [to_data(each.node) for each in read_documents(io.BytesIO(content)) if isinstance(each, Document)]


def _address(item: Node) -> object:
    data = to_data(item)
    return data.get("address") if isinstance(data, dict) else data


def _cut(text: str, hosts: SequenceNode, item: Node) -> tuple[int, int, str]:
    start, end = item.start_mark.index, item.end_mark.index
    if not hosts.start_mark.index <= start < hosts.end_mark.index:
        raise ValueError("its entry shares text with another, through an anchor")
    if hosts.flow_style:
        if after := re.match(r"\s*, *", text[end:]):
            return start, end + after.end(), ""
        return start - len(before[0]) if (before := re.search(r", *\Z", text[:start])) else start, end, ""
    dash = text.rindex("-", 0, start)
    # By indentation: a block's own end mark lies past the comments that follow it, and an alias has its anchor's.
    column = dash - text.rindex("\n", 0, dash)
    lines = re.match(rf".*(?:(?:\n *(?:#.*)?)*\n {{{column},}}[^\s#].*)*", text[dash:])
    assert lines
    end = dash + lines.end()
    return (dash, end, "  []") if len(hosts.value) == 1 else (text.rindex("\n", 0, dash), end, "")


def _decoded(content: bytes) -> tuple[str, str]:
    # Python's codecs of a fixed byte order keep a byte order mark as it is.
    encoding = {b"\xff\xfe": "utf-16-le", b"\xfe\xff": "utf-16-be"}.get(content[:2], "utf-8")
    return content.decode(encoding, "surrogateescape"), encoding


def _change(document: Document, entries: Mapping[str, tuple[Node, Node]], tag: str) -> tuple[int, int, str]:
    """Which part of the document's text to replace, and with what."""
    if _KEY in entries:
        value = entries[_KEY][1]
        start, end = value.start_mark.index, value.end_mark.index
        if value.value and (found := document.text.rfind(value.value, start, end)) >= 0:
            is_null = value.value in ("null", "~") and document.text.lstrip().startswith("{")
            return found, found + len(value.value), json.dumps(tag) if is_null else tag
        return start, end, json.dumps(tag) if start < end else f" {tag}"
    key, value = entries["kind"]
    if document.node.flow_style:  # type: ignore[attr-defined]
        return value.end_mark.index, value.end_mark.index, f', "{_KEY}": "{tag}"'
    end = len(document.text) if (found := document.text.find("\n", value.end_mark.index)) < 0 else found
    return end, end, f"\n{' ' * key.start_mark.column}{_KEY}: {tag}"


def _offset(text: str, document: Document, index: int) -> int:
    """A position in a document's text, as a position in the file, whose line ends and marks may differ."""
    number = document.text.count("\n", 0, index)
    column = index - document.text.rfind("\n", 0, index) - 1
    lines = io.StringIO(text, newline="").readlines()
    before = document.first_line - 1 + number
    # The document may start part of the way through its first line.
    margin = lines[before].rfind(document.text.split("\n")[number])
    return sum(map(len, lines[:before])) + max(margin, 0) + column
