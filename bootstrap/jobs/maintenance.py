"""The plans of backup, remove, reset, renewal and rotate-key: the findings of the checks, with the steps."""

from dataclasses import replace

from bootstrap.checks import remove, reset
from bootstrap.checks.backup import etcd_can_be_saved, etcd_is_included
from bootstrap.checks.encryption import key_can_be_rotated
from bootstrap.checks.renewal import ca_can_sign
from bootstrap.checks.unplannable import newer_state
from bootstrap.config.hardening import encrypts_secrets
from bootstrap.config.spec import Spec
from bootstrap.core.findings import Blocked, Severity
from bootstrap.model.change import Change
from bootstrap.model.encryption import wanted_provider
from bootstrap.model.removal import find_node
from bootstrap.model.roster import Roster, Standing
from bootstrap.model.virtual_ip import as_on_the_hosts
from bootstrap.plan.backup import backup_steps
from bootstrap.plan.encryption import rotation_steps
from bootstrap.plan.goals import Backup, Remove, RenewCertificates, Reset, RotateKey
from bootstrap.plan.remove import removal_steps
from bootstrap.plan.renewal import renewal_steps
from bootstrap.plan.reset import reset_hosts
from bootstrap.plan.steps import Plan
from bootstrap.probe.facts import Facts
from bootstrap.probe.host import STATE


def plan_backup(change: Change, goal: Backup) -> Plan:
    return Plan(
        goal,
        f"Back up {change.spec.cluster.name}",
        findings=(*change.facts.failures, *etcd_is_included(change)),
        refusals=tuple(etcd_can_be_saved(change)),
        steps=tuple(backup_steps(change, goal.path)),
        current=change.roster.version,
    )


def plan_remove(change: Change, goal: Remove) -> Plan:
    if not (removed := find_node(change, goal.node)):
        raise Blocked(remove.node_unknown(change, goal.node))
    staying = [host for host in change.roster.members if host is not removed.host]
    delegate = next((host for host in staying if host.serves_api), None)
    if not delegate or not change.facts.cluster:
        raise Blocked(remove.no_control_plane_stays(removed))
    others = (failure for failure in change.facts.failures if failure.host != removed.address)
    return Plan(
        goal,
        f"Remove {removed.name} from {change.spec.cluster.name}",
        findings=(
            *(replace(failure, severity=Severity.WARNING) for failure in others),
            *remove.left_behind(removed),
            *remove.endpoint_stays(change, removed, staying),
            *remove.drain_ends(change, removed),
        ),
        refusals=(*newer_state(change.roster), *remove.quorum_holds(change, removed)),
        steps=tuple(removal_steps(as_on_the_hosts(change), removed, staying, delegate)),
        current=change.roster.version,
        drops=removed.address,
    )


def plan_renewal(change: Change) -> Plan:
    return Plan(
        RenewCertificates(),
        f"Renew the certificates of {change.spec.cluster.name}",
        findings=change.facts.failures,
        refusals=(*newer_state(change.roster), *ca_can_sign(change)),
        steps=tuple(renewal_steps(change)),
        current=change.roster.version,
    )


def plan_rotation(change: Change) -> Plan:
    planes = {entry.address for entry in change.spec.cluster.control_planes}
    lost = [failure for failure in change.facts.failures if failure.host in planes]
    refusals = (*lost, *newer_state(change.roster), *(() if lost else key_can_be_rotated(change)))
    return Plan(
        RotateKey(),
        f"Change the key for the Secrets of {change.spec.cluster.name} to {wanted_provider(change, rotate=True)}"
        if encrypts_secrets(change.spec)
        else f"No plan for {change.spec.cluster.name}",
        findings=tuple(replace(item, severity=Severity.WARNING) for item in change.facts.failures if item not in lost),
        refusals=refusals,
        steps=() if refusals else tuple(rotation_steps(change)),
        current=change.roster.version,
    )


def plan_reset(spec: Spec, facts: Facts, roster: Roster) -> Plan:
    touched = [host for host in roster.hosts if STATE in host.facts.files or host.standing is Standing.MEMBER]
    return Plan(
        Reset(),
        f"Destroy the cluster {spec.cluster.name}, with all its data",
        findings=(*facts.failures, *reset.not_ours(touched), *reset.other_clusters(roster, touched)),
        refusals=tuple(newer_state(roster)),
        steps=tuple(reset_hosts(spec, touched)),
        current=roster.version,
    )
