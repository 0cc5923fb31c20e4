"""Gathers what the pure planners need beyond the facts: versions, image tags, and the probes that only some goals use."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

from bootstrap.artifacts.registries import registry_credentials
from bootstrap.artifacts.source import Source
from bootstrap.checks.change import Change, Supplies
from bootstrap.checks.reach import reach_targets
from bootstrap.config.spec import Spec
from bootstrap.core.findings import Blocked, Finding
from bootstrap.knowledge.base import load_knowledge
from bootstrap.plan import goals
from bootstrap.plan.maintenance import plan_maintenance
from bootstrap.plan.planner import plan_change
from bootstrap.plan.steps import Plan
from bootstrap.probe.api import SshApi
from bootstrap.probe.facts import Facts
from bootstrap.probe.roster import Roster, make_roster
from bootstrap.probe.ssh.pool import Connections
from bootstrap.probe.survey import knock
from bootstrap.probe.workloads import Workloads, parse_workloads, read_workloads
from bootstrap.run.backups import open_backup
from bootstrap.run.targets import route
from bootstrap.scan import scan_cluster

Waiver = Callable[[Iterable[Finding]], list[Finding]]


@dataclass(frozen=True)
class Planning:
    spec: Spec
    facts: Facts
    connections: Connections
    source: Callable[[], Source]
    """Not opened by a goal that needs no artifact: recovery must not hang on a bundle."""
    scratch: Path

    def plan(self, goal: goals.Goal, waived: Waiver) -> Plan:
        roster = make_roster(self.spec, self.facts)
        try:
            if isinstance(goal, goals.Apply | goals.Upgrade):
                plan = self._change(goal, roster)
            else:
                plan = self._maintenance(goal, roster)
            lacking = self.source().check(plan.needs) if plan.needs else []
        except Blocked as blocked:
            return Plan(goal, f"No plan for {self.spec.cluster.name}", (*self.facts.failures, *blocked.findings))
        return replace(plan, findings=(*waived([*self.spec.findings, *plan.findings]), *plan.refusals, *lacking))

    def _change(self, goal: goals.Apply | goals.Upgrade, roster: Roster) -> Plan:
        source = self.source()
        version, hops, notes = route(self.spec, roster, source, goal)
        ca_file = self.spec.cluster.mirrors.ca_file
        supplies = Supplies(
            online=source.kind == "online",
            tags={each: source.image_tags(each) for each in (version, *hops)},
            ca_pem=ca_file.read_text() if ca_file else None,
            credentials=registry_credentials(self.spec),
        )
        only = goal.only_workers if isinstance(goal, goals.Upgrade) else None
        names = {host.address: host.name for host in roster.hosts}
        chosen = None if only is None else frozenset(names.get(each, each) for each in only)
        change = Change(self.spec, self.facts, roster, source.knowledge, supplies, version, hops, chosen)
        with ThreadPoolExecutor() as pool:
            reach = pool.submit(knock, self.connections, reach_targets(change))
            scanned = pool.submit(self._scan, change)
            facts = replace(self.facts, workloads=self._workloads(change), reach=reach.result())
        plan = plan_change(replace(change, facts=facts), goal)
        return replace(plan, findings=(*notes, *plan.findings, *scanned.result()))

    def _workloads(self, change: Change) -> Workloads | None:
        if not (self.facts.cluster and change.upgrading):
            return None
        return parse_workloads(read_workloads(SshApi(self.connections, change.roster.api_urls)))

    def _scan(self, change: Change) -> list[Finding]:
        if (
            not self.facts.cluster
            or change.roster.version is None
            or change.target.branch == change.roster.version.branch
        ):
            return []
        api = SshApi(self.connections, change.roster.api_urls)
        return scan_cluster(api, change.target.branch, change.knowledge, self.spec.addons)

    def _maintenance(self, goal: goals.Goal, roster: Roster) -> Plan:
        backup = open_backup(goal.path, self.scratch) if isinstance(goal, goals.Restore) else None
        return plan_maintenance(self.spec, self.facts, roster, load_knowledge(), goal, backup)
