"""Disruption budgets, judged as the eviction API judges them."""

import json
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from bootstrap.core.findings import Finding, ObjectRef, blocker
from bootstrap.core.text import counted
from bootstrap.probe.pods import Pod
from bootstrap.probe.policies import Budget
from bootstrap.probe.selectors import Index
from bootstrap.probe.workloads import Workloads


@dataclass(eq=False)
class Account:
    """One budget, as the drains go on. A refused eviction is noted and then made, so that one pass finds all."""

    budget: Budget
    pods: list[Pod] = field(default_factory=list)
    healthy: int = 0
    refused: str | None = None
    """The first eviction of a ready pod that it refuses."""
    fewest: int = 0
    """How few ready pods it would have to put up with."""
    refused_unready: str | None = None

    @property
    def desired(self) -> int:
        expected, budget = self.budget.expected or len(self.pods), self.budget
        if budget.max_unavailable is not None:
            return max(0, expected - _scaled(budget.max_unavailable, expected))
        return _scaled(budget.min_available or 0, expected)

    def ask(self, pod: Pod, node: str, *, ready: bool, setbacks: Mapping[Pod, str]) -> None:
        """`setbacks` says why a replacement is not ready."""
        if self.healthy > self.desired and not self.budget.error:
            return
        if ready:
            self.fewest = min(self.fewest, self.healthy - 1) if self.refused else self.healthy - 1
            self.refused = self.refused or self._refusal(pod, node, setbacks)
        elif not (self.budget.lets_unhealthy_go or self.healthy >= self.desired > 0):
            self.refused_unready = self.refused_unready or self._refusal(pod, node, setbacks)

    def _refusal(self, pod: Pod, node: str, setbacks: Mapping[Pod, str]) -> str:
        cause = f"it wants {counted(self.desired, 'ready pod')} and would have {self.healthy} at that point"
        if self.budget.error:
            cause = f"the cluster cannot work it out: {self.budget.error}"
        elif setback := next((setbacks[each] for each in self.pods if each in setbacks), None):
            cause += f", as {setback}"
        return f"the drain of {node} would never end, as this budget does not let {pod.workload} lose a pod: {cause}"


def open_accounts(workloads: Workloads) -> dict[Pod, list[Account]]:
    index = Index[Account]()
    for budget in workloads.budgets:
        index.add(budget.ref.namespace or "", budget.selector, Account(budget))
    accounts = {pod: index.selecting(pod.namespace, pod.labels) for pod in workloads.pods}
    for pod, covering in accounts.items():
        for account in covering if not (pod.finished or pod.gone_by) else ():
            account.pods.append(pod)
            account.healthy += pod.ready
    return accounts


def too_strict(account: Account) -> Iterator[Finding]:
    """A disruption budget would refuse to let a ready pod go, and the drain would run into its timeout."""
    if account.refused:
        fix = _patch(account.budget.ref, {"maxUnavailable": None, "minAvailable": account.fewest})
        message = f"{account.refused}. Give it more ready replicas, or relax the budget"
        yield blocker("drain-budget", message, fix, object=account.budget.ref)


def holds_unready_pods(account: Account, *, has_policy: bool) -> Iterator[Finding]:
    """A disruption budget that is not met keeps even a pod that is not ready from being evicted."""
    if account.refused_unready:
        fix = _patch(account.budget.ref, {"unhealthyPodEvictionPolicy": "AlwaysAllow"})
        yield blocker(
            "drain-budget-unhealthy",
            f"{account.refused_unready}. That pod is not ready itself",
            fix if has_policy else "mend the pods that are not ready, or scale their workload to 0",
            object=account.budget.ref,
        )


def overlap(pod: Pod, accounts: Sequence[Account]) -> Finding:
    """The API server refuses to evict a pod that two disruption budgets select, whatever they allow."""
    names = sorted(account.budget.ref.name or "" for account in accounts)
    return blocker(
        "drain-budget-overlap",
        f"its pods are under the budgets {' and '.join(names)}, and cannot be evicted until only one selects them",
        shlex.join(["kubectl", "delete", "poddisruptionbudget", *names[1:], f"--namespace={pod.namespace}"]),
        object=pod.workload,
    )


def _scaled(value: int | str, total: int) -> int:
    """Percentages round up, for both fields."""
    return value if isinstance(value, int) else -(-int(value.rstrip("%")) * total // 100)


def _patch(ref: ObjectRef, spec: Mapping[str, object]) -> str:
    words = ["kubectl", "patch", "poddisruptionbudget", ref.name or "", f"--namespace={ref.namespace}", "--type=merge"]
    return shlex.join([*words, "--patch", json.dumps({"spec": spec})])
