"""What a plan's steps write to the API, in the order of the run, as requests for a server-side dry-run."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from bootstrap.config.settings import CLUSTER, KUBELET
from bootstrap.knowledge import api_objects
from bootstrap.model.change import Change
from bootstrap.model.effective_settings import ignores
from bootstrap.model.health import node_ref
from bootstrap.model.kubeadm_addons import image_of, patches_for, rewritten_at
from bootstrap.model.settings.difference import difference
from bootstrap.model.upgrade_progress import control_plane_stops
from bootstrap.plan import objects, proof
from bootstrap.plan.charts import release_writes
from bootstrap.plan.labels_and_taints import node_edit
from bootstrap.plan.steps import Step
from bootstrap.probe.api_requests import Request
from bootstrap.probe.cluster import CORDON, ClusterFacts, Item
from playbooks.module_utils import kw_proof_objects

SYSTEM = "kube-system"
_POD_CREATORS = {"Job": "job-controller", "DaemonSet": "daemon-set-controller", "ReplicaSet": "replicaset-controller"}


def api_writes(change: Change, steps: Sequence[Step]) -> Iterator[Request]:
    if not (cluster := change.facts.cluster) or not steps:
        return
    inputs = [(host, variables) for step in steps for host, variables in step.variables.items()]
    yield from _health_jobs(change, cluster, inputs)
    yield from _stored_configuration(change, cluster)
    for name in cluster.addons:
        yield from _kubeadm_addon(change, cluster, name)
    yield from drain_writes(change, cluster, steps)
    if change.roster.joining:
        yield from _join(cluster)
    if any(step.id.partition(".")[0] in ("objects", "chart") for step in steps):
        yield from _labels_and_taints(change)
        yield from addon_writes(change)
    yield from proof_writes(change, steps)


def proof_writes(change: Change, steps: Sequence[Step]) -> Iterator[Request]:
    if nodes := proof.nodes_with_a_pod(steps):
        yield _create(kw_proof_objects.service(proof.PORT), "create the Service of the final proof")
        # Those of the other nodes differ only in the node's name.
        yield _create(
            kw_proof_objects.pod(nodes[0], change.images(change.target).pause), "create the pods of the final proof"
        )


def _create(item: Item, purpose: str) -> Request:
    return Request("create", objects.ref_of(item), purpose, item)


def _rewrite(item: Item) -> Request:
    """kubeadm first tries to create what exists already, and stops if a quota or a policy refuses that."""
    return Request("create-or-update", objects.ref_of(item), "let kubeadm write it", item)


def _in_system(kind: str, name: str, **fields: Any) -> dict[str, Any]:
    return {"apiVersion": "v1", "kind": kind, "metadata": {"name": name, "namespace": SYSTEM}, **fields}


def _pod_of(workload: Item, purpose: str) -> Request:
    """Sent as its controller would, since a policy may exempt controllers, or pods that have one."""
    ref, template = objects.ref_of(workload), workload["spec"]["template"]
    kind = "ReplicaSet" if ref.kind == "Deployment" else ref.kind
    owner = {"apiVersion": ref.api_version, "kind": kind, "name": ref.name, "uid": "dry-run", "controller": True}
    pod = _in_system("Pod", f"{ref.name}-xxxxx", spec=template["spec"])
    pod["metadata"] |= {**template.get("metadata", {}), "generateName": f"{ref.name}-", "ownerReferences": [owner]}
    return replace(_create(pod, purpose), user=f"system:serviceaccount:{SYSTEM}:{_POD_CREATORS[kind]}")


def _health_jobs(
    change: Change, cluster: ClusterFacts, inputs: Sequence[tuple[str, Mapping[str, Any]]]
) -> Iterator[Request]:
    applying = {
        address
        for address, variables in inputs
        if isinstance(kubeadm := variables.get("kubeadm"), dict) and kubeadm["argv"][1:3] == ["upgrade", "apply"]
    }
    checking = any(host.address in applying and not ignores(change, host, "CreateJob") for host in change.roster.hosts)
    skipped = change.spec.skips("preflight", "UpgradeConfiguration", "apply")
    if checking and not skipped and not all(node.cordoned for node in cluster.nodes.values()):
        for image in dict.fromkeys(change.images(stop).pause for stop in control_plane_stops(change)):
            job = api_objects.health_job(image)
            yield _create(job, "create kubeadm's health-check Job")
            yield _pod_of(job, "create the pod of kubeadm's health-check Job")


def _stored_configuration(change: Change, cluster: ClusterFacts) -> Iterator[Request]:
    now = difference(change)
    for kind, name in ((CLUSTER, "kubeadm-config"), (KUBELET, cluster.kubelet_config_map)):
        if name in cluster.config_maps and (control_plane_stops(change) or (now and now.changed[kind])):
            config_map = _in_system("ConfigMap", name, data=cluster.config_maps[name])
            # kubeadm edits the one in place, and replaces the other.
            yield _rewrite(config_map) if kind == KUBELET else _create(config_map, "let kubeadm write it")


def _kubeadm_addon(change: Change, cluster: ClusterFacts, name: str) -> Iterator[Request]:
    if not (versions := rewritten_at(change, name)):
        return
    yield _rewrite(_in_system("ServiceAccount", name))
    if name == "kube-proxy":
        yield _rewrite(_in_system("ConfigMap", name, data=cluster.config_maps.get(name, {})))
    live = cluster.addons[name]
    for image in dict.fromkeys(image_of(change, name, version) for version in versions):
        workload = api_objects.addon(name, image)
        workload["spec"] |= {key: value for key, value in live["spec"].items() if key == "replicas"}
        if patches_for(change, name):
            workload = _as_patched(workload, live, image)
        yield _rewrite(workload)
        yield replace(_pod_of(workload, f"create the new pods of {name}"), replaces_a_pod=True)


def _as_patched(workload: Item, live: Item, image: str) -> dict[str, Any]:
    """What runs now shows the result of the patches."""
    template = live["spec"]["template"]
    first, *others = template["spec"]["containers"]
    pod = template["spec"] | {"containers": [first | {"image": image}, *others]}
    metadata = {key: value for key, value in live["metadata"].items() if key in ("labels", "annotations")}
    spec = live["spec"] | {"template": template | {"spec": pod}}
    return {**workload, "metadata": workload["metadata"] | metadata, "spec": spec}


def _node_patch(node: str, purpose: str, patch: Mapping[str, Any]) -> Request:
    return Request("patch", node_ref(node), purpose, patch)


def drain_writes(change: Change, cluster: ClusterFacts, steps: Sequence[Step]) -> Iterator[Request]:
    nodes = (given["drain"]["node"] for step in steps for given in step.variables.values() if "drain" in given)
    drained = dict.fromkeys(node for node in nodes if node in cluster.nodes)
    cordon = {"metadata": {"annotations": {CORDON: "true"}}, "spec": {"unschedulable": True}}
    yield from (_node_patch(node, "cordon it", cordon) for node in drained if not cluster.nodes[node].cordoned)
    running = [host.facts.api.version for host in change.roster.control_planes if host.facts.api]
    versions = [version for version in running if version]
    if not change.facts.workloads or any(version in api_objects.DRY_RUN_EVICTION_MARKS_THE_POD for version in versions):
        return
    api_version = "policy/v1" if all(version in api_objects.EVICTION_V1 for version in versions) else "policy/v1beta1"
    leaving = (pod for pod in change.facts.workloads.pods if pod.node in drained and not (pod.stays or pod.gone_by))
    for pod in {pod.workload: pod for pod in leaving}.values():
        eviction = {
            "apiVersion": api_version,
            "kind": "Eviction",
            "metadata": {"name": pod.name, "namespace": pod.namespace},
            # A webhook that acts on evictions may look only here.
            "deleteOptions": {"dryRun": ["All"]},
        }
        yield Request("evict", pod.ref, "evict it", eviction)


def _join(cluster: ClusterFacts) -> Iterator[Request]:
    token = _in_system("Secret", "bootstrap-token-dryrun", type="bootstrap.kubernetes.io/token")
    yield _create(token, "store the token that new hosts join with")
    if proxy := cluster.addons.get("kube-proxy"):
        yield _pod_of({"apiVersion": "apps/v1", "kind": "DaemonSet", **proxy}, "create kube-proxy's pod for a new node")


def _labels_and_taints(change: Change) -> Iterator[Request]:
    for host in change.roster.members:
        yield from (_node_patch(host.name, *patch) for patch in node_edit(host).patches())


def addon_writes(change: Change) -> Iterator[Request]:
    record, changed = objects.new_record(change), objects.addons_changed(change)
    for repair in objects.repairs(change):
        yield Request("apply", repair.ref, "put it back", repair.body, manager=repair.manager, **repair.place)
    for part in change.in_sequence:
        if not isinstance(part, list):
            yield from release_writes(change, part) if part in change.pending_charts else ()
        elif changed:
            for addon in (addon for group in objects.addon_groups(change, part) for addon in group):
                for item in objects.objects_in(addon.data):
                    yield Request("apply", objects.ref_of(item), "apply this add-on", item, **addon.at())
    if record:
        yield Request("apply", objects.ref_of(record), "record the add-ons that were applied", record)
