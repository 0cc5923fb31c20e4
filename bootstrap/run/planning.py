"""Gathers what the pure planners need beyond the facts: versions, image tags, and probes that few goals use."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from bootstrap.artifacts.registries import registry_credentials
from bootstrap.artifacts.source import Source
from bootstrap.checks.change import Change, Supplies
from bootstrap.checks.reach import reach_targets, webhook_targets
from bootstrap.checks.topics.hosts import lock_held
from bootstrap.config.spec import Spec
from bootstrap.core.findings import Blocked, Finding, idle_waivers, info, waive, warning
from bootstrap.core.versions import Version
from bootstrap.knowledge.base import ImageTags, load_knowledge
from bootstrap.plan import goals
from bootstrap.plan.backup import plan_backup
from bootstrap.plan.planner import plan_change
from bootstrap.plan.remove import plan_remove
from bootstrap.plan.renewal import plan_renewal
from bootstrap.plan.reset import plan_reset
from bootstrap.plan.restore import plan_restore
from bootstrap.plan.steps import Plan
from bootstrap.probe.api import SshApi
from bootstrap.probe.facts import Facts
from bootstrap.probe.roster import Roster, make_roster
from bootstrap.probe.ssh.pool import Connections
from bootstrap.probe.survey import knock
from bootstrap.probe.workloads import Workloads, parse_workloads, read_workloads
from bootstrap.run.backups import open_backup, place_is_free
from bootstrap.run.targets import no_cluster, route
from bootstrap.scan import scan_cluster
from bootstrap.scan.crds import is_crd


@dataclass(frozen=True)
class Planning:
    spec: Spec
    facts: Facts
    connections: Connections
    source: Callable[[], Source]
    """Not opened by a goal that needs no artifact: recovery must not hang on a bundle."""
    scratch: Path

    def plan(self, goal: goals.Goal, waivers: Sequence[str]) -> Plan:
        roster = make_roster(self.spec, self.facts)
        try:
            if not roster.control_planes and not isinstance(goal, goals.Reset | goals.Restore):
                self._require_control_planes()
            match goal:
                case goals.Apply() | goals.Upgrade():
                    plan = self._change(goal, roster)
                case goals.Reset():
                    plan = plan_reset(self.spec, self.facts, roster)
                case goals.Restore():
                    plan = self._restore(goal, roster)
                case _:
                    plan = self._maintenance(goal, roster)
            lacking = self.source().check(plan.needs) if plan.needs else []
        except Blocked as blocked:
            return Plan(goal, f"No plan for {self.spec.cluster.name}", (*self.facts.failures, *blocked.findings))
        held = [lock_held(host.address, host.lock) for host in self.facts.hosts.values() if host.lock]
        findings = dict.fromkeys([*self.spec.findings, *plan.findings, *held])
        told = (*waive(findings, waivers), *plan.refusals, *lacking)
        # What a rehearsal finds comes later.
        due = (each for each in waivers if not each.startswith("rehearsal-"))
        return replace(plan, findings=(*told, *_unused(idle_waivers(told, due))))

    def _require_control_planes(self) -> None:
        """One that does not answer may hold the cluster, so nothing can be said but why it does not."""
        if any(entry.address not in self.facts.hosts for entry in self.spec.cluster.control_planes):
            raise Blocked

    def _change(self, goal: goals.Apply | goals.Upgrade, roster: Roster) -> Plan:
        source = self.source()
        version, hops, notes = route(self.spec, roster, source, goal)
        supplies = self._supplies(source.kind == "online", {each: source.image_tags(each) for each in (version, *hops)})
        only = goal.only_workers if isinstance(goal, goals.Upgrade) else None
        names = {host.address: host.name for host in roster.hosts}
        chosen = None if only is None else frozenset(names.get(each, each) for each in only)
        change = Change(self.spec, self.facts, roster, source.knowledge, supplies, version, hops, chosen)
        with ThreadPoolExecutor() as pool:
            reach = pool.submit(knock, self.connections, reach_targets(change))
            scanned = pool.submit(self._scan, change)
            workloads = self._workloads(change) if self.facts.cluster and change.upgrading else None
            facts = replace(self.facts, workloads=workloads, reach=reach.result())
        hooks = knock(self.connections, webhook_targets(replace(change, facts=facts)))
        plan = plan_change(replace(change, facts=replace(facts, reach={**facts.reach, **hooks})), goal)
        return replace(plan, findings=(*notes, *plan.findings, *scanned.result()))

    def _workloads(self, change: Change) -> Workloads:
        return parse_workloads(read_workloads(SshApi(self.connections, change.roster.api_urls)))

    def _scan(self, change: Change) -> list[Finding]:
        if not self.facts.cluster or change.roster.version is None:
            return []
        moves = change.target.branch != change.roster.version.branch
        if not moves and not any(is_crd(addon.ref) for addon in self.spec.addons):
            return []
        api = SshApi(self.connections, change.roster.api_urls)
        found = scan_cluster(api, change.target.branch, change.knowledge, self.spec.addons)
        return [each for each in found if moves or each.id == "crd-stored-version-dropped"]

    def _maintenance(self, goal: goals.Backup | goals.Remove | goals.RenewCertificates, roster: Roster) -> Plan:
        if not roster.newest_version:
            raise Blocked(no_cluster())
        change = Change(self.spec, self.facts, roster, load_knowledge(), Supplies(False, {}), roster.newest_version)
        if isinstance(goal, goals.Remove):
            workloads = self._workloads(change) if self.facts.cluster else None
            return plan_remove(replace(change, facts=replace(self.facts, workloads=workloads)), goal)
        if isinstance(goal, goals.Backup) and goal.path and (unwritable := list(place_is_free(goal.path))):
            raise Blocked(*unwritable)
        return plan_backup(change, goal) if isinstance(goal, goals.Backup) else plan_renewal(change)

    def _restore(self, goal: goals.Restore, roster: Roster) -> Plan:
        backup = open_backup(goal.path, self.scratch)
        knowledge, version, online = load_knowledge(), backup.version, False
        # The hosts may have all that it takes. If they do not, the lack of the bundle shows then.
        with suppress(Blocked):
            online = self.source().kind == "online"
        supplies = self._supplies(online, {version: knowledge.image_tags(version) or self.source().image_tags(version)})
        return plan_restore(Change(self.spec, self.facts, roster, knowledge, supplies, version), backup)

    def _supplies(self, online: bool, tags: Mapping[Version, ImageTags]) -> Supplies:
        ca_file = self.spec.cluster.mirrors.ca_file
        return Supplies(online, tags, ca_file.read_text() if ca_file else None, registry_credentials(self.spec))


def _unused(idle: Mapping[str, str | None]) -> Iterator[Finding]:
    """A waiver that names no finding is mistyped, or no longer needed."""
    for waiver, meant in idle.items():
        message = f"the waiver `{waiver}` matches no finding of this plan"
        if meant:
            yield warning("waiver-unused", message, f"did you mean `{meant}`?")
        else:
            yield info("waiver-unused", message, "check its spelling; remove it unless another command needs it")
