"""Taking one node out of a cluster. The node itself need not answer."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from urllib.parse import urlsplit

from bootstrap.checks.change import Change
from bootstrap.checks.drain.play import play_drains
from bootstrap.checks.health import node_of
from bootstrap.core.findings import Blocked, Finding, Severity, blocker, warning
from bootstrap.plan.endpoint import point_endpoint
from bootstrap.plan.goals import Remove
from bootstrap.plan.late import Via
from bootstrap.plan.network import route_pods
from bootstrap.plan.reset import reset_hosts
from bootstrap.plan.steps import Plan, Step
from bootstrap.plan.upgrade import drain
from bootstrap.probe.cluster import NodeFacts
from bootstrap.probe.host import EtcdPeer
from bootstrap.probe.roster import Host, Standing


@dataclass(frozen=True)
class Leaver:
    """Any of the parts may be gone already."""

    name: str
    address: str | None
    host: Host | None
    node: NodeFacts | None
    member: EtcdPeer | None


def plan_remove(change: Change, goal: Remove) -> Plan:
    leaver = _leaver(change, goal.node)
    staying = [host for host in change.roster.members if host is not leaver.host]
    via = next((host for host in staying if host.serves_api), None)
    if not via or not change.facts.cluster:
        raise Blocked(_no_control_plane_stays(leaver))
    others = (each for each in change.facts.failures if each.host != leaver.address)
    return Plan(
        goal,
        f"Remove {leaver.name} from {change.spec.cluster.name}",
        findings=(
            *(replace(each, severity=Severity.WARNING) for each in others),
            *_left_behind(leaver),
            *_endpoint_stays(leaver, staying),
            *_drain_ends(change, leaver),
        ),
        refusals=tuple(_quorum_holds(change, leaver)),
        steps=tuple(_steps(change, leaver, staying, via)),
        current=change.roster.version,
        drops=leaver.address,
    )


def _steps(change: Change, leaver: Leaver, staying: list[Host], via: Host) -> Iterator[Step]:
    assert change.facts.cluster
    yield from point_endpoint(change, staying, [host for host in staying if host.control_plane])
    if leaver.node or leaver.member:
        member = leaver.member and {"name": leaver.member.name, "ip": urlsplit(leaver.member.peer_url).hostname}
        variables = {"via": Via(via.address), "forget": {"node": leaver.name, "member": member}}
        # Without a kubelet, no evicted pod would ever finish.
        if drained := bool(leaver.node and leaver.node.ready):
            variables["drain"] = drain(change, leaver.name, change.version)
        details = [*["drain it"] * drained, *["remove its etcd member"] * bool(member), "delete its Node"]
        title = f"Take {leaver.name} out of the cluster"
        yield Step("forget", title, "forget", {via.address: variables}, {via.address: details})
    if leaver.host and leaver.host.standing in (Standing.MEMBER, Standing.UNFINISHED):
        yield from reset_hosts(change.spec, [leaver.host])
    nodes = {name: node for name, node in change.facts.cluster.nodes.items() if name != leaver.name}
    yield from route_pods(change, staying, nodes)


def _leaver(change: Change, asked: str) -> Leaver:
    """A name that matches nothing, or a dead host whose Node cannot be told, must not remove another."""
    nodes = change.facts.cluster.nodes if change.facts.cluster else {}
    hosts = sorted(change.roster.hosts, key=lambda each: (each.address != asked, each.standing is not Standing.MEMBER))
    host = next((each for each in hosts if asked in (each.address, each.name, each.ip)), None)
    entry = host.entry if host else next((e for e in change.spec.nodes if asked in (e.address, e.name)), None)
    known = {host.name} if host else {asked, *((entry.address, entry.name, entry.node_ip) if entry else ())}
    if entry and not host and (guess := node_of(entry, change.facts)):
        known.add(guess.name)
    # A host that never joined may have a member's name, as a clone does.
    known -= {name for each in change.roster.members if each is not host for name in (each.name, each.ip)}
    node = next((each for each in nodes.values() if known & {each.name, *each.addresses}), None)
    if node and not entry:
        unread = (each for each in change.spec.nodes if each.address not in change.facts.hosts)
        entry = next((each for each in unread if node_of(each, change.facts) is node), None)
    known |= {node.name, *node.addresses} if node else set()
    member = next(
        (m for m in _members(change) if known & {m.name or None, urlsplit(m.peer_url).hostname} - {None}), None
    )
    if not (entry or node or member):
        raise Blocked(blocker("node-unknown", f"there is no node {asked}", f"name one of {', '.join(nodes)}"))
    name = node.name if node else host.name if host else asked
    return Leaver(name, entry.address if entry else None, host, node, member)


def _members(change: Change) -> tuple[EtcdPeer, ...]:
    stacked = (host.facts.etcd for host in change.roster.control_planes if host.facts.static_pod("etcd"))
    return next((etcd.members for etcd in stacked if etcd and etcd.healthy), ())


def _no_control_plane_stays(leaver: Leaver) -> Finding:
    """A removal goes through the API of a control plane that stays."""
    return blocker(
        "remove-no-control-plane",
        f"no control plane other than {leaver.name} serves the API",
        "bring one up first; `kubewright restore` rebuilds a lost quorum, and `kubewright reset` ends a cluster",
    )


def _quorum_holds(change: Change, leaver: Leaver) -> Iterator[Finding]:
    """With fewer than a majority of the remaining members healthy, etcd would take no more writes."""
    if not leaver.member:
        return
    voters = {each.id: each.name for each in _members(change) if not each.learner and each != leaver.member}
    healthy = {
        host.facts.etcd.id for host in change.roster.control_planes if host.facts.etcd and host.facts.etcd.healthy
    }
    if len(healthy & set(voters)) <= len(voters) // 2:
        down = [name for id, name in voters.items() if id not in healthy]
        message = f"without {leaver.name}, etcd would lose its quorum, as {', '.join(down)} is down"
        yield blocker("remove-loses-quorum", message, f"kubewright remove {next(iter(down), '')}")


def _endpoint_stays(leaver: Leaver, staying: list[Host]) -> Iterator[Finding]:
    """Nodes that reach the API at the removed host's own address would be cut off."""
    own = {leaver.name, leaver.address, *(leaver.node.addresses if leaver.node else ())} - {None}
    for host in staying:
        if urlsplit(server := host.facts.kubeconfigs.get("/etc/kubernetes/kubelet.conf", "")).hostname in own:
            message = f"its kubelet reaches the API at {server}, which is {leaver.name} itself"
            fix = "first move the cluster's endpoint to a load balancer, or to a name that another host can take"
            yield blocker("remove-endpoint-host", message, fix, host=host.address)


def _drain_ends(change: Change, leaver: Leaver) -> Iterator[Finding]:
    if leaver.node and leaver.node.ready:
        online = not change.spec.cluster.bundle
        yield from play_drains(change.spec, change.facts, change.roster, [[leaver.name]], online=online)


def _left_behind(leaver: Leaver) -> Iterator[Finding]:
    """A removed host that was not reset keeps the cluster's keys, and would register again if it came back."""
    if not leaver.host:
        message = f"{leaver.name} is not reached, so it is not reset"
        yield warning("remove-host-not-reset", message, "run `kubeadm reset` on it before it is on the network again")
