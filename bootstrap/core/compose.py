"""One document's nodes, from libyaml's events.

PyYAML's own composer will not do: it recurses in C until the process dies, counts no aliases, and refuses an anchor
that is defined twice, which Kubernetes takes.
"""

from typing import Any

import yaml
from yaml import MappingNode, Node, ScalarNode, SequenceNode

from bootstrap.core.nodes import MAP, MERGE, SEQ, STR, plain_tag

MAX_DEPTH = 200
MAX_ALIASED = 400_000


class Refused(Exception):
    """Well-formed YAML that Kubernetes would not take, or that is past a limit. `line` counts from 0."""

    def __init__(self, line: int, reason: str, fix: str) -> None:
        super().__init__(reason)
        self.line, self.reason, self.fix = line, reason, fix


def compose(text: str) -> Node | None:
    """The root, or None if there are only comments. Raises Refused or yaml.YAMLError."""
    next_event: Any = yaml.CBaseLoader(text).get_event
    anchors: dict[str, tuple[Node, int, int]] = {}
    parents: list[tuple[list[Node], Any, int, int]] = []
    children: list[Node] = []
    size = aliased = deepest = 0
    node: Node
    while (event := next_event()) is not None:
        kind = type(event)
        if kind is yaml.ScalarEvent:
            value = event.value
            tag = (event.tag or STR) if event.style or event.tag else plain_tag(value)
            node = ScalarNode(tag, value, event.start_mark, event.end_mark, event.style or None)
            weight = 1 + len(value) // 100
            size += weight
            if event.anchor:
                anchors[event.anchor] = (node, weight, 0)
        elif kind is yaml.MappingStartEvent or kind is yaml.SequenceStartEvent:
            parents.append((children, event, size, deepest))
            children, size, deepest = [], size + 1, len(parents)
            if deepest > MAX_DEPTH:
                raise _too_deep(event)
            continue
        elif kind is yaml.MappingEndEvent or kind is yaml.SequenceEndEvent:
            siblings, start, size_before, deepest_before = parents.pop()
            if kind is yaml.MappingEndEvent:
                node = MappingNode(MAP, _entries(children), start.start_mark, event.end_mark, start.flow_style)
            else:
                node = SequenceNode(SEQ, children, start.start_mark, event.end_mark, start.flow_style)
            if start.anchor:
                anchors[start.anchor] = (node, size - size_before, deepest - len(parents))
            children, deepest = siblings, max(deepest, deepest_before)
        elif kind is yaml.AliasEvent:
            node, weight, height = _anchored(anchors, event)
            size, aliased, deepest = size + weight, aliased + weight, max(deepest, len(parents) + height)
            if deepest > MAX_DEPTH:
                raise _too_deep(event)
            if aliased > MAX_ALIASED:
                reason = f"its aliases expand to more than {MAX_ALIASED:,} values"
                raise Refused(event.start_mark.line, reason, "use fewer aliases of aliases")
        else:
            continue
        children.append(node)
    return children[0] if children else None


def _entries(children: list[Node]) -> list[tuple[Node, Node]]:
    entries = list(zip(children[::2], children[1::2], strict=True))
    for key, value in entries:
        if key.tag == STR:
            continue
        if not isinstance(key, ScalarNode):
            raise Refused(key.start_mark.line, "a key is a mapping or a list", "put the text in quotes")
        sources = value.value if isinstance(value, SequenceNode) else [value]
        if key.tag == MERGE and not all(isinstance(source, MappingNode) for source in sources):
            raise Refused(key.start_mark.line, "`<<` merges something that is not a mapping", "merge only mappings")
    return entries


def _anchored(anchors: dict[str, tuple[Node, int, int]], alias: Any) -> tuple[Node, int, int]:
    if alias.anchor not in anchors:
        raise Refused(
            alias.start_mark.line,
            f"the alias *{alias.anchor} has no complete anchor before it in its document",
            "define the anchor above, in the same document; if this is text, put it in quotes",
        )
    return anchors[alias.anchor]


def _too_deep(event: Any) -> Refused:
    return Refused(event.start_mark.line, f"it is nested more than {MAX_DEPTH} levels deep", "nest it less deeply")
