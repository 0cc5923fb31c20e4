"""The nodes of the model: what room each has, and which of them a pod may use at all."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cache

from bootstrap.probe.cluster import Item, NodeFacts
from bootstrap.probe.pods import NodeRules, Pod, Toleration, amounts
from bootstrap.probe.selectors import NODE_NAME, Selector, selects

CORDON_TAINT = {"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule"}


class Node:
    def __init__(self, facts: NodeFacts) -> None:
        self.name, self.ready, self.cordoned = facts.name, facts.ready, facts.cordoned
        self.labels = {**facts.labels, NODE_NAME: facts.name}
        self.taints = repelling(facts)
        self.free = amounts(facts.item.get("status", {}).get("allocatable"))
        self.pods: dict[Pod, None] = {}

    def add(self, pod: Pod) -> None:
        self.pods[pod] = None
        self.free.subtract(pod.requests)

    def remove(self, pod: Pod) -> None:
        del self.pods[pod]
        self.free.update(pod.requests)

    def is_cordoned_for(self, pod: Pod) -> bool:
        return self.cordoned and not tolerated(pod.tolerations, [CORDON_TAINT])

    def refusal(self, pod: Pod) -> str | None:
        """Why it cannot take the pod just now."""
        if self.is_cordoned_for(pod):
            return "cordoned"
        if not self.ready:
            return "not Ready"
        for name, amount in pod.requests.items():
            if amount > self.free[name]:
                return f"short of {name}"
        for port in pod.host_ports:
            taken = (each for other in self.pods for each in other.host_ports if each[:2] == port[:2])
            if any(each.address == port.address or "" in (each.address, port.address) for each in taken):
                return f"using host port {port.number}"
        return None


class Nodes:
    def __init__(self, facts: Mapping[str, NodeFacts]) -> None:
        self.by_name = {name: Node(each) for name, each in facts.items()}
        self._labelled: dict[tuple[str, str], list[Node]] = defaultdict(list)
        for node in self.by_name.values():
            for label in node.labels.items():
                self._labelled[label].append(node)
        self.suiting = cache(self._suiting)

    def _suiting(self, rules: NodeRules, tolerations: tuple[Toleration, ...] | None) -> list[Node]:
        """With no `tolerations`, taints do not count."""
        fewest = min(map(self._candidates, rules), key=len, default=list(self.by_name.values()))
        return [
            node
            for node in fewest
            if all(any(selects(selector, node.labels) for selector in group) for group in rules)
            if tolerations is None or tolerated(tolerations, node.taints)
        ]

    def _candidates(self, group: Iterable[Selector]) -> list[Node]:
        """Every local volume has a rule of its own, so trying each rule on each node would be quadratic."""
        found: list[Node] = []
        for selector in group:
            naming = [each for each in selector if each.operator == "In"]
            if not naming:
                return list(self.by_name.values())
            labelled = ([node for value in each.values for node in self._labelled[each.key, value]] for each in naming)
            rarest = min(labelled, key=len)
            found += rarest
        return list(dict.fromkeys(found))


def repelling(node: NodeFacts) -> list[Item]:
    """The taints that keep pods off, other than the one that comes and goes with a cordon."""
    return [each for each in node.taints if each["effect"] != "PreferNoSchedule" and each["key"] != CORDON_TAINT["key"]]


def tolerated(tolerations: tuple[Toleration, ...], taints: Iterable[Item]) -> bool:
    return all(any(toleration.covers(taint) for toleration in tolerations) for taint in taints)
