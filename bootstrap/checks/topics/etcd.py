"""etcd: its members, its quorum and its space."""

import shlex
from collections.abc import Iterator

from bootstrap.checks.change import Change
from bootstrap.checks.course import blocking_if, control_plane_stops, joining_control_planes, left_unfinished
from bootstrap.checks.health import etcd_members, peer_address, stacked_etcd, unlisted_nodes
from bootstrap.checks.registry import check
from bootstrap.core.findings import Finding, blocker, info, warning
from bootstrap.core.text import counted
from bootstrap.probe.host import EtcdPeer
from bootstrap.probe.roster import Host, Standing

DEFAULT_QUOTA = 2 << 30
_PKI = "/etc/kubernetes/pki/etcd"


@check
def members_answer(change: Change) -> Iterator[Finding]:
    """kubeadm checks every member before it restarts or adds one, and fails if any is down."""
    stacked = stacked_etcd(change.roster)
    for host in change.roster.control_planes:
        if ((etcd := host.facts.etcd) and etcd.healthy) or not (etcd or host in stacked):
            continue
        cause = (etcd.error or "it has no leader") if etcd else host.facts.unread.get("etcd", "it was not read")
        ours = left_unfinished(change, host)
        yield Finding(
            "etcd-member-down",
            # Of an external etcd only the first endpoint is asked, and the API server may be using another.
            blocking_if(_touched(change) and host in stacked and not ours),
            f"the etcd member that this host uses is not healthy: {cause}",
            "go on: the plan finishes the run that stopped here"
            if ours
            else f"mend it; if its data is lost, run `kubewright remove {host.name}` and then `kubewright apply`",
            host=host.address,
        )


@check
def no_member_is_left_over(change: Change) -> Iterator[Finding]:
    """A member that no control plane runs counts against the quorum, and fails kubeadm's check of etcd."""
    if not stacked_etcd(change.roster):
        return
    for peer, host in etcd_members(change.roster):
        severity = blocking_if(_touched(change))
        if host is None and not _accounted_for(change, peer):
            what = f"{peer.name}, which no control plane runs" if peer.name else "one that was added and never started"
            message = f"among etcd's members is {what} ({peer.peer_url}); take it out unless you run it elsewhere"
            yield Finding("etcd-member-stale", severity, message, f"{_etcdctl(change)} member remove {peer.id:x}")
        elif host and peer.learner:
            message = f"the etcd member of {host.name} is still a learner, with no vote"
            yield Finding("etcd-member-learner", severity, message, f"{_etcdctl(change)} member promote {peer.id:x}")


def _accounted_for(change: Change, peer: EtcdPeer) -> bool:
    """The plan takes out an unfinished join's member. A host that is unread or unlisted has a finding of its own."""
    unfinished = {host.ip for host in change.roster.joining if host.standing is Standing.UNFINISHED}
    unlisted = unlisted_nodes(change.spec, change.facts, change.roster)
    others = {address for node in unlisted if node.control_plane for address in node.addresses}
    unread = any(entry.address not in change.facts.hosts for entry in change.spec.cluster.control_planes)
    return peer_address(peer) in unfinished | others or (unread and bool(peer.name))


@check
def quorum_outlasts_a_restart(change: Change) -> Iterator[Finding]:
    """While fewer than a majority of etcd's members are up, the API is down."""
    if not (stacked_etcd(change.roster) and control_plane_stops(change)):
        return
    voters = [
        host
        for peer, host in etcd_members(change.roster)
        if not peer.learner and (host or not _accounted_for(change, peer) or peer.name)
    ]
    up, needed = sum(_is_up(change, host) for host in voters), len(voters) // 2 + 1
    if len(voters) in (1, 2):
        yield info(
            "etcd-downtime",
            f"etcd has {counted(len(voters), 'member')}, so the API is down whenever one restarts; pods keep running",
            "announce a few minutes of downtime; three control planes need none",
        )
    elif voters and up - 1 < needed:
        message = f"{up} of etcd's {len(voters)} members are known to be up; restarting one leaves fewer than {needed}"
        yield blocker("etcd-quorum-at-risk", message, "mend or remove the members that are down")


def _is_up(change: Change, host: Host | None) -> bool:
    return bool(host and (left_unfinished(change, host) or (host.facts.etcd and host.facts.etcd.healthy)))


@check
def no_alarm_is_raised(change: Change) -> Iterator[Finding]:
    """Under an alarm etcd takes no writes, and the alarm does not clear itself."""
    alarms = {alarm for host in change.roster.control_planes if host.facts.etcd for alarm in host.facts.etcd.alarms}
    for alarm in sorted(alarms):
        fix = "replace the damaged member, or go back with `kubewright restore`"
        if alarm == "NOSPACE":
            own = stacked_etcd(change.roster)
            fix = (
                f"{_shrink(change)} && {_etcdctl(change)} alarm disarm" if own else "compact, defragment and disarm it"
            )
        yield blocker("etcd-alarm", f"etcd has raised the alarm {alarm}, and refuses writes", fix)


@check
def database_has_room(change: Change) -> Iterator[Finding]:
    """An upgrade writes to etcd, and at its quota etcd stops taking writes."""
    for host in stacked_etcd(change.roster):
        etcd, pod = host.facts.etcd, host.facts.static_pod("etcd")
        given = dict(pod.flags).get("quota-backend-bytes", "") if pod else ""
        quota = (int(given) if given.isdecimal() else 0) or DEFAULT_QUOTA
        if not etcd or etcd.alarms or etcd.size < 0.8 * quota or given.startswith("-"):
            continue
        yield Finding(
            "etcd-quota-near",
            blocking_if(etcd.size >= 0.95 * quota and _touched(change)),
            f"etcd's database on {host.name} fills {etcd.size / quota:.0%} of its quota of {quota >> 20} MiB",
            _shrink(change)
            if etcd.size_in_use < 0.7 * quota
            else f"delete objects, or set quota-backend-bytes to {2 * quota} in etcd.local.extraArgs",
        )


@check
def etcd_can_be_backed_up(change: Change) -> Iterator[Finding]:
    """Without a snapshot there is no way back from a failed upgrade."""
    if control_plane_stops(change) and not stacked_etcd(change.roster):
        message = "etcd is external, so Kubewright neither takes a snapshot of it nor upgrades it"
        yield warning("etcd-external", message, "take a snapshot yourself first, with `etcdctl snapshot save`")


def _touched(change: Change) -> bool:
    """A member restarts or joins."""
    restarts = any(host.control_plane for stop in change.stops for host in change.kubelets_behind(stop))
    return bool(restarts or control_plane_stops(change) or joining_control_planes(change))


def _etcdctl(change: Change) -> str:
    """Hosts seldom have it, but etcd's image does. A learner answers no such request."""
    learners = [host for peer, host in etcd_members(change.roster) if peer.learner]
    host = max(stacked_etcd(change.roster), key=lambda host: _is_up(change, host) and host not in learners)
    access = f"--cacert={_PKI}/ca.crt --cert={_PKI}/healthcheck-client.crt --key={_PKI}/healthcheck-client.key"
    return f"kubectl -n kube-system exec {shlex.quote(f'etcd-{host.name}')} -- etcdctl {access}"


def _shrink(change: Change) -> str:
    """The compaction fails if there is nothing to compact, which is no reason to stop."""
    etcdctl = _etcdctl(change)
    revision = f"""$({etcdctl} endpoint status -w fields | sed -n 's/^"Revision" : //p')"""
    return f"{etcdctl} compact --physical {revision}; {etcdctl} defrag --cluster --command-timeout=5m"
