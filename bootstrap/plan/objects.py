"""What the file asks for inside the cluster: add-on documents, and the nodes' labels and taints."""

import hashlib
import json
from collections.abc import Iterator
from typing import Any

from bootstrap.checks.change import Change
from bootstrap.config.spec import Addon
from bootstrap.plan.late import VIA
from bootstrap.plan.steps import Step
from bootstrap.probe.roster import Host, Standing

APPLY = ["apply", "--server-side", "--force-conflicts", "--field-manager=kubewright", "--filename=-"]
FIRST = ("Namespace", "CustomResourceDefinition")
RECORD = "kubewright"
"""The ConfigMap in kube-system that says which add-on documents were applied last."""


def apply_objects(change: Change) -> Iterator[Step]:
    commands = [{"words": words} for host in change.roster.hosts for words in _node_commands(host)]
    details = [" ".join(command["words"]) for command in commands]
    digest = hashlib.sha256(
        json.dumps([addon.data for addon in change.spec.addons], sort_keys=True).encode()
    ).hexdigest()
    recorded = change.facts.cluster.config_maps.get(RECORD, {}).get("addons") if change.facts.cluster else None
    applying: list[dict[str, Any]] = []
    if change.spec.addons and recorded != digest:
        groups = ([each for each in change.spec.addons if (each.ref.kind in FIRST) == early] for early in (True, False))
        applying = [{"words": APPLY, "stdin": _joined(group)} for group in groups if group]
        applying.append(config_map(RECORD, {"format": "1", "addons": digest}))
        details += [f"apply {addon.ref}" for addon in change.spec.addons]
    if commands or applying:
        address = change.spec.cluster.control_planes[0].address
        variables = {address: {"via": VIA, "commands": [*commands, *applying]}}
        yield Step("objects", "Apply add-ons, labels and taints", "objects", variables, {address: details})


def config_map(name: str, data: dict[str, str]) -> dict[str, Any]:
    metadata = {"name": name, "namespace": "kube-system"}
    return {
        "words": APPLY,
        "stdin": json.dumps({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data}),
    }


def _joined(addons: list[Addon]) -> str:
    """The leading separator keeps kubectl from reading the whole stream as JSON when the first document is."""
    return "".join("---\n" + addon.text.removesuffix("\n") + "\n" for addon in addons)


def _node_commands(host: Host) -> Iterator[list[str]]:
    """Labels and taints are added or changed, never removed: others may have put them there."""
    node = host.node if host.standing is Standing.MEMBER else None
    labels = [f"{key}={value}" for key, value in host.entry.labels.items() if not node or node.labels.get(key) != value]
    if labels:
        yield ["label", "node", host.name, "--overwrite", *labels]
    if node:
        present = {(taint["key"], taint.get("value", ""), taint["effect"]) for taint in node.taints}
        lacking = [each for each in host.entry.taints or () if (each.key, each.value, each.effect) not in present]
        if lacking:
            yield ["taint", "node", host.name, "--overwrite", *(f"{t.key}={t.value}:{t.effect}" for t in lacking)]
