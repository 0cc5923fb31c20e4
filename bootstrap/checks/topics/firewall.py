"""Whether the nodes reach each other, and the registries that they pull from."""

import re
import shlex
from collections import defaultdict
from collections.abc import Iterator

from bootstrap.checks.registry import check
from bootstrap.core.findings import Finding, finding
from bootstrap.core.text import with_port
from bootstrap.model.affected_hosts import affected, in_cluster
from bootstrap.model.change import Change
from bootstrap.model.host.iptables import Packet, refuses
from bootstrap.model.network_plugins import IPIP
from bootstrap.model.port_checks import links, ports_to_check, pull_targets, reconnections
from bootstrap.model.roster import Host

ANSWERS = {
    "refused": "the connection is refused",
    "dropped": "nothing answers",
    "unreachable": "there is no route, or a firewall rejects it",
    "unresolved": "the name does not resolve",
}


def plan_opens_ports(host: Host) -> bool:
    return host.managed and (bool(host.facts.firewalld) or host.facts.ufw_is_active)


def _opening(host: Host, protocol: str, port: int) -> str:
    if host.facts.firewalld:
        zones = re.split(r"\n(?=\S)", host.facts.firewalld["zones"])
        zone = [block.split()[0] for block in zones if host.interface and host.interface.name in block.split()]
        what = f"protocol={protocol}" if protocol == IPIP else f"port={port}/{protocol}"
        add = f"firewall-cmd {''.join(f'--zone={name} ' for name in zone[:1])}--add-{what}"
        return f"{add} && {add} --permanent"
    if host.facts.ufw_is_active:
        return "ufw allow from ADDRESS, for each other node" if protocol == IPIP else f"ufw allow {port}/{protocol}"
    return f"iptables --insert INPUT --protocol {protocol}{f' --dport {port}' * (protocol != IPIP)} --jump ACCEPT"


@check
def every_port_was_checked(change: Change) -> Iterator[Finding]:
    """A host that could not try its connections may be cut off from the others."""
    for address, targets in ports_to_check(change).items():
        if any((address, *target) not in change.facts.port_checks for target in targets):
            yield finding("reach-unknown", "it could not be asked which ports it reaches", "try again", host=address)


@check
def nodes_reach_each_other(change: Change) -> Iterator[Finding]:
    """A join hangs, or etcd and `kubectl logs` fail, where a firewall is between the nodes."""
    closed: dict[tuple[Host, int], dict[Host, str]] = defaultdict(dict)
    for source, host, port in links(change):
        answer = change.facts.port_checks.get((source.address, host.ip or "", port), "open")
        if answer == "open" or plan_opens_ports(host):
            continue
        # Before anything listens, a refusal shows that the way is open.
        listens = not host.joins and port in host.facts.listening
        if answer != "refused" or listens or refuses(host, Packet(source.ip or "", "tcp", port)):
            closed[host, port][source] = answer
    for (host, port), sources in closed.items():
        source, answer = next(iter(sources.items()))
        message = f"port {port} of {host.ip} is closed to {', '.join(peer.name for peer in sources)}: {ANSWERS[answer]}"
        own = host.facts.firewalld or host.facts.ufw_is_active or refuses(host, Packet(source.ip or "", "tcp", port))
        fix = (
            _opening(host, "tcp", port)
            if own
            else f"open TCP port {port} between the nodes, on both hosts and in the network"
        )
        yield finding("port-closed", message, fix, host=host.address)


@check
def members_can_reconnect(change: Change) -> Iterator[Finding]:
    """An open connection outlives a lost name or a new firewall rule, but the upgrade's restarts need new ones."""
    for host in affected(change):
        for target, what in reconnections(change, host).items():
            if cause := ANSWERS.get(change.facts.port_checks.get((host.address, *target), "open")):
                message = f"it cannot connect anew to {what}, at {with_port(*target)}: {cause}"
                yield finding("member-cut-off", message, _reconnecting(change, host, *target), host=host.address)


def _reconnecting(change: Change, host: Host, name: str, port: int) -> str:
    if name == change.endpoint_name and name not in host.facts.files.get("/etc/hosts", "").split():
        first, *others = [host] if host.control_plane else change.roster.control_planes
        line = f"{'127.0.0.1' if others else first.ip} {name} # kubewright"
        return f"echo {shlex.quote(line)} >> /etc/hosts"
    return f"check that {name} is the right address, with TCP port {port} open on both hosts and in the network"


@check
def the_cni_gets_through(change: Change) -> Iterator[Finding]:
    """Pods cannot cross nodes while the CNI's ports are closed. The plan opens them in firewalld and ufw only."""
    hosts = [host for host in in_cluster(change) if host.ip]
    for port in change.network.ports if len(hosts) > 1 else ():
        for host in (host for host in hosts if host.joins):
            # ufw has no rule for IP-in-IP.
            if plan_opens_ports(host) and (host.facts.firewalld or port.protocol != IPIP):
                continue
            peer = next(other for other in hosts if other is not host)
            if refuses(host, Packet(peer.ip or "", port.protocol, port.number)):
                message = f"its firewall closes {port}, which {port.plugin} uses between nodes"
                yield finding("cni-port-closed", message, _opening(host, port.protocol, port.number), host=host.address)


@check
def registries_answer(change: Change) -> Iterator[Finding]:
    """Without a bundle each runtime pulls its own images, and a host that cannot reach their source gets none."""
    for host in affected(change):
        for target, what in pull_targets(change, host).items():
            if cause := ANSWERS.get(change.facts.port_checks.get((host.address, *target), "open")):
                message = f"it cannot reach {what} at {with_port(*target)}: {cause}"
                fix = "open the way; or set `mirrors.registries` or `proxy` in the Cluster document; or use a bundle"
                yield finding("registry-unreachable", message, fix, host=host.address)
