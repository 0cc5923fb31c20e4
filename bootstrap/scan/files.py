"""Scanning files, folders, standard input and a config file's add-ons."""

import io
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from bootstrap.core.findings import Finding, warning
from bootstrap.core.versions import Minor
from bootstrap.knowledge.base import Knowledge
from bootstrap.scan.objects import Scanner, Tally, unreadable

if TYPE_CHECKING:
    from bootstrap.config.spec import Spec

STANDARD_INPUT = Path("-")
SUFFIXES = (".yaml", ".yml", ".json", ".jsonl", ".ndjson")


def scan_paths(
    paths: Iterable[Path | str], target: Minor, knowledge: Knowledge, tally: Tally | None = None
) -> Iterator[Finding]:
    """`-` is standard input. A file that several paths lead to is scanned once."""
    scanner = Scanner(target, knowledge, tally)
    seen: set[tuple[int, int]] = set()
    for given in dict.fromkeys(map(Path, paths)):
        before = scanner.tally.documents, len(seen)
        for path in [given] if given == STANDARD_INPUT else _files(given, seen):
            yield from [_failed(path)] if isinstance(path, OSError) else _scan_file(scanner, path)
        if scanner.tally.documents == before[0] and (len(seen) > before[1] or given == STANDARD_INPUT):
            yield warning(
                "scan-empty",
                "it holds no YAML or JSON document, so nothing was scanned",
                f"check the path, or the command that wrote it; in a folder, only {', '.join(SUFFIXES)} files are read",
                file=_label(given),
            )


def scan_addons(spec: "Spec", target: Minor, knowledge: Knowledge) -> Iterator[Finding]:
    scanner = Scanner(target, knowledge)
    for addon in spec.addons:
        for line, finding in scanner.stream(io.BytesIO(addon.text.encode())):
            yield replace(finding, file=str(spec.path), line=addon.line + line - 1)


def _files(given: Path, seen: set[tuple[int, int]]) -> Iterator[Path | OSError]:
    waiting = [given]
    while waiting:
        path = waiting.pop()
        try:
            status = path.stat()
            if (identity := (status.st_dev, status.st_ino)) in seen:
                continue
            if path.is_dir():
                waiting += sorted(filter(_is_wanted, path.iterdir()), reverse=True)
            # A pipe that the user names is read; one that lies in a folder would wait for ever.
            elif path is given or path.is_file():
                yield path
            seen.add(identity)
        except OSError as error:
            yield error


def _is_wanted(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES or (path.name != ".git" and path.is_dir())


def _scan_file(scanner: Scanner, path: Path) -> Iterator[Finding]:
    label = _label(path)
    try:
        with nullcontext(sys.stdin.buffer) if path == STANDARD_INPUT else path.open("rb") as stream:
            scanner.tally.files += 1
            for line, finding in scanner.stream(stream):
                yield replace(finding, file=label, line=line)
    except OSError as error:
        scanner.tally.documents += 1
        yield _failed(error, label)


def _failed(error: OSError, label: str | None = None) -> Finding:
    reason = (error.strerror or str(error)).lower()
    return unreadable(reason, "check the path and its permissions", file=label or os.fsdecode(error.filename))


def _label(path: Path) -> str:
    return "<stdin>" if path == STANDARD_INPUT else str(path)
