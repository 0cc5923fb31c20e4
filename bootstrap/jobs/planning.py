"""The plan for any goal: hands it to its job, checks that its artifacts are there, and applies the waivers."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace

from bootstrap.artifacts.needs import with_tools_at_hand
from bootstrap.artifacts.source import Source
from bootstrap.config.recipients import recipients_of
from bootstrap.config.spec import Spec
from bootstrap.core.findings import Blocked, unused_waivers, waive
from bootstrap.jobs.api_dry_run import try_secret_writes
from bootstrap.jobs.apply import gather_workloads, plan_apply, supplies_for
from bootstrap.jobs.maintain import plan_maintain
from bootstrap.jobs.maintenance import plan_backup, plan_remove, plan_renewal, plan_reset, plan_rotation
from bootstrap.jobs.restore import for_bare_hosts, plan_bare_restore, plan_restore, plan_verification
from bootstrap.jobs.targets import no_cluster
from bootstrap.knowledge.base import load_knowledge
from bootstrap.model.change import Change, Supplies
from bootstrap.model.restore_bare import has_only_bare_control_planes
from bootstrap.model.roster import Roster, make_roster
from bootstrap.plan import goals
from bootstrap.plan.steps import Plan
from bootstrap.probe.facts import Facts
from bootstrap.probe.ssh.pool import Connections
from bootstrap.run.backups import place_is_free
from bootstrap.run.lock import lock_held
from bootstrap.run.open_backup import unpack_backup


@dataclass(frozen=True)
class Planning:
    spec: Spec
    facts: Facts
    connections: Connections
    source: Callable[[], Source]
    """Opened only when needed: a missing bundle must not block a recovery."""
    scratch: ExitStack

    def plan(self, goal: goals.Goal, waivers: Sequence[str]) -> Plan:
        roster = make_roster(self.spec, self.facts)
        try:
            self._require_secrets(goal)
            if not roster.control_planes and not isinstance(goal, goals.Reset | goals.Restore | goals.VerifyBackup):
                self._require_control_planes()
            match goal:
                case goals.Apply() | goals.Upgrade():
                    plan = plan_apply(self.spec, self.facts, self.connections, self.source(), goal)
                case goals.Reset():
                    plan = plan_reset(self.spec, self.facts, roster)
                case goals.Restore() | goals.VerifyBackup():
                    plan = self._restore(goal, roster)
                case _:
                    plan = self._maintenance(goal, roster)
            lacking = self.source().check(plan.needs) if plan.needs else []
        except Blocked as blocked:
            return Plan(goal, f"No plan for {self.spec.cluster.name}", (*self.facts.failures, *blocked.findings))
        held = [lock_held(host.address, host.lock) for host in self.facts.hosts.values() if host.lock]
        findings = dict.fromkeys([*self.spec.findings, *plan.findings, *held])
        reported = (*waive(findings, waivers), *plan.refusals, *lacking)
        # What a rehearsal finds comes later.
        due = (waiver for waiver in waivers if not waiver.startswith("rehearsal-"))
        return replace(plan, findings=tuple(dict.fromkeys([*reported, *unused_waivers(reported, due)])))

    def _require_secrets(self, goal: goals.Goal) -> None:
        """A recovery must not wait for a secret that it does not use."""
        match goal:
            case goals.Apply() | goals.Upgrade():
                self.spec.require_secrets()
            case goals.Restore():
                for secret in self.spec.secrets:
                    if secret.path[0] == "Cluster" and secret.path[-1] != "content":
                        self.spec.require_secrets(*secret.path)
            case goals.Remove() | goals.Maintain() | goals.VerifyBackup():
                self.spec.require_secrets("Cluster", "mirrors")

    def _require_control_planes(self) -> None:
        """One that does not answer may hold the cluster, so nothing can be said but why it does not."""
        if any(entry.address not in self.facts.hosts for entry in self.spec.cluster.control_planes):
            raise Blocked

    def _maintenance(
        self,
        goal: goals.Backup | goals.Maintain | goals.Remove | goals.RenewCertificates | goals.RotateKey,
        roster: Roster,
    ) -> Plan:
        if not roster.newest_version:
            raise Blocked(no_cluster())
        change = Change(self.spec, self.facts, roster, load_knowledge(), Supplies(False, {}), roster.newest_version)
        if isinstance(goal, goals.Remove | goals.Maintain):
            facts = replace(self.facts, workloads=gather_workloads(change, self.connections))
            change = replace(change, facts=facts, supplies=Supplies(self._online(), {}))
            if isinstance(goal, goals.Maintain):
                return plan_maintain(change, goal, self.connections)
            return plan_remove(change, goal)
        if isinstance(goal, goals.Backup) and goal.path and (unwritable := list(place_is_free(goal.path))):
            raise Blocked(*unwritable)
        if isinstance(goal, goals.Backup):
            return plan_backup(replace(change, supplies=Supplies(False, {}, recipients=recipients_of(self.spec))), goal)
        if isinstance(goal, goals.RotateKey):
            plan = plan_rotation(change)
            return replace(plan, findings=(*plan.findings, *try_secret_writes(change, plan, self.connections)))
        return plan_renewal(change)

    def _restore(self, goal: goals.Restore | goals.VerifyBackup, roster: Roster) -> Plan:
        backup = unpack_backup(goal.path, goal.identities, self.scratch)
        knowledge, version = load_knowledge(), backup.version
        if isinstance(goal, goals.VerifyBackup):
            change = Change(self.spec, self.facts, roster, knowledge, Supplies(False, {}), version)
            return plan_verification(change, goal, backup)
        tags = knowledge.image_tags(version) or self.source().image_tags(version)
        supplies = supplies_for(self.spec, self._online(), {version: tags})
        spec = self.spec
        with suppress(Blocked):
            spec = with_tools_at_hand(spec, self.source().tools())
        change = Change(spec, self.facts, roster, knowledge, supplies, version)
        if not has_only_bare_control_planes(roster):
            return replace(plan_restore(change, backup), goal=goal)
        spec.require_secrets("Cluster")
        change = for_bare_hosts(change, backup, self.connections, self.source())
        return replace(plan_bare_restore(change, backup), goal=goal)

    def _online(self) -> bool:
        try:
            return self.source().kind == "online"
        except Blocked:
            # Only a bundle can fail to open. If the plan needs something from it, that shows then.
            return False
