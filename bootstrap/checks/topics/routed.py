"""What the `routed` pod network needs."""

import re
import shlex
from collections.abc import Iterator
from ipaddress import ip_address

from bootstrap.checks.registry import check
from bootstrap.core.findings import Finding, finding
from bootstrap.model.affected_hosts import in_cluster
from bootstrap.model.change import Change
from bootstrap.model.network_plugins import plugins_in
from bootstrap.model.roster import Host

OWN_CNI = "set `network: none` in the Cluster document and add a CNI, as `kubewright init --network flannel` does"
CONFLIST = "/etc/cni/net.d/10-kubewright.conflist"
# What a cloud writes into its machines' firmware. Azure has only its asset tag, as Hyper-V's vendor is the same.
CLOUDS = {
    "Amazon EC2": "AWS",
    "Google": "Google Cloud",
    "7783-7084-3265-9085-8269-3286-77": "Azure",
    "OracleCloud": "Oracle Cloud",
    "Alibaba Cloud": "Alibaba Cloud",
    "DigitalOcean": "DigitalOcean",
    "Hetzner": "Hetzner Cloud",
    "OpenStack": "OpenStack",
}


@check
def routed_has_ipv4(change: Change) -> Iterator[Finding]:
    """The routed network gives pods IPv4 addresses and nothing else."""
    networks = change.network.ranges if change.network.routed else ()
    if six := [str(network) for network in networks if network.version == 6]:
        message = f"the routed network does not carry IPv6, and the cluster has {' and '.join(six)}"
        yield finding("routed-needs-ipv4", message, OWN_CNI, **change.spec.at("Cluster", "network"))


def _is_neighbour(host: Host, other: Host) -> bool:
    covering = [route for route in host.facts.routes if ip_address(other.ip or "") in route.destination]
    return bool(covering) and max(covering, key=lambda route: route.destination.prefixlen).via is None


@check
def routed_nodes_share_a_subnet(change: Change) -> Iterator[Finding]:
    """A route to a node's pods names that node as its gateway, which the kernel refuses unless it is a neighbour."""
    hosts = [host for host in in_cluster(change) if host.ip and host.interface] if change.network.routed else []
    for host in hosts[1:]:
        if not (_is_neighbour(host, hosts[0]) and _is_neighbour(hosts[0], host)):
            message = (
                f"the routed network needs one subnet, and {host.ip} shares none with {hosts[0].ip} of {hosts[0].name}"
            )
            fix = f"set each host's `nodeIP` to an address in one subnet; or {OWN_CNI}"
            yield finding("routed-needs-one-subnet", message, fix, host=host.address)


@check
def routed_is_not_on_a_cloud(change: Change) -> Iterator[Finding]:
    """Most clouds drop packets whose addresses they did not give out, so pods cannot cross nodes."""
    for host in change.roster.joining if change.network.routed and len(change.roster.hosts) > 1 else ():
        firmware = " ".join(
            host.facts.files.get(f"/sys/class/dmi/id/{name}", "") for name in ("sys_vendor", "chassis_asset_tag")
        )
        if cloud := next((name for mark, name in CLOUDS.items() if mark in firmware), None):
            message = f"it runs on {cloud}, which by default drops the routed network's packets between nodes"
            fix = f"have the cloud let the pod range through; or {OWN_CNI}"
            yield finding("routed-on-cloud", message, fix, host=host.address)


@check
def routed_is_the_only_network(change: Change) -> Iterator[Finding]:
    """A runtime uses only the first CNI config by name, so two networks on a node break one of them."""
    if change.network.routed and (plugins := plugins_in(change.workload_images)):
        message = f"the file brings {' and '.join(sorted(plugins))}, and the routed network would be set up beside it"
        fix = "set `network: none` in the Cluster document"
        yield finding("cni-conflict", message, fix, **change.spec.at("Cluster", "network"))
    for host in in_cluster(change) if change.network.routed else ():
        configs = sorted(
            path for path in host.facts.files if re.fullmatch(r"/etc/cni/net.d/.*\.(conf|conflist|json)", path)
        )
        if configs and not host.managed and CONFLIST not in configs:
            message = f"its pods are on the network of {configs[0]}, and the routed network would be set up beside it"
            yield finding("cni-conflict", message, "set `network: none` in the Cluster document", host=host.address)
        elif first := [path for path in configs if path < CONFLIST]:
            whose = "is left from another network" if host.joins else "belongs to another network"
            fix = " && ".join(shlex.join(["mv", path, f"{path}.disabled"]) for path in first)
            yield finding(
                "cni-conflict", f"{first[0]} {whose}, and comes before the routed one", fix, host=host.address
            )
