"""The field tables in fields.txt."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any

from bootstrap.core.nodes import KeyPath
from bootstrap.core.versions import Minor


@dataclass(frozen=True)
class Span:
    """The releases that have a field, or one of its choices."""

    since: Minor | None = None
    removed: Minor | None = None

    def __contains__(self, minor: Minor) -> bool:
        return (self.since is None or self.since <= minor) and (self.removed is None or minor < self.removed)


@dataclass(frozen=True)
class Field:
    type: str
    required: bool = False
    only: str | None = None
    """The one version of kubeadm's API that has it."""
    span: Span = Span()

    def is_in(self, api: str) -> bool:
        return self.only in (None, api)


@cache
def structures() -> Mapping[str, Mapping[str, Field]]:
    found: dict[str, dict[str, Field]] = {}
    for line in files(__package__).joinpath("fields.txt").read_text(encoding="utf-8").splitlines():
        if line[:1].isalpha():
            fields = found[line] = {}
        elif line.startswith(" "):
            name, type_, *marks = line.split()
            only = next((mark for mark in marks if mark.startswith("v1")), None)
            span = next((_span(mark[1:]) for mark in marks if mark.startswith("@")), Span())
            fields[name] = Field(type_, "required" in marks, only, span)
    return found


def choices(type_: str) -> dict[str, Span]:
    """The values of a `one|of|these` type; none for any other type."""
    if "|" not in type_ or type_[0] in "[{":
        return {}
    return {name: _span(span) for name, _, span in (each.partition("@") for each in type_.split("|"))}


def used_fields(data: Any, type_: str, path: KeyPath = ()) -> Iterator[tuple[KeyPath, Field, Any]]:
    """Each field of the tables that `data` sets, with its value. A field comes before those inside it."""
    if type_.startswith("[") and isinstance(data, list):
        for index, item in enumerate(data):
            yield from used_fields(item, type_[1:-1], (*path, index))
    elif isinstance(data, Mapping):
        for name, field in structures().get(type_, {}).items():
            if name in data:
                yield (*path, name), field, data[name]
                yield from used_fields(data[name], field.type, (*path, name))


def _span(text: str) -> Span:
    since, _, removed = text.partition("-")
    return Span(*(Minor.parse(each) if each else None for each in (since, removed)))
