"""The cluster's ranges and the nodes' addresses, against the network that the hosts are on."""

import shlex
from collections.abc import Iterator
from ipaddress import ip_address, ip_network

from bootstrap.checks.registry import check
from bootstrap.checks.topics.resolver import nameservers
from bootstrap.core.findings import Finding, finding
from bootstrap.model.affected_hosts import affected, in_cluster, proxy_mode
from bootstrap.model.change import Change
from bootstrap.model.roster import Host
from bootstrap.probe.host import Network, Route

OWN_DEVICES = ("kubewright0", "kube-ipvs0")


def _within(inner: Network, outer: Network) -> bool:
    return inner.network_address in outer and inner.prefixlen >= outer.prefixlen


@check
def ranges_are_unused(change: Change) -> Iterator[Finding]:
    """Whatever the site has inside the pod or service range can no longer be reached from the nodes or their pods."""
    wanted = {pool.network: "CNI's pool" for pool in change.network.pools if pool.plugin != "flannel"}
    # Cilium's default is all of 10.0.0.0/8, of which it uses the start.
    sparse = {pool.network for pool in change.network.pools if pool.plugin == "cilium"} - {*change.network.ranges}
    wanted |= dict.fromkeys(change.network.pod_ranges, "podSubnet")
    wanted |= dict.fromkeys(change.network.service_ranges, "serviceSubnet")
    for host in change.roster.joining:
        for network, name in wanted.items():
            if clash := next(_clashes(change, host, network), None):
                fix = f"set the {name} to a range that your site does not use"
                if not change.installing:
                    fix = "take that off the host: a running cluster keeps its ranges"
                yield finding(
                    "subnet-in-use",
                    f"the {name} {network} overlaps {clash}",
                    fix,
                    harmless=network in sparse,
                    host=host.address,
                )


def _clashes(change: Change, host: Host, network: Network) -> Iterator[str]:
    for interface in (interface for interface in host.facts.interfaces if interface.name not in OWN_DEVICES):
        for address in interface.addresses:
            if address.ip in network or network.network_address in address.network:
                yield f"{address.network} on {interface.name}"
    nodes = {other.ip for other in change.roster.hosts}
    left = (Route(ip_network(cidr), via, None) for cidr, via in map(str.split, host.facts.pod_routes))
    for route in (*host.facts.routes, *left):
        # A route to one node's part of the range leads into the cluster. So does one to all of it, once that is in use.
        in_use = not change.installing or network in change.network.service_ranges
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
    for pool, plugin, file, line in change.network.pools:
        pods = [subnet for subnet in change.network.pod_ranges if subnet.version == pool.version]
        if plugin == "flannel" and not (pods and _within(pods[0], pool)):
            message = f"flannel's network is {pool}, and the podSubnet is {pods[0] if pods else 'not set'}"
            fix = "give both the same range"
            yield finding("cni-pool-mismatch", message, fix, file=file, line=line)


@check
def pod_range_has_room(change: Change) -> Iterator[Finding]:
    """A node that joins after the pod range is used up gets no part of it, and runs no pod."""
    nodes = change.facts.nodes if change.roster.joining else {}
    given = [ip_network(cidr) for node in nodes.values() for cidr in node.pod_cidrs]
    total = len({*nodes, *(host.name for host in change.roster.joining)})
    for pods in change.network.pod_ranges:
        part = next((cidr for cidr in given if _within(cidr, pods)), None)
        if part and (room := 2 ** (part.prefixlen - pods.prefixlen)) < total:
            message = f"the pod range {pods} has room for {room} nodes, and the cluster would have {total}"
            yield finding("pod-range-full", message, "remove Nodes that are gone, or add fewer hosts")


@check
def services_have_a_route(change: Change) -> Iterator[Finding]:
    """The kernel looks for a route before kube-proxy's rules apply, so with none a node cannot reach any Service."""
    for host in affected(change) if proxy_mode(change) in ("iptables", "nftables") else ():
        for network in change.network.service_ranges:
            # A blackhole or a prohibition has no device.
            if (
                host.interface
                and "routes" not in host.facts.unread
                and not any(route.device and _within(network, route.destination) for route in host.facts.routes)
            ):
                message = (
                    f"it has no default route, and none to the service range {network}; "
                    "add one, and keep it in the host's network configuration"
                )
                fix = shlex.join(["ip", "route", "replace", str(network), "dev", host.interface.name])
                yield finding("service-route-missing", message, fix, host=host.address)


@check
def node_addresses_are_the_hosts_own(change: Change) -> Iterator[Finding]:
    """The kubelet, etcd and the API server cannot use an address that no interface of the host has."""
    for host in in_cluster(change):
        if host.ip and not host.has_its_ip:
            own = ", ".join(str(address.ip) for address in host.facts.addresses) or "none"
            fix = "set `nodeIP` in its entry to one of those" if host.joins else "give the host that address back"
            yield finding(
                "node-ip-absent",
                f"{host.ip} is not among its addresses: {own}",
                fix,
                host=host.address,
                harmless=host not in affected(change),
            )


@check
def members_keep_their_address(change: Change) -> Iterator[Finding]:
    """A member's address is in its certificates and in etcd, so a new `nodeIP` in the file has no effect."""
    for host in change.roster.members:
        if (wanted := host.entry.node_ip) and wanted != host.ip:
            fix = f"write nodeIP: {host.ip}; or remove the node, and add it again"
            yield finding(
                "node-ip-differs", f"the file says {wanted}, but it joined as {host.ip}", fix, host=host.address
            )


@check
def chosen_addresses_are_shown(change: Change) -> Iterator[Finding]:
    """Where several networks link the hosts, the cluster's traffic may end up on the wrong one."""
    everyone = {address for host in in_cluster(change) for address in host.facts.addresses}
    for host in (host for host in change.roster.joining if host.ip and not host.entry.node_ip):
        own = set(host.facts.addresses)
        linking = {address.network for address in own} & {address.network for address in everyone - own}
        if (
            len(
                same := sorted(str(subnet) for subnet in linking if subnet.version == ip_address(host.ip or "").version)
            )
            > 1
        ):
            message = f"it shares {' and '.join(same)} with other hosts, and will use {host.ip}"
            yield finding("node-ip-chosen", message, "to choose, set `nodeIP` in its entry", host=host.address)
