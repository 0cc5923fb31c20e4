"""What the CLI and the TUI call: look at a cluster, plan a goal, execute the plan."""

import logging
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

from bootstrap.artifacts.open_source import open_source
from bootstrap.artifacts.source import Source
from bootstrap.checks.maintain import side_effects
from bootstrap.config.spec import Spec
from bootstrap.core.api import KubeApi
from bootstrap.core.findings import Blocked, Finding, blocks, finding, waive
from bootstrap.jobs import debug_log
from bootstrap.jobs.cluster_facts import gather_facts
from bootstrap.jobs.config_file import update_file
from bootstrap.jobs.planning import Planning
from bootstrap.jobs.rehearsal import Report, rehearse, run_rehearses_first, verified
from bootstrap.jobs.targets import why_no_cluster
from bootstrap.model.health import component_faults, is_starting
from bootstrap.model.roster import Roster, make_roster
from bootstrap.plan.goals import Apply, Goal, Maintain, Upgrade, VerifyBackup
from bootstrap.plan.steps import Plan
from bootstrap.probe.api import SshApi
from bootstrap.probe.facts import Facts
from bootstrap.probe.ssh.access import Access
from bootstrap.probe.ssh.pool import Connections
from bootstrap.run.events import Outcome
from bootstrap.run.execute import Listener, Run, StopRequest
from bootstrap.run.lock import Lock

KUBEADM_TIMEOUT_SECONDS = 1800
RESTART_TIMEOUT_SECONDS = 120
BOOT_SECONDS = 420

log = logging.getLogger(__name__)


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
        self._scratch = self._exits.enter_context(ExitStack())
        """Holds the latest plan's unpacked backup, which has the cluster's keys."""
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
        facts = gather_facts(self.spec, self.connections)
        failures = [(failure.host, failure.message) for failure in facts.failures]
        log.debug(
            "gathered facts from %s; failures: %s; API: %s", [*facts.hosts], failures, facts.cluster_error or "no error"
        )
        return facts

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
        self._scratch.close()
        planning = Planning(self.spec, facts, self.connections, lambda: self.source, self._scratch)
        plan = planning.plan(goal, [*self.spec.cluster.ignore, *ignore])
        log.info("planned %s: %s", goal, [step.id for step in plan.steps])
        for item in plan.findings:
            log.debug("%s %s %s: %s", item.severity, item.id, item.place, item.message)
        self._planned = (plan, facts, ignore)
        return plan

    def rehearse(self, plan: Plan, say: Callable[[str], None], stop_request: StopRequest | None = None) -> Plan:
        """Try the latest plan in a sandbox, under the lock. Returns the plan with the new findings."""
        assert self._planned and self._planned[0] is plan
        (_, facts, ignore), was_locked = self._planned, self._lock is not None
        try:
            self.lock()
            assert self._lock
            debug_log.keep()
            rehearsed = rehearse(plan, self.source, self.connections, self._lock, say, stop_request or StopRequest())
            standing = (item for item in plan.findings if item.id != "not-rehearsed")
            plan = replace(
                plan,
                findings=tuple(dict.fromkeys([*standing, *waive(rehearsed, [*self.spec.cluster.ignore, *ignore])])),
                rehearsed=True,
            )
        except Blocked as blocked:
            plan = replace(plan, findings=(*plan.findings, *blocked.findings))
        finally:
            if not was_locked:
                self.unlock()
        self._planned = (plan, facts, ignore)
        return plan

    def execute(self, plan: Plan, listener: Listener, stop_request: StopRequest) -> Outcome:
        """Run the latest plan. If that was made without the lock, it must still hold once locked."""
        assert self._planned and self._planned[0] is plan
        ignore, rehearses = self._planned[2], run_rehearses_first(plan)
        try:
            if not self._lock:
                self.lock()
                plan = _unchanged(plan, self.plan(plan.goal, ignore))
            known = plan.findings
            if rehearses and not plan.blocked:
                plan = self.rehearse(plan, self._progress, stop_request)
            if plan.blocked:
                raise Blocked(*plan.findings)
            roster = make_roster(self.spec, self._planned[1])
            outcome = self._run(plan, roster, ignore, listener, stop_request) if plan.steps else Outcome("done")
            rehearsed = (item for item in plan.findings if item not in known) if rehearses else ()
            outcome = replace(outcome, findings=(*rehearsed, *outcome.findings))
            if isinstance(plan.goal, Maintain) and not stop_request.at_once.is_set():
                noticed = side_effects(roster, make_roster(self.spec, self.look()))
                outcome = replace(outcome, findings=(*outcome.findings, *noticed))
        except Blocked as blocked:
            return Outcome("blocked", findings=blocked.findings)
        finally:
            self._scratch.close()
            self.unlock()
        if outcome.result == "done" or plan.pins_after in outcome.finished:
            return replace(outcome, findings=(*outcome.findings, *update_file(self.spec, plan)))
        return outcome

    def _run(
        self, plan: Plan, roster: Roster, ignore: Sequence[str], listener: Listener, stop_request: StopRequest
    ) -> Outcome:
        def check_again() -> Sequence[Finding]:
            only = plan.goal.only_workers if isinstance(plan.goal, Upgrade) else None
            findings = self.plan(Upgrade(str(plan.path[-1]), only_workers=only), ignore).findings
            # A node has only just come back, and the run waits at the gate.
            return [item for item in findings if item.id != "gate-closed"]

        assert self._lock
        debug_log.keep()
        source = self.source if plan.needs else None
        reports: list[Report] = []
        run = Run(self.spec, plan, roster, self.connections, source, self._lock, check_again, listener, stop_request)
        run.collect = lambda _, result: reports.extend(result.get("reports", ()))
        outcome = run.execute()
        if isinstance(plan.goal, VerifyBackup) and outcome.result == "done":
            findings = verified(plan.goal.path, plan.steps[0].hosts[0], reports)
            return replace(outcome, result="blocked" if blocks(findings) else "done", findings=tuple(findings))
        return outcome

    def _settled_facts(self, goal: Goal) -> Facts:
        """With the lock held, what an earlier run left under way is waited for: its kubeadm, and a restart."""
        facts = self.look()
        if not self._lock:
            return facts
        if busy := [host.address for host in facts.hosts.values() if host.kubeadm_is_running]:
            self._progress(f"waiting for kubeadm, which an earlier run started on {', '.join(busy)}")
        facts = self._look_while(_kubeadm_runs, facts, KUBEADM_TIMEOUT_SECONDS)
        if isinstance(goal, Apply | Upgrade | Maintain) and (booted := self._starting(facts)):
            self._progress(f"waiting for {', '.join(booted)} to finish starting")
            facts = self._look_while(self._starting, facts, BOOT_SECONDS)
        if isinstance(goal, Apply | Upgrade) and _api_restarts(facts):
            self._progress("waiting for the API server, which an earlier run may have restarted")
            facts = self._look_while(_api_restarts, facts, RESTART_TIMEOUT_SECONDS)
        if isinstance(goal, Upgrade) and self._recovers(facts):
            self._progress("waiting for the nodes that were last worked on to be ready")
            facts = self._look_while(self._recovers, facts, RESTART_TIMEOUT_SECONDS)
        return replace(facts, hosts={address: replace(host, lock=None) for address, host in facts.hosts.items()})

    def _starting(self, facts: Facts) -> list[str]:
        """The hosts that have just booted, and whose runtime or components are not up yet."""
        booted = (host for host in make_roster(self.spec, facts).hosts if host.facts.uptime < BOOT_SECONDS)
        return [host.address for host in booted if is_starting(host, facts)]

    def _recovers(self, facts: Facts) -> bool:
        unproven = (host for host in make_roster(self.spec, facts).members if set(host.facts.state.begun) == {"proof"})
        return bool(facts.cluster) and any(component_faults(host, facts) for host in unproven)

    def _look_while(self, unsettled: Callable[[Facts], object], facts: Facts, seconds: float) -> Facts:
        deadline, pause = time.monotonic() + seconds, 3.0
        while unsettled(facts) and time.monotonic() < deadline:
            time.sleep(pause)
            asked = time.monotonic()
            facts = self.look()
            # A host that is slow to answer is busy, and must not spend its time on the probe.
            pause = max(3.0, time.monotonic() - asked)
        return facts


def _kubeadm_runs(facts: Facts) -> bool:
    return any(host.kubeadm_is_running for host in facts.hosts.values())


def _api_restarts(facts: Facts) -> bool:
    return facts.cluster_error is not None and any(host.state.begun for host in facts.hosts.values())


def _unchanged(shown: Plan, fresh: Plan) -> Plan:
    if not fresh.blocked and [step.to_json() for step in shown.steps] != [step.to_json() for step in fresh.steps]:
        raise Blocked(
            finding("plan-outdated", "the hosts have changed since this plan was made", "make the plan again")
        )
    return fresh
