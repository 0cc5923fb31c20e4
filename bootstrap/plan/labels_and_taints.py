"""The Nodes' labels and taints. An annotation lists those that Kubewright set, and only those are ever removed."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from bootstrap.model.roster import Host, Standing
from bootstrap.probe.cluster import LABELS_AND_TAINTS

_KUBEADMS = "node-role.kubernetes.io/control-plane=:NoSchedule"


@dataclass(frozen=True)
class NodeEdit:
    """A label is `key=value`, and a taint `key=value:effect`."""

    host: Host
    added: list[str]
    removed: list[str]
    record: str | None
    """The annotation's new value, if it changes."""

    def commands(self) -> Iterator[list[str]]:
        """In this order, a run that stops half-way leaves nothing of ours unlisted."""
        node = ["node", self.host.name]
        for verb, entries in _by_verb(self.removed):
            yield [verb, *node, *(f"{_name(entry)}-" for entry in entries)]
        if self.record is not None:
            yield [
                "annotate",
                *node,
                "--overwrite",
                f"{LABELS_AND_TAINTS}={self.record}" if self.record else f"{LABELS_AND_TAINTS}-",
            ]
        for verb, entries in _by_verb(self.added):
            yield [verb, *node, "--overwrite", *entries]

    def patches(self) -> Iterator[tuple[str, dict[str, Any]]]:
        """The same as merge patches, each with its purpose."""
        if not self.host.node:
            return
        record = {} if self.record is None else {"annotations": {LABELS_AND_TAINTS: self.record or None}}
        labels: dict[str, str | None] = {_name(entry): None for entry in self.removed if ":" not in entry}
        labels |= {_name(entry): entry.partition("=")[2] for entry in self.added if ":" not in entry}
        changed = {_name(entry) for entry in (*self.added, *self.removed) if ":" in entry}
        if labels or (record and not changed):
            yield "label it", {"metadata": {"labels": labels, **record}}
        if changed:
            kept = [taint for taint in self.host.node.taints if _name(_taint(taint)) not in changed]
            wanted = (taint.model_dump() for taint in self.host.entry.taints or ())
            new = [taint for taint in wanted if _taint(taint) in self.added]
            yield "taint it", {"metadata": record, "spec": {"taints": [*kept, *new]}}


def node_edit(host: Host) -> NodeEdit:
    node = host.node if host.standing is Standing.MEMBER else None
    taints = [_taint(taint.model_dump()) for taint in host.entry.taints or ()]
    wanted = [*(f"{key}={value}" for key, value in host.entry.labels.items()), *taints]
    present = {*(f"{key}={value}" for key, value in node.labels.items()), *map(_taint, node.taints)} if node else set()
    recorded = set(node.annotations.get(LABELS_AND_TAINTS, "").split()) if node else set()
    ours = {entry for entry in wanted if entry in recorded or entry not in present}
    staying = set(map(_name, [*wanted, *[_KUBEADMS] * (host.control_plane and host.entry.taints is None)]))
    return NodeEdit(
        host,
        # A new node gets its taints as it registers.
        added=[entry for entry in wanted if entry not in present and (node or entry not in taints)],
        removed=sorted(entry for entry in recorded & present if _name(entry) not in staying),
        record=" ".join(sorted(ours)) if ours != recorded else None,
    )


def _taint(taint: Any) -> str:
    return f"{taint['key']}={taint.get('value', '')}:{taint['effect']}"


def _name(entry: str) -> str:
    """A label's key, or a taint's key and effect."""
    return entry.partition("=")[0] + "".join(entry.partition(":")[1:])


def _by_verb(entries: list[str]) -> Iterator[tuple[str, list[str]]]:
    for verb in ("label", "taint"):
        if chosen := [entry for entry in entries if (":" in entry) == (verb == "taint")]:
            yield verb, chosen
