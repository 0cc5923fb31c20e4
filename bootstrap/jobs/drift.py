"""Holds the add-ons and releases that were applied against the live objects."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from bootstrap.checks.chart_owners import gitops_owner
from bootstrap.config.spec import Chart, Line
from bootstrap.core.api import ApiError, KubeApi, get_json, list_all
from bootstrap.core.findings import Finding, ObjectRef, finding
from bootstrap.jobs.releases import read_release
from bootstrap.model.change import Change
from bootstrap.model.drift import Drift, Repair, is_autoscaled, without_controllers_fields
from bootstrap.model.releases import hooks_of, identity, is_kept
from bootstrap.plan import objects
from bootstrap.probe.api import SshApi
from bootstrap.probe.api_dry_run import send_dry_run
from bootstrap.probe.api_requests import Answer, Request
from bootstrap.probe.ssh.pool import Connections

HOLD_DATA = ("CustomResourceDefinition", "Namespace", "PersistentVolumeClaim", "PersistentVolume")
IN_A_NAMESPACE = {
    "/api/v1": ("persistentvolumeclaims", "secrets", "configmaps", "services", "pods"),
    "/apis/apps/v1": ("statefulsets", "deployments", "daemonsets"),
}
NAMES_SHOWN = 10


def find_drift(change: Change, connections: Connections, prune: bool) -> tuple[Drift, list[Finding]]:
    """Raises Blocked."""
    if not (record := objects.stored_record(change)) and not any(change.releases.values()):
        return Drift(), []
    ready = change.roster.ready_api_servers
    api = SshApi(connections, change.roster.api_urls)
    wanted = [*objects.addon_refs(change), *(item.ref for item in change.spec.objects[len(change.spec.addons) :])]
    named = set(map(identity, wanted))
    recorded = (ObjectRef(*words) for words in json.loads(record.get("objects", "[]")))
    left = [ref for ref in recorded if identity(ref) not in named]
    releases = dict(_left_releases(change, api, record))
    applied = list(_applied(change))
    dropped = dict(_dropped(change))
    refs = (
        *wanted,
        *left,
        *dropped,
        *(each.ref for each in applied),
        *(ref for held in releases.values() for ref in held),
    )
    reads = [Request("get", ref) for ref in dict.fromkeys(refs) if ref.name]
    answers = {request.ref: answer for request, answer in send_dry_run(connections, ready, reads).items()}
    live = {ref: answer.items[0]["metadata"] for ref, answer in answers.items() if answer.items}
    unread = [ref for ref, answer in answers.items() if answer.status not in (200, 404)]

    trials = {
        each.ref: Request(
            "apply", each.ref, body=without_controllers_fields(each.body, live[each.ref]), manager=each.manager
        )
        for each in applied
        if each.ref in live and not each.only_if_deleted
    }
    tried = send_dry_run(connections, ready, list(trials.values())) if trials else {}
    repairs = []
    for each in applied:
        if answers.get(each.ref, Answer(0)).status == 404:
            repairs.append(each)
        elif (trial := trials.get(each.ref)) and tried[trial].status != 200:
            unread.append(each.ref)
        elif trial and not tried[trial].unchanged:
            repairs.append(replace(each, body=trial.body, cause="edited"))

    # The same object may be in the file under another namespace, if its kind has none.
    in_use = {live[ref]["uid"] for ref in wanted if ref in live}
    left = [
        ref for ref in left if ref in unread or (ref in live and _is_ours(live[ref]) and live[ref]["uid"] not in in_use)
    ]
    releases = {
        chart: held for chart, held in releases.items() if not any(gitops_owner(live.get(ref, {})) for ref in held)
    }
    message = "it could not be compared with the file, so an edit of it would go unnoticed"
    findings = [finding("addon-unchecked", message, "see `kubectl diff --server-side`", object=ref) for ref in unread]
    if prune:
        doomed = [*left, *(ref for held in releases.values() for ref in held)]
        findings += _losses(api, [ref for ref in doomed if ref in live or ref in unread], live, in_use)
    else:
        fix = "remove it with `kubewright apply --prune`, or put it back in the file"
        for ref in (*left, *(ObjectRef("helm.sh/v3", "Release", *name.split("/")) for name in releases)):
            findings.append(
                finding("addon-left-file", "it has left the file, and is still in the cluster", fix, object=ref)
            )
    for ref, chart in dropped.items():
        notes = live.get(ref, {}).get("annotations") or {}
        if (ref in live or ref in unread) and notes.get("helm.sh/resource-policy") != "keep":
            message = f"the upgrade of {chart} would delete {_held(api, ref)}"
            keep = "keep it in the release, or annotate it with helm.sh/resource-policy=keep"
            # Charts often drop such resources as a ServiceMonitor, so those only warn.
            harmless = ref.kind not in HOLD_DATA
            fix = keep if harmless else _or_waive(keep, ref)
            findings.append(finding("prune-loses-data", message, fix, object=ref, harmless=harmless))
    autoscaled = frozenset(ref for ref, metadata in live.items() if is_autoscaled(metadata))
    return Drift(tuple(repairs), autoscaled, tuple(left), tuple(releases), prune), findings


def _is_ours(metadata: Mapping[str, Any]) -> bool:
    """Someone else may have made an object of this name since, or taken it over."""
    managers = {entry.get("manager") for entry in metadata.get("managedFields", ()) if not entry.get("subresource")}
    # An add-on may have changed only some fields of what these made.
    if managers & {"helm", "kubeadm", "kube-apiserver"} or gitops_owner(metadata):
        return False
    # An object with nothing but a name has no field to manage.
    return "kubewright" in managers or not managers


def _left_releases(change: Change, api: KubeApi, record: Mapping[str, str]) -> Iterator[tuple[str, list[ObjectRef]]]:
    """Each with the objects that an uninstall deletes."""
    for name in json.loads(record.get("releases", "[]")):
        namespace, release_name = name.split("/")
        chart = Chart(release_name, namespace, "", "", "", None, {}, Line(str(change.spec.path), 1))
        if name not in change.releases and (release := read_release(api, chart)):
            yield name, [item.ref for item in release.objects if not is_kept(item)]


def _dropped(change: Change) -> Iterator[tuple[ObjectRef, Chart]]:
    """What holds data, and Helm deletes with no --prune, as the release's next revision lacks it."""
    for chart in change.pending_charts:
        if chart.rendered and (release := change.releases.get(str(chart))):
            staying = {identity(item.ref) for item in chart.rendered.objects if not hooks_of(item)}
            refs = (item.ref for item in release.objects if _may_hold_data(item.ref))
            yield from ((ref, chart) for ref in refs if identity(ref) not in staying)


def _applied(change: Change) -> Iterator[Repair]:
    """The objects that this run would not write anyway, as they were applied. A Job must not run a second time."""
    for addon in () if objects.addons_changed(change) else change.spec.addons:
        for item in objects.objects_in(addon.data):
            if item["kind"] != "Job":
                yield Repair(objects.ref_of(item), item, "kubewright", addon.at())
    for chart in change.spec.charts:
        if chart in change.pending_charts or not (release := change.releases.get(str(chart))) or not chart.rendered:
            continue
        for crd in chart.rendered.crds:
            yield Repair(crd.ref, crd.data, "helm", chart.line.place, only_if_deleted=True)
        marks = {"meta.helm.sh/release-name": chart.name, "meta.helm.sh/release-namespace": chart.namespace}
        for each in release.objects:
            metadata = each.data["metadata"] | ({"namespace": each.ref.namespace} if each.ref.namespace else {})
            metadata["labels"] = (metadata.get("labels") or {}) | {"app.kubernetes.io/managed-by": "Helm"}
            metadata["annotations"] = (metadata.get("annotations") or {}) | marks
            if each.ref.kind != "Job":
                yield Repair(each.ref, {**each.data, "metadata": metadata}, "helm", chart.line.place)


def _losses(
    api: KubeApi, doomed: list[ObjectRef], live: Mapping[ObjectRef, Mapping[str, Any]], in_use: set[str]
) -> Iterator[Finding]:
    for ref in doomed:
        if ref in live and live[ref]["uid"] in in_use:
            lost = "this object, which the file still has"
        elif _may_hold_data(ref):
            lost = _held(api, ref)
        elif ref not in live:
            lost = "this object, which could not be read, and may be someone else's by now"
        else:
            continue
        fix = _or_waive("put it back in the file", ref)
        yield finding("prune-loses-data", f"--prune would delete {lost}", fix, object=ref)


def _or_waive(fix: str, ref: ObjectRef) -> str:
    return f"{fix}; or, to lose that, add --ignore prune-loses-data:{ref}"


def _may_hold_data(ref: ObjectRef) -> bool:
    group = ref.api_version.partition("/")[0]
    custom = "." in group and (not group.endswith(".k8s.io") or group.endswith("snapshot.storage.k8s.io"))
    return custom or ref.kind in HOLD_DATA


def _held(api: KubeApi, ref: ObjectRef) -> str:
    if ref.kind not in HOLD_DATA:
        return "this custom resource, and whatever its operator deletes with it"
    try:
        return _contents(api, ref)
    except ApiError as error:
        return f"all that it holds, which cannot be listed: {error.message}"


def _contents(api: KubeApi, ref: ObjectRef) -> str:
    if ref.kind == "Namespace":
        held = [
            f"{plural}/{item['metadata']['name']}"
            for root, plurals in IN_A_NAMESPACE.items()
            for plural in plurals
            for item in list_all(api, f"{root}/namespaces/{ref.name}/{plural}")
        ]
        return f"this namespace and every object in it, among them: {_some(held)}"
    if ref.kind == "CustomResourceDefinition":
        spec = get_json(api, f"/apis/apiextensions.k8s.io/v1/customresourcedefinitions/{ref.name}")["spec"]
        version = max(spec["versions"], key=lambda version: version["served"])["name"]
        found = (
            item["metadata"] for item in list_all(api, f"/apis/{spec['group']}/{version}/{spec['names']['plural']}")
        )
        held = [f"{metadata.get('namespace', '')}/{metadata['name']}".lstrip("/") for metadata in found]
        return f"this CRD and every {spec['names']['kind']}: {_some(held)}"
    volume = ref.name
    if ref.kind == "PersistentVolumeClaim":
        claim = get_json(api, f"/api/v1/namespaces/{ref.namespace}/persistentvolumeclaims/{ref.name}")
        if not (volume := claim["spec"].get("volumeName")):
            return "this claim, which has no volume yet"
    spec = get_json(api, f"/api/v1/persistentvolumes/{volume}")["spec"]
    policy = spec.get("persistentVolumeReclaimPolicy")
    return (
        f"this, and so give up the volume {volume} of {spec['capacity']['storage']}, whose reclaim policy is {policy}"
    )


def _some(names: list[str]) -> str:
    more = f" and {len(names) - NAMES_SHOWN} more" * (len(names) > NAMES_SHOWN)
    return ", ".join(names[:NAMES_SHOWN]) + more or "none"
