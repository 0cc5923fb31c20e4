"""What the file asks for inside the cluster: add-on documents, and the nodes' labels and taints."""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import astuple, replace
from functools import cache
from typing import Any

from bootstrap.config.dump import dump
from bootstrap.config.spec import Addon
from bootstrap.core.findings import ObjectRef
from bootstrap.model.change import Change
from bootstrap.model.drift import Repair
from bootstrap.plan.charts import release_step, uninstall_step
from bootstrap.plan.labels_and_taints import node_edit
from bootstrap.plan.plays import ObjectsPlay
from bootstrap.plan.steps import Step, single_step
from bootstrap.probe.cluster import Item
from playbooks.module_utils.kw_inputs import Kubectl, KubectlCommand

APPLY = ["apply", "--server-side", "--force-conflicts", "--field-manager=kubewright", "--filename=-"]
FIRST = ("Namespace", "CustomResourceDefinition")
ROLLED_OUT = ("Deployment", "DaemonSet", "StatefulSet")
RECORD = "kubewright"
"""The ConfigMap in kube-system that says which add-ons and releases were applied last."""


def apply_objects(change: Change) -> Iterator[Step]:
    commands = [KubectlCommand(words) for host in change.roster.hosts for words in node_edit(host).commands()]
    details = [" ".join(command.words) for command in commands]
    record, parts = new_record(change), change.in_sequence
    address = change.spec.cluster.control_planes[0].address
    changed, pruning = addons_changed(change), list(_prune(change, address))
    for repair in repairs(change):
        commands.append(KubectlCommand([*APPLY[:3], f"--field-manager={repair.manager}", APPLY[4]], dump(repair.body)))
        details.append(f"put back {repair.ref}, which was {repair.cause}")
    for number, part in enumerate(parts):
        if not isinstance(part, list):
            yield from [release_step(change, part)] if part in change.pending_charts else []
            continue
        if changed:
            commands += [KubectlCommand(APPLY, _joined(group)) for group in addon_groups(change, part) if group]
            details += [f"apply {addon.ref}" for addon in part]
            if any(parts[number + 1 :]):
                commands += _waits(part)
        if record and not pruning and number == len(parts) - 1:
            commands.append(KubectlCommand(APPLY, json.dumps(record)))
        if commands:
            id, title = "objects", "Apply add-ons, labels and taints"
            if number:
                id, title = f"objects.{number // 2}", "Apply add-ons" if part else "Record the add-ons"
            yield single_step(id, title, address, ObjectsPlay(Kubectl(commands)), details)
        commands, details = [], []
    if pruning:
        yield from pruning
        recording = ObjectsPlay(Kubectl([KubectlCommand(APPLY, json.dumps(record))]))
        yield single_step("objects.record", "Record the add-ons", address, recording)


def repairs(change: Change) -> list[Repair]:
    return sorted(change.drift.repairs, key=lambda repair: repair.ref.kind not in FIRST)


def _prune(change: Change, address: str) -> Iterator[Step]:
    """Last in, first out, and namespaces and CRDs after what is in them."""
    if not change.drift.prune:
        return
    yield from (uninstall_step(change, name) for name in reversed(change.drift.left_releases))
    if refs := sorted(change.drift.left_objects, key=lambda ref: ref.kind not in FIRST)[::-1]:
        words = ["delete", "--ignore-not-found", "--timeout=590s", "--filename=-"]
        commands = [KubectlCommand(words, json.dumps(_stub(ref))) for ref in refs]
        title, details = "Delete the add-ons that have left the file", [f"delete {ref}" for ref in refs]
        yield single_step("prune", title, address, ObjectsPlay(Kubectl(commands)), details)


def _stub(ref: ObjectRef) -> dict[str, Any]:
    metadata = {"name": ref.name, "namespace": ref.namespace or "default"}
    return {"apiVersion": ref.api_version, "kind": ref.kind, "metadata": metadata}


def _waits(addons: list[Addon]) -> Iterator[KubectlCommand]:
    """A chart that follows may need these to be running."""
    for addon in addons:
        ref = addon.ref
        # kubectl cannot follow a rollout that waits for pods to be deleted.
        if ref.api_version == "apps/v1" and ref.kind in ROLLED_OUT and "OnDelete" not in addon.text:
            where = f"--namespace={ref.namespace or 'default'}"
            yield KubectlCommand(["rollout", "status", f"{ref.kind.lower()}/{ref.name}", where, "--timeout=590s"])


def stored_record(change: Change) -> Mapping[str, str]:
    return change.facts.cluster.config_maps.get(RECORD, {}) if change.facts.cluster else {}


def addons_changed(change: Change) -> bool:
    return bool(change.spec.addons) and stored_record(change).get("addons") != _digest(change)


def _digest(change: Change) -> str:
    addons = change.spec.addons
    digest = hashlib.sha256(json.dumps([addon.data for addon in addons], sort_keys=True).encode()).hexdigest()
    return _stretched(digest, change.spec.cluster.name) if any(addon.secrets for addon in addons) else digest


@cache
def _stretched(digest: str, salt: str) -> str:
    """Whoever can read the ConfigMap and the repository could try passwords against a quick hash."""
    return hashlib.pbkdf2_hmac("sha256", digest.encode(), salt.encode(), 600_000).hex()


def new_record(change: Change) -> dict[str, Any] | None:
    """None where the stored one will do. What has left the file stays in it until it is pruned."""
    drift, releases = change.drift, [str(chart) for chart in change.spec.charts]
    unrecorded = set(releases) - set(json.loads(stored_record(change).get("releases", "[]")))
    if not (addons_changed(change) or unrecorded or (drift.prune and (drift.left_objects or drift.left_releases))):
        return None
    refs = addon_refs(change)
    if not drift.prune:
        refs, releases = [*drift.left_objects, *refs], [*drift.left_releases, *releases]
    data = {"format": "1", "addons": _digest(change), "objects": json.dumps([astuple(ref) for ref in refs])}
    metadata = {"name": RECORD, "namespace": "kube-system"}
    data["releases"] = json.dumps(releases)
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data}


def addon_refs(change: Change) -> list[ObjectRef]:
    return [ref_of(item) for addon in change.spec.addons for item in objects_in(addon.data)]


def ref_of(item: Item) -> ObjectRef:
    return ObjectRef(item["apiVersion"], item["kind"], item["metadata"].get("namespace"), item["metadata"]["name"])


def objects_in(document: Any) -> Iterator[Item]:
    """kubectl applies a List's items one by one."""
    match document:
        case {"kind": str(kind), "items": list(items)} if kind.endswith("List"):
            implied = {"apiVersion": document.get("apiVersion"), "kind": kind.removesuffix("List")}
            for item in items:
                yield from objects_in(implied | item if isinstance(item, dict) else item)
        case {"apiVersion": str(), "kind": str(), "metadata": {"name": str()} as metadata}:
            if isinstance(metadata.get("namespace") or "", str):
                yield document


def addon_groups(change: Change, addons: list[Addon]) -> list[list[Addon]]:
    """Namespaces and CRDs, then the rest."""
    addons = [_without_replicas(addon) if addon.ref in change.drift.autoscaled else addon for addon in addons]
    return [[addon for addon in addons if (addon.ref.kind in FIRST) == early] for early in (True, False)]


def _without_replicas(addon: Addon) -> Addon:
    data = {
        **addon.data,
        "spec": {key: value for key, value in addon.data.get("spec", {}).items() if key != "replicas"},
    }
    return replace(addon, data=data, text=addon.text if addon.secrets else dump(data))


def _joined(addons: list[Addon]) -> str:
    """The leading separator keeps kubectl from reading the whole stream as JSON when the first document is."""
    return "".join("---\n" + _as_yaml(addon).removesuffix("\n") + "\n" for addon in addons)


def _as_yaml(addon: Addon) -> str:
    """kubectl's YAML reader refuses two of JSON's escapes: that of a slash, and surrogate pairs."""
    if addon.secrets:
        return dump(addon.data)
    has_escapes = addon.text.lstrip().startswith("{") and re.search(r"\\(/|u[dD][89abAB])", addon.text)
    return json.dumps(addon.data, ensure_ascii=False) if has_escapes else addon.text
