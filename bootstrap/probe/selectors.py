"""Label selectors and node selector terms."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Generic, NamedTuple, TypeVar

from bootstrap.probe.cluster import Item

T = TypeVar("T")
Labels = Mapping[str, str]
NODE_NAME = "metadata name"
"""Stands among a node's labels for its name. No real label has a space."""


class Requirement(NamedTuple):
    key: str
    operator: str
    values: tuple[str, ...] = ()

    def holds(self, labels: Labels) -> bool:
        value = labels.get(self.key)
        if self.operator in ("In", "NotIn"):
            return (value in self.values) == (self.operator == "In")
        if self.operator in ("Exists", "DoesNotExist"):
            return (value is not None) == (self.operator == "Exists")
        try:
            difference = int(value or "") - int(self.values[0])
        except (ValueError, IndexError):
            return False
        return difference > 0 if self.operator == "Gt" else difference < 0


Selector = tuple[Requirement, ...]
NOTHING: Selector = (Requirement("", "In"),)


def selects(selector: Selector, labels: Labels) -> bool:
    return all(requirement.holds(labels) for requirement in selector)


def equal_to(labels: Labels) -> Selector:
    return tuple(Requirement(key, "In", (value,)) for key, value in sorted(labels.items()))


def label_selector(raw: Item | None) -> Selector:
    """An absent one selects nothing, and an empty one everything."""
    if raw is None:
        return NOTHING
    return (*equal_to(raw.get("matchLabels") or {}), *_expressions(raw.get("matchExpressions")))


def node_terms(raw: Item) -> tuple[Selector, ...]:
    """A node must satisfy one of them."""
    return tuple(
        (
            *_expressions(term.get("matchExpressions")),
            *(each._replace(key=NODE_NAME) for each in _expressions(term.get("matchFields"))),
        )
        or NOTHING
        for term in raw.get("nodeSelectorTerms") or ()
    )


def _expressions(raw: Iterable[Item] | None) -> Selector:
    return tuple(Requirement(each["key"], each["operator"], tuple(each.get("values") or ())) for each in raw or ())


class Index(Generic[T]):
    """Finds the things that select a pod without trying every one."""

    def __init__(self) -> None:
        self._entries: dict[tuple[str, tuple[str, str] | None], list[tuple[Selector, T]]] = defaultdict(list)

    def add(self, namespace: str, selector: Selector, thing: T) -> None:
        def crowd(requirement: Requirement) -> int:
            return sum(len(self._entries[namespace, (requirement.key, value)]) for value in requirement.values)

        rarest = min((each for each in selector if each.operator == "In"), key=crowd, default=None)
        for label in {(rarest.key, value) for value in rarest.values} if rarest else [None]:
            self._entries[namespace, label].append((selector, thing))

    def selecting(self, namespace: str, labels: Labels) -> list[T]:
        found = (entry for label in (None, *labels.items()) for entry in self._entries.get((namespace, label), ()))
        return [thing for selector, thing in found if selects(selector, labels)]
