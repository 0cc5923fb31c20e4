"""What the CLI and the TUI call: look at a cluster, plan a goal, execute the plan."""

import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

from bootstrap.artifacts.source import Source, open_source
from bootstrap.checks.health import component_faults
from bootstrap.config.spec import Spec
from bootstrap.core.api import KubeApi
from bootstrap.core.findings import Blocked, Finding, blocker, waive
from bootstrap.plan.goals import Apply, Goal, Upgrade
from bootstrap.plan.steps import Plan
from bootstrap.probe.api import SshApi
from bootstrap.probe.facts import Facts
from bootstrap.probe.roster import Roster, make_roster
from bootstrap.probe.ssh.access import Access
from bootstrap.probe.ssh.pool import Connections
from bootstrap.probe.survey import survey
from bootstrap.run.events import Outcome
from bootstrap.run.execute import Brakes, Listener, Run
from bootstrap.run.lock import Lock
from bootstrap.run.pin import update_file
from bootstrap.run.planning import Planning
from bootstrap.run.rehearsal import rehearse
from bootstrap.run.targets import why_no_cluster

KUBEADM_PATIENCE_SECONDS = 1800
RESTART_PATIENCE_SECONDS = 120


@dataclass(frozen=True)
class Options:
    bundle: Path | None = None
    offline: bool = False


class Controller:
    """Keeps the connections open between calls. Use it from one thread at a time."""

    def __init__(self, spec: Spec, access: Access, options: Options, progress: Callable[[str], None]) -> None:
        self.spec, self._options, self._progress = spec, options, progress
        self._exits = ExitStack()
        self.connections = self._exits.enter_context(Connections(access))
        self._lock: Lock | None = None
        self._planned: tuple[Plan, Facts, Sequence[str]] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.unlock()
        self._exits.close()

    @cached_property
    def source(self) -> Source:
        return open_source(
            self.spec, bundle=self._options.bundle, offline=self._options.offline, progress=self._progress
        )

    def look(self) -> Facts:
        return survey(self.spec, self.connections)

    def api(self) -> KubeApi:
        facts = self.look()
        if not (urls := make_roster(self.spec, facts).api_urls):
            raise Blocked(*why_no_cluster(self.spec, facts))
        return SshApi(self.connections, urls)

    def lock(self) -> None:
        """Raises Blocked if another run holds it."""
        self.connections.open(self.spec.nodes)
        self._lock = self._lock or Lock(self.connections)
        try:
            self._lock.take(node.address for node in self.spec.nodes if node.address in self.connections)
        except Blocked:
            self.unlock()
            raise

    def unlock(self) -> None:
        if self._lock:
            self._lock.release()
        self._lock = None

    def plan(self, goal: Goal, ignore: Sequence[str] = ()) -> Plan:
        """Changes nothing. What blocks is among the plan's findings; it is not raised."""
        facts = self._settled_facts(goal)
        scratch = Path(self._exits.enter_context(tempfile.TemporaryDirectory(prefix="kubewright-")))
        planning = Planning(self.spec, facts, self.connections, lambda: self.source, scratch)
        plan = planning.plan(goal, [*self.spec.cluster.ignore, *ignore])
        self._planned = (plan, facts, ignore)
        return plan

    def rehearse(self, plan: Plan, say: Callable[[str], None]) -> Plan:
        """Try the upgrade that `plan` last gave in a sandbox, under the lock. Gives it back with what was found."""
        assert self._planned and self._planned[0] is plan
        (_, facts, ignore), was_locked = self._planned, self._lock is not None
        try:
            self.lock()
            assert self._lock
            found = rehearse(self.spec, facts, plan, self.source, self.connections, self._lock, say)
            standing = (each for each in plan.findings if each.id != "not-rehearsed")
            plan = replace(plan, findings=(*standing, *waive(found, [*self.spec.cluster.ignore, *ignore])))
        except Blocked as blocked:
            plan = replace(plan, findings=(*plan.findings, *blocked.findings))
        finally:
            if not was_locked:
                self.unlock()
        self._planned = (plan, facts, ignore)
        return plan

    def execute(self, plan: Plan, listener: Listener, brakes: Brakes) -> Outcome:
        """Run the plan that `plan` last gave. If that was made without the lock, it must still hold once locked."""
        assert self._planned and self._planned[0] is plan
        ignore = self._planned[2]
        try:
            if not self._lock:
                self.lock()
                plan = _unchanged(plan, self.plan(plan.goal, ignore))
            if plan.blocked:
                raise Blocked(*plan.findings)
            roster = make_roster(self.spec, self._planned[1])
            outcome = self._run(plan, roster, ignore, listener, brakes) if plan.steps else Outcome("done")
        except Blocked as blocked:
            return Outcome("blocked", findings=blocked.findings)
        finally:
            self.unlock()
        if outcome.result == "done" or plan.pins_after in outcome.finished:
            return replace(outcome, findings=(*outcome.findings, *update_file(self.spec, plan)))
        return outcome

    def _run(self, plan: Plan, roster: Roster, ignore: Sequence[str], listener: Listener, brakes: Brakes) -> Outcome:
        def check_again() -> Sequence[Finding]:
            only = plan.goal.only_workers if isinstance(plan.goal, Upgrade) else None
            return self.plan(Upgrade(str(plan.path[-1]), only_workers=only), ignore).findings

        assert self._lock
        source = self.source if plan.needs else None
        return Run(
            self.spec, plan, roster, self.connections, source, self._lock, check_again, listener, brakes
        ).execute()

    def _settled_facts(self, goal: Goal) -> Facts:
        """With the lock held, what an earlier run left under way is waited for: its kubeadm, and a restart."""
        facts = self.look()
        if not self._lock:
            return facts
        if busy := [host.address for host in facts.hosts.values() if host.kubeadm_is_running]:
            self._progress(f"waiting for kubeadm, which an earlier run started on {', '.join(busy)}")
        facts = self._look_while(_kubeadm_runs, facts, KUBEADM_PATIENCE_SECONDS)
        if isinstance(goal, Apply | Upgrade) and _api_restarts(facts):
            self._progress("waiting for the API server, which an earlier run may have restarted")
            facts = self._look_while(_api_restarts, facts, RESTART_PATIENCE_SECONDS)
        if isinstance(goal, Upgrade) and self._recovers(facts):
            self._progress("waiting for the nodes that were last worked on to be ready")
            facts = self._look_while(self._recovers, facts, RESTART_PATIENCE_SECONDS)
        return replace(facts, hosts={address: replace(host, lock=None) for address, host in facts.hosts.items()})

    def _recovers(self, facts: Facts) -> bool:
        unproven = (host for host in make_roster(self.spec, facts).members if set(host.facts.state.begun) == {"proof"})
        return bool(facts.cluster) and any(component_faults(host, facts) for host in unproven)

    def _look_while(self, unsettled: Callable[[Facts], bool], facts: Facts, seconds: float) -> Facts:
        deadline = time.monotonic() + seconds
        while unsettled(facts) and time.monotonic() < deadline:
            time.sleep(3)
            facts = self.look()
        return facts


def _kubeadm_runs(facts: Facts) -> bool:
    return any(host.kubeadm_is_running for host in facts.hosts.values())


def _api_restarts(facts: Facts) -> bool:
    return facts.cluster_error is not None and any(host.state.begun for host in facts.hosts.values())


def _unchanged(shown: Plan, fresh: Plan) -> Plan:
    if not fresh.blocked and [step.to_json() for step in shown.steps] != [step.to_json() for step in fresh.steps]:
        raise Blocked(
            blocker("plan-outdated", "the hosts have changed since this plan was made", "make the plan again")
        )
    return fresh
