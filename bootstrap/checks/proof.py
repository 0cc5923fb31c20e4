"""What in kube-system would fail the final proof, and a dry-run of one of its pods does not show."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from ipaddress import ip_network

from bootstrap.core.findings import Finding, ObjectRef, finding
from bootstrap.model.change import Change
from bootstrap.probe.api_requests import Answers, Request
from bootstrap.probe.cluster import Item
from playbooks.module_utils.kw_selectors import Labels, label_selector, selects

SYSTEM = "kube-system"
PROOF, DNS = {"app": "kubewright-proof"}, {"k8s-app": "kube-dns"}
TO_COREDNS = "its queries to CoreDNS"
NAMESPACES = Request("list", ObjectRef("v1", "Namespace"), query="fieldSelector=metadata.name%3Dkube-system")
QUOTAS = Request("list", ObjectRef("v1", "ResourceQuota", SYSTEM))
OLD_PODS = Request("list", ObjectRef("v1", "Pod", SYSTEM), query="labelSelector=app%3Dkubewright-proof&limit=1")
OLD_SERVICES = replace(OLD_PODS, ref=ObjectRef("v1", "Service", SYSTEM))
POLICIES = Request("list", ObjectRef("networking.k8s.io/v1", "NetworkPolicy", SYSTEM))
OTHER_POLICIES = tuple(
    Request("list", ObjectRef(api_version, kind, SYSTEM), query="limit=1")
    for api_version, kind in (
        ("cilium.io/v2", "CiliumNetworkPolicy"),
        ("cilium.io/v2", "CiliumClusterwideNetworkPolicy"),
        ("crd.projectcalico.org/v1", "NetworkPolicy"),
        ("crd.projectcalico.org/v1", "GlobalNetworkPolicy"),
        ("policy.networking.k8s.io/v1alpha1", "AdminNetworkPolicy"),
    )
)
READS = (NAMESPACES, QUOTAS, OLD_PODS, OLD_SERVICES, POLICIES, *OTHER_POLICIES)
ALLOW = """\
# Add to {file}:
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{name: kubewright-proof, namespace: kube-system}}
spec:
  podSelector: {{matchLabels: {{app: kubewright-proof}}}}
  policyTypes: [Ingress, Egress]
  ingress: [{{ports: [{{port: {port}}}]}}]
  egress: [{{ports: [{{port: {port}}}, {{port: 53, protocol: UDP}}]}}]"""
ALLOW_DNS = """
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: kubewright-proof-dns, namespace: kube-system}
spec:
  podSelector: {matchLabels: {k8s-app: kube-dns}}
  ingress: [{from: [{podSelector: {matchLabels: {app: kubewright-proof}}}], ports: [{port: 53, protocol: UDP}]}]"""


def _items(answers: Answers, request: Request) -> Sequence[Item]:
    return answers[request].items if request in answers else ()


def _in_file(addons: Sequence[Item], request: Request) -> list[Item]:
    """The add-ons that the request will list once they are applied."""
    wanted = (request.ref.api_version, request.ref.kind, request.ref.namespace)
    return [item for item in addons if (item["apiVersion"], item["kind"], item["metadata"].get("namespace")) == wanted]


def replaces_leftovers(request: Request, answers: Answers) -> bool:
    """The proof first deletes what an earlier one has left."""
    own = request.verb == "create" and (request.ref.name or "").startswith(PROOF["app"])
    return own and bool(_items(answers, OLD_PODS if request.ref.kind == "Pod" else OLD_SERVICES))


def quotas_have_room(change: Change, answers: Answers, addons: Sequence[Item], pods: int) -> Iterator[Finding]:
    """`pods` is one for each node. With no room for even one, the dry-run of that pod says so."""
    replaced = {quota["metadata"]["name"] for quota in _in_file(addons, QUOTAS)}
    for quota in () if _items(answers, OLD_PODS) else _items(answers, QUOTAS):
        name, spec, status = quota["metadata"]["name"], quota.get("spec", {}), quota.get("status", {})
        for resource in () if spec.get("scopes") or spec.get("scopeSelector") else ("pods", "count/pods"):
            hard, used = (status.get(part, {}).get(resource, "") for part in ("hard", "used"))
            if hard.isdigit() and used.isdigit() and 0 < int(hard) - int(used) < pods:
                yield finding(
                    "proof-quota",
                    f"the final proof starts {pods} pods in {SYSTEM}, and {used} of this quota's {hard} are in use",
                    f"raise its `{resource}` to {int(used) + pods + len(change.roster.joining)} or more",
                    harmless=name in replaced,
                    object=ObjectRef("v1", "ResourceQuota", SYSTEM, name),
                )


def network_policies_let_it_through(
    change: Change, answers: Answers, addons: Sequence[Item], pods: int, port: int
) -> Iterator[Finding]:
    """`addons` are the objects in the file, which are applied before the proof."""
    plugins = change.network.plugins
    if change.network.routed or plugins == {"flannel"}:
        return
    in_file = _in_file(addons, POLICIES)
    policies = {item["metadata"]["name"]: item.get("spec") or {} for item in (*_items(answers, POLICIES), *in_file)}
    try:
        denied = _denied(change, _Rules(change, policies, _namespace_labels(answers, addons)), pods, port)
    except (TypeError, AttributeError, LookupError, ValueError):
        # Nothing has validated the file's own. The API server refuses a malformed one.
        return
    if denied:
        doubt = _doubt(change, answers, addons)
        yield finding(
            "proof-network-policy",
            f"the run ends by sending traffic between pods in {SYSTEM}, and no NetworkPolicy there allows "
            f"{', or '.join(denied)}{doubt and f'. The run may still pass, as {doubt}'}",
            ALLOW.format(file=change.spec.path.name, port=port) + (ALLOW_DNS if TO_COREDNS in denied else ""),
            harmless=doubt,
            object=ObjectRef(POLICIES.ref.api_version, "NetworkPolicy", SYSTEM, next(iter(denied.values()))),
        )


def _namespace_labels(answers: Answers, addons: Sequence[Item]) -> Labels:
    labels = {"kubernetes.io/metadata.name": SYSTEM}
    for item in (*_items(answers, NAMESPACES), *(item for item in addons if item["kind"] == "Namespace")):
        labels |= (item["metadata"].get("labels") or {}) if item["metadata"]["name"] == SYSTEM else {}
    return labels


def _denied(change: Change, rules: "_Rules", pods: int, port: int) -> dict[str, str]:
    """Each flow that no policy allows, with a policy that isolates its pod. A lone pod talks only to itself."""
    flows = {
        "traffic to its pods from other nodes": pods > 1 and rules.denied_by(PROOF, "Ingress", None, "TCP", port),
        "traffic to its pods from each other": pods > 1 and rules.denied_by(PROOF, "Ingress", PROOF, "TCP", port),
        "traffic from its pods to each other": pods > 1 and rules.denied_by(PROOF, "Egress", PROOF, "TCP", port),
        "DNS queries from its pods": change.has_coredns and rules.denied_by(PROOF, "Egress", DNS, "UDP", 53),
        TO_COREDNS: change.has_coredns and rules.denied_by(DNS, "Ingress", PROOF, "UDP", 53),
    }
    return {flow: name for flow, name in flows.items() if name}


def _doubt(change: Change, answers: Answers, addons: Sequence[Item]) -> str:
    cilium = change.facts.cluster.config_maps.get("cilium-config", {}) if change.facts.cluster else {}
    idle = cilium.get("enable-policy") == "never" or cilium.get("policy-audit-mode") == "true"
    if idle or not change.network.plugins & {"calico", "cilium"}:
        return "the pod network may not enforce policies"
    own = (item for item in addons if item["kind"].endswith("NetworkPolicy"))
    if any(_items(answers, request) for request in OTHER_POLICIES) or any(
        item["apiVersion"] != POLICIES.ref.api_version for item in own
    ):
        return "the pod network has policies of its own kind, which may allow it"
    return ""


class _Rules:
    """kube-system's NetworkPolicies."""

    def __init__(self, change: Change, policies: Mapping[str, Item], namespace: Labels) -> None:
        self._policies, self._namespace = policies, namespace
        self._nodes = [ip_network(host.ip) for host in change.roster.hosts if host.ip]
        self._pods = change.network.pod_ranges

    def denied_by(self, pod: Labels, direction: str, peer: Labels | None, protocol: str, port: int) -> str | None:
        """A policy that isolates the pod, if none allows this. A peer of None is a host."""
        isolating = {
            name: spec
            for name, spec in self._policies.items()
            if selects(label_selector(spec.get("podSelector") or {}), pod)
            and direction in (spec.get("policyTypes") or ["Ingress", *["Egress"] * bool(spec.get("egress"))])
        }
        for rule in (rule or {} for spec in isolating.values() for rule in spec.get(direction.lower()) or ()):
            peers, ports = rule.get("from" if direction == "Ingress" else "to"), rule.get("ports")
            if (not peers or any(self._admits(entry, peer) for entry in peers)) and (
                not ports or any(_has_port(entry, protocol, port) for entry in ports)
            ):
                return None
        return next(iter(isolating), None)

    def _admits(self, entry: Item, peer: Labels | None) -> bool:
        if block := entry.get("ipBlock"):
            # Through a tunnel, a host sends from an address in the pod range.
            ranges = (*self._pods, *(self._nodes if peer is None else ()))
            return not self._pods or any(map(ip_network(block["cidr"], strict=False).overlaps, ranges))
        in_namespace = selects(label_selector(entry.get("namespaceSelector") or {}), self._namespace)
        # A pod network may count its nodes among all namespaces.
        if peer is None:
            return entry.get("namespaceSelector") == {} and not entry.get("podSelector")
        return in_namespace and selects(label_selector(entry.get("podSelector") or {}), peer)


def _has_port(entry: Item, protocol: str, port: int) -> bool:
    first = entry.get("port")
    if entry.get("protocol", "TCP") != protocol:
        return False
    if isinstance(first, str):
        return (first, port) == ("dns", 53)
    return first is None or bool(first <= port <= entry.get("endPort", first))
