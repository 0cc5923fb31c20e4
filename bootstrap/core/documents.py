"""A file's documents, as kubectl finds them: split first, so that one broken document hides no other."""

import io
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, BinaryIO, TextIO

import yaml

from bootstrap.core.compose import Refused, compose
from bootstrap.core.nodes import NULL, pairs, to_data

__all__ = ["MAX_SIZE", "Document", "Unreadable", "pairs", "read_documents", "to_data"]

MAX_SIZE = 64 * 2**20

_MARKER = re.compile(r"(---(?=[\s#]|\Z)|\.\.\.(?=\s|\Z))(?:[ \t]*(?:#.*)?$\n?)?")
_CONTENT = re.compile(r"^(?!%YAML|%TAG)[ \t]*[^\s#]", re.MULTILINE)
_SPACE = re.compile(r"\s*")
_TEMPLATE = re.compile(r"^(?:[^#\n\"']*?[\s\[,:])?(\{\{|\{%)", re.MULTILINE)
# What JSON allows in a string and YAML does not. An escaped backslash is matched only to be stepped over.
_JSON_ONLY = re.compile(r"\\\\|(?:\\u[dD][89a-fA-F]\w\w)+|[\x7f-\x9f\u2028\u2029\ufffe\uffff]")
_JSON_EXTENT = json.JSONDecoder(object_pairs_hook=lambda _: None, parse_int=len)


@dataclass(frozen=True, slots=True)
class Document:
    node: yaml.Node
    text: str
    first_line: int

    def line_of(self, node: yaml.Node) -> int:
        return self.first_line + node.start_mark.line


@dataclass(frozen=True, slots=True)
class Unreadable:
    line: int
    reason: str
    fix: str


def read_documents(stream: BinaryIO) -> Iterator[Document | Unreadable]:
    """YAML documents and JSON values, one at a time. Empty documents are left out."""
    source: Any = stream
    buffered = io.BufferedReader(source)
    # kubectl, too, reads a byte that is not Unicode as U+FFFD.
    lines = io.TextIOWrapper(buffered, json.detect_encoding(buffered.peek(4)[:4]), errors="replace")
    try:
        for part in _split(lines):
            if isinstance(part, Unreadable):
                yield part
                continue
            for text, first_line, is_json in _values(*part):
                if document := _parse(text, first_line, is_json):
                    yield document
    finally:
        if not stream.closed:
            lines.detach().detach()


def _split(stream: TextIO) -> Iterator[tuple[str, int] | Unreadable]:
    """Each document's text and first line."""
    lines: list[str] = []
    first, size, number = 1, 0, 0
    dots = None
    while line := stream.readline(MAX_SIZE + 1):
        number += 1
        # Files that were joined with `cat` keep their byte order marks.
        line = line.removeprefix("\ufeff")
        marker = _MARKER.match(line) if line.startswith(("---", "...")) else None
        if marker or (line.startswith("{") and lines and lines[0].startswith("{") and lines[-1].endswith("}\n")):
            yield from _part("".join(lines), first, dots)
            dots = number if marker and marker[1] == "..." else None
            line = line[marker.end() :] if marker else line
            lines, first, size = [], number if line else number + 1, 0
        size += len(line)
        if size > MAX_SIZE:
            reason = f"the document is larger than {MAX_SIZE >> 20} MB, so it and what follows it were not read"
            yield Unreadable(first, reason, "split it into smaller documents")
            return
        if line:
            lines.append(line)
    text = "".join(lines)
    lines.clear()
    yield from _part(text, first, dots)


def _part(text: str, first_line: int, dots: int | None) -> Iterator[tuple[str, int] | Unreadable]:
    if not _CONTENT.search(text):
        return
    if dots:
        yield Unreadable(dots, "`...` ends the document, and Kubernetes drops what follows it", "write `---` here")
    else:
        yield text, first_line


def _values(text: str, line: int) -> Iterator[tuple[str, int, bool]]:
    """JSON values need no separator. What is not JSON is left to YAML."""
    position = 0
    while (space := _SPACE.match(text, position)) and text.startswith("{", start := space.end()):
        try:
            _, end = _JSON_EXTENT.raw_decode(text, start)
        except (ValueError, RecursionError):
            break
        line += text.count("\n", position, start)
        yield text[start:end], line, True
        line += text.count("\n", start, end)
        position = end
    if _CONTENT.search(rest := text[position:]):
        yield rest, line, False


def _parse(text: str, first_line: int, is_json: bool) -> Document | Unreadable | None:
    try:
        node = compose(_JSON_ONLY.sub(_yaml_escape, text) if is_json else text)
    except (Refused, yaml.YAMLError) as error:
        line, reason, fix = _explain(error, text)
        return Unreadable(first_line + line, reason, fix)
    return Document(node, text, first_line) if node and node.tag != NULL else None


def _yaml_escape(match: re.Match[str]) -> str:
    characters = json.loads(f'"{match[0]}"').encode(errors="replace").decode()
    return "".join(f"\\U{ord(character):08x}" for character in characters)


def _explain(error: Exception, text: str) -> tuple[int, str, str]:
    if isinstance(error, yaml.reader.ReaderError):
        line = text.encode().count(b"\n", 0, error.position)
        return line, "it holds a control character, so it is not YAML or JSON text", "save it as UTF-8 text"
    if template := _TEMPLATE.search(text):
        line = text.count("\n", 0, template.start(1))
        return line, "it is a template that has not been rendered", "render it first, as with `helm template`"
    if isinstance(error, Refused):
        return error.line, error.reason, error.fix
    assert isinstance(error, yaml.MarkedYAMLError) and error.problem_mark
    lines = text.rstrip("\n").split("\n")
    line = error.problem_mark.line
    # An open quote or a missing colon is noticed only further down.
    if error.context_mark and (line >= len(lines) or "simple key" in str(error.context)):
        line = error.context_mark.line
    line = min(line, len(lines) - 1)
    if lines[line].lstrip(" ").startswith("\t"):
        return line, "it is indented with a tab", "indent with spaces"
    reason = " ".join(part for part in (error.problem, error.context) if part)
    return line, f"it is not valid YAML or JSON: {reason}", "correct the syntax at this line or just above it"
