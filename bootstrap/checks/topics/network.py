"""The cluster's ranges and the nodes' addresses, against the network that the hosts are on."""

import re
import shlex
from collections.abc import Iterator
from ipaddress import ip_address, ip_network

from bootstrap.checks.affected import affected, in_cluster, joins, proxy_mode, ranges, warning_if
from bootstrap.checks.change import Change
from bootstrap.checks.registry import check
from bootstrap.checks.topics.resolver import nameservers
from bootstrap.config.values import is_ip
from bootstrap.core.findings import Finding, blocker, info, warning
from bootstrap.probe.host import Network
from bootstrap.probe.roster import Host

OWN_DEVICES = ("kubewright0", "kube-ipvs0")
FLANNEL_POOL = re.compile(r'"Network"\s*:\s*"([0-9.]+)/([12]?[0-9])"')
CALICO_POOL = re.compile(r"(?m)^\s*- name: CALICO_IPV4POOL_CIDR\s+value: [\"']?([0-9.]+)/([12]?[0-9])\b")


def _pools(change: Change, pattern: re.Pattern[str]) -> Iterator[tuple[int, Network]]:
    """The pod ranges that a CNI's manifests name, each with its document's line."""
    for addon in change.spec.addons:
        for address, length in pattern.findall(addon.text):
            if is_ip(address):
                yield addon.line, ip_network(f"{address}/{length}", strict=False)


def _within(inner: Network, outer: Network) -> bool:
    return inner.network_address in outer and inner.prefixlen >= outer.prefixlen


@check
def ranges_are_unused(change: Change) -> Iterator[Finding]:
    """Whatever the site has inside the pod or service range can no longer be reached from the nodes or their pods."""
    wanted = {each: name for name in ("podSubnet", "serviceSubnet") for each in ranges(change, name)}
    wanted = {pool: "CNI's pool" for _, pool in _pools(change, CALICO_POOL)} | wanted
    for host in change.roster.joining:
        for network, name in wanted.items():
            if clash := next(_clashes(change, host, network), None):
                fix = f"set the {name} to a range that your site does not use"
                if not change.installing:
                    fix = "take that off the host: a running cluster keeps its ranges"
                yield blocker("subnet-in-use", f"the {name} {network} overlaps {clash}", fix, host=host.address)


def _clashes(change: Change, host: Host, network: Network) -> Iterator[str]:
    for interface in (each for each in host.facts.interfaces if each.name not in OWN_DEVICES):
        for address in interface.addresses:
            if address.ip in network or network.network_address in address.network:
                yield f"{address.network} on {interface.name}"
    nodes = {each.ip for each in change.roster.hosts}
    for route in host.facts.routes:
        # A route to one node's part of the range leads into the cluster. So does one to all of it, once that is in use.
        in_use = not change.installing or network in ranges(change, "serviceSubnet")
        part = _within(route.destination, network) and not (in_use and route.destination == network)
        if part and route.via not in nodes and route.device not in OWN_DEVICES:
            yield f"its route to {route.destination}"
    for path in ("/etc/resolv.conf", "/run/systemd/resolve/resolv.conf"):
        for server in nameservers(host.facts.files.get(path, "")):
            # The tenth address of the service range is the cluster's own DNS.
            if server in network and int(server) != int(network.network_address) + 10:
                yield f"its name server {server}"


@check
def flannel_has_the_pod_range(change: Change) -> Iterator[Finding]:
    """flannel exits on a node whose pod range is missing, or lies outside flannel's own."""
    pods = [each for each in ranges(change, "podSubnet") if each.version == 4]
    for line, pool in _pools(change, FLANNEL_POOL):
        if not pods or not _within(pods[0], pool):
            message = f"flannel's network is {pool}, and the podSubnet is {pods[0] if pods else 'not set'}"
            fix = "give both the same range"
            yield blocker("cni-pool-mismatch", message, fix, file=str(change.spec.path), line=line)


@check
def pod_range_has_room(change: Change) -> Iterator[Finding]:
    """A node that joins after the pod range is used up gets no part of it, and runs no pod."""
    nodes = change.facts.cluster.nodes if change.facts.cluster and change.roster.joining else {}
    given = [ip_network(cidr) for node in nodes.values() for cidr in node.pod_cidrs]
    total = len({*nodes, *(host.name for host in change.roster.joining)})
    for pods in ranges(change, "podSubnet"):
        part = next((each for each in given if _within(each, pods)), None)
        if part and (room := 2 ** (part.prefixlen - pods.prefixlen)) < total:
            message = f"the pod range {pods} has room for {room} nodes, and the cluster would have {total}"
            yield blocker("pod-range-full", message, "remove Nodes that are gone, or add fewer hosts")


@check
def services_have_a_route(change: Change) -> Iterator[Finding]:
    """The kernel looks for a route before kube-proxy's rules apply, so with none a node cannot reach any Service."""
    for host in affected(change) if proxy_mode(change) in ("iptables", "nftables") else ():
        for network in ranges(change, "serviceSubnet"):
            # A blackhole or a prohibition has no device.
            if host.interface and not any(
                each.device and _within(network, each.destination) for each in host.facts.routes
            ):
                message = (
                    f"it has no default route, and none to the service range {network}; "
                    "add one, and keep it in the host's network configuration"
                )
                fix = shlex.join(["ip", "route", "replace", str(network), "dev", host.interface.name])
                yield blocker("service-route-missing", message, fix, host=host.address)


@check
def node_addresses_are_the_hosts_own(change: Change) -> Iterator[Finding]:
    """The kubelet, etcd and the API server cannot use an address that no interface of the host has."""
    for host in in_cluster(change):
        if host.ip and not host.has_its_ip:
            own = ", ".join(str(address.ip) for address in host.facts.addresses) or "none"
            fix = "set `nodeIP` in its entry to one of those" if joins(host) else "give the host that address back"
            found = blocker("node-ip-absent", f"{host.ip} is not among its addresses: {own}", fix, host=host.address)
            yield warning_if(host not in affected(change), found)


@check
def members_keep_their_address(change: Change) -> Iterator[Finding]:
    """A member's address is in its certificates and in etcd, so a new `nodeIP` in the file has no effect."""
    for host in change.roster.members:
        if (wanted := host.entry.node_ip) and wanted != host.ip:
            fix = f"write nodeIP: {host.ip}; or remove the node, and add it again"
            yield warning(
                "node-ip-differs", f"the file says {wanted}, but it joined as {host.ip}", fix, host=host.address
            )


@check
def chosen_addresses_are_shown(change: Change) -> Iterator[Finding]:
    """Where several networks link the hosts, the cluster's traffic may end up on the wrong one."""
    everyone = {address for host in in_cluster(change) for address in host.facts.addresses}
    for host in (host for host in change.roster.joining if host.ip and not host.entry.node_ip):
        own = set(host.facts.addresses)
        linking = {address.network for address in own} & {address.network for address in everyone - own}
        if len(same := sorted(str(each) for each in linking if each.version == ip_address(host.ip or "").version)) > 1:
            message = f"it shares {' and '.join(same)} with other hosts, and will use {host.ip}"
            yield info("node-ip-chosen", message, "to choose, set `nodeIP` in its entry", host=host.address)
