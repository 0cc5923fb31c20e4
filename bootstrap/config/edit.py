"""The one change that Kubewright makes to a config file."""

import io
import json
import re
from collections.abc import Mapping

from yaml import MappingNode, Node

from bootstrap.config.dump import dump
from bootstrap.config.kinds import KUBEADM, header
from bootstrap.core.documents import Document, pairs, read_documents
from bootstrap.core.versions import Version

_KEY = "kubernetesVersion"


def with_version(content: bytes, version: Version) -> bytes:
    """The file with its ClusterConfiguration's `kubernetesVersion` set, and every other byte kept."""
    # Python's codecs of a fixed byte order keep a byte order mark as it is.
    encoding = {b"\xff\xfe": "utf-16-le", b"\xfe\xff": "utf-16-be"}.get(content[:2], "utf-8")
    text = content.decode(encoding, "surrogateescape")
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
