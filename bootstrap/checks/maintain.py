"""What `maintain` needs of the cluster, and what the patching may have done to a host."""

from collections.abc import Iterator
from dataclasses import replace

from bootstrap.checks.drain.check import check_drains
from bootstrap.checks.topics.etcd import no_alarm_is_raised
from bootstrap.checks.topics.kernel_and_clock import SWAP_OFF, swap_is_off
from bootstrap.checks.topics.members import kubelets_keep_their_names
from bootstrap.core.findings import Finding, Severity, finding
from bootstrap.core.text import counted
from bootstrap.model.health import component_faults, etcd_members, stacked_etcd
from bootstrap.model.maintenance import Maintenance
from bootstrap.model.roster import Host, Roster
from playbooks.module_utils.kw_operations import Operation

UNFINISHED = {
    Operation.UPGRADE,
    Operation.KUBELET,
    Operation.RECONFIGURE,
    Operation.RECONFIGURE_KUBELET,
    Operation.RENEW,
    Operation.RESTORE,
    Operation.RUNTIME,
}


def nodes_are_members(work: Maintenance) -> Iterator[Finding]:
    members = work.change.roster.members
    known = {name for host in members for name in (host.name, host.address)}
    for name in (name for name in work.nodes or () if name not in known):
        fix = f"choose among {', '.join(host.name for host in members)}"
        yield finding("maintain-node-unknown", f"--nodes names {name}, which is no member of the cluster", fix)


def maintenance_findings(work: Maintenance) -> Iterator[Finding]:
    change = work.change
    if work.done:
        names = ", ".join(host.name for host in work.done)
        yield finding("maintain-resumed", f"an unfinished roll of this command has done {names}; it goes on from there")
    yield from _nothing_else_is_out(work)
    yield from _nodes_are_healthy(work)
    yield from _quorum_is_kept(work)
    yield from _kubelets_would_start(work)
    yield from no_alarm_is_raised(change)
    batches = ([host.name for host in batch] for batch in work.batches)
    yield from check_drains(
        change.spec, change.facts, change.roster, batches, online=change.supplies.online, returning=True
    )


def _nothing_else_is_out(work: Maintenance) -> Iterator[Finding]:
    for host in work.change.roster.members:
        if begun := sorted(host.facts.state.begun & UNFINISHED):
            message, fix = f"a run stopped here in its {begun[0]}", "finish it first, with the command that began it"
            yield finding("maintain-other-run", message, fix, host=host.address)
        elif host.is_out and host not in work.chosen:
            message, fix = "an earlier run left it cordoned", f"finish that run, or add {host.name} to --nodes"
            yield finding("maintain-other-run", message, fix, host=host.address)


def _nodes_are_healthy(work: Maintenance) -> Iterator[Finding]:
    for host in work.change.roster.members:
        if faults := component_faults(host, work.change.facts):
            needed = (host in work.hosts or host.control_plane) and not host.is_out
            fix = "fix it first; `kubewright support-bundle` gathers the logs"
            yield finding("node-unhealthy", next(iter(faults.values())), fix, host=host.address, harmless=not needed)


def _quorum_is_kept(work: Maintenance) -> Iterator[Finding]:
    roster = work.change.roster
    if not (first := next((host for host in work.hosts if host in stacked_etcd(roster)), None)):
        return
    voters = [host for peer, host in etcd_members(roster) if not peer.learner]
    others = sum(bool(host and host is not first and host.facts.etcd and host.facts.etcd.healthy) for host in voters)
    if len(voters) in (1, 2):
        message = f"etcd has {counted(len(voters), 'member')}, so the API is down whenever one is; pods keep running"
        yield finding("etcd-downtime", message, "announce the downtime; three control planes need none")
    elif others <= len(voters) // 2:
        message = f"without {first.name}, only {others} of etcd's {len(voters)} members are known to be up"
        yield finding("etcd-quorum-at-risk", message, "fix or remove the members that are down")


def _kubelets_would_start(work: Maintenance) -> Iterator[Finding]:
    """What only warns while a kubelet keeps running stops a node that reboots."""
    rebooting = {host.address for host in work.hosts if work.reboot}
    for item in (*swap_is_off(work.change), *kubelets_keep_their_names(work.change)):
        if item.host in rebooting:
            yield replace(item, severity=Severity.BLOCKER)


def side_effects(before: Roster, after: Roster) -> Iterator[Finding]:
    known = {host.address: host for host in before.members}
    for host in (host for host in after.members if host.address in known):
        old, place = known[host.address], host.address
        if (was := _kubelet(old)) != (now := _kubelet(host)):
            fix = "put the old one back and hold its package; `kubewright upgrade` moves kubelets"
            yield finding("maintain-kubelet-replaced", f"its kubelet was {was}, and is now {now}", fix, host=place)
        if (was := _runtime(old)) != (now := _runtime(host)):
            fix = "if that was not meant, hold its package; `kubewright apply --dry-run` checks its config"
            yield finding("maintain-runtime-replaced", f"its runtime was {was}, and is now {now}", fix, host=place)
        if swaps := [swap for swap in host.facts.swaps if swap not in old.facts.swaps]:
            yield finding("maintain-swap-on", f"swap was turned on ({', '.join(swaps)})", SWAP_OFF, host=place)


def _kubelet(host: Host) -> str:
    return str((host.facts.kubelet and host.facts.kubelet.installed) or "missing")


def _runtime(host: Host) -> str:
    return f"{host.runtime.name} {host.runtime.version or 'of no known version'}" if host.runtime else "missing"
