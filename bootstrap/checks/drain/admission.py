"""Which requests a webhook that fails closed stands in the way of."""

import json
import shlex
from collections.abc import Collection, Mapping
from typing import NamedTuple

from bootstrap.core.findings import Finding, blocker, warning
from bootstrap.probe.pods import Pod
from bootstrap.probe.policies import Rule, Webhook
from bootstrap.probe.selectors import Labels, selects


class Request(NamedTuple):
    operation: str
    group: str
    resource: str
    namespace: str | None
    labels: Labels


CORDON = Request("UPDATE", "", "nodes", None, {})


def creation(pod: Pod) -> Request:
    return Request("CREATE", "", "pods", pod.namespace, pod.labels)


def eviction(pod: Pod) -> Request:
    return Request("CREATE", "", "pods/eviction", pod.namespace, {})


def intercepts(hook: Webhook, request: Request, namespaces: Mapping[str, Labels]) -> bool:
    """`matchConditions` are taken to hold."""
    return (
        any(_covers(rule, request) for rule in hook.rules)
        and (request.namespace is None or selects(hook.namespaces, namespaces.get(request.namespace, {})))
        and selects(hook.objects, request.labels)
    )


def _covers(rule: Rule, request: Request) -> bool:
    resource, _, part = request.resource.partition("/")
    named = (each.partition("/") for each in rule.resources)
    return (
        rule.scope in ("*", "Namespaced" if request.namespace else "Cluster")
        and not {"*", request.operation}.isdisjoint(rule.operations)
        and not {"*", request.group}.isdisjoint(rule.groups)
        and any(first in ("*", resource) and second in ("*", part) for first, _, second in named)
    )


def fail_open(hook: Webhook) -> str:
    patch = json.dumps({"webhooks": [{"name": hook.name, "failurePolicy": "Ignore"}]})
    return shlex.join(["kubectl", "patch", hook.ref.kind.lower(), hook.ref.name or "", "--patch", patch])


def backend_evicted(hook: Webhook, nodes: Collection[str], refused: str) -> Finding:
    """A drain would evict every backend of a webhook that fails closed, and the drain or its end needs that webhook."""
    message = (
        f"the drain of {', '.join(nodes)} evicts every backend of the webhook {hook.name}, which would then refuse "
        f"{refused}. Run two backends on different nodes, under a disruption budget, or let it fail open"
    )
    return blocker("webhook-backend-evicted", message, fail_open(hook), object=hook.ref)


def interrupted(hook: Webhook, nodes: Collection[str]) -> Finding:
    """A drain would evict every backend of a webhook that fails closed, so some writes fail until one is back."""
    return warning(
        "webhook-interrupted",
        f"the drain of {', '.join(nodes)} evicts every backend of the webhook {hook.name}; "
        "until one is back, the requests that it judges are refused",
        "run two backends on different nodes, under a disruption budget",
        object=hook.ref,
    )
