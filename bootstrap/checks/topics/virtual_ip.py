"""Whether the control planes can hold `virtualIP`, and whether the cluster can do without the one that they hold."""

from collections.abc import Iterator

from bootstrap.checks.registry import check
from bootstrap.core.findings import Finding, finding
from bootstrap.model.affected_hosts import in_cluster
from bootstrap.model.change import Change
from bootstrap.model.host_settings import pending
from bootstrap.model.port_checks import endpoint_address
from bootstrap.model.virtual_ip import address_on, interface_for, is_new


@check
def virtual_ip_is_on_the_subnet(change: Change) -> Iterator[Finding]:
    """It is announced by ARP, which passes no router."""
    address, place = change.spec.cluster.virtual_ip, change.spec.at("Cluster", "virtualIP")
    for host in (host for host in in_cluster(change) if host.control_plane):
        if address and not interface_for(host, address):
            subnets = ", ".join(sorted({str(own.network) for own in host.facts.addresses if own.version == 4}))
            message = f"the virtual IP {address} is on none of its subnets: {subnets or 'it has none for IPv4'}"
            fix = "choose an address on a subnet that all control planes share; else use a load balancer"
            yield finding("virtual-ip-off-subnet", message, fix, host=host.address, **place)


@check
def virtual_ip_is_free(change: Change) -> Iterator[Finding]:
    if not is_new(change):
        return
    address, hosts = change.spec.cluster.virtual_ip, change.roster.hosts
    owners = [f"the host {host.address}" for host in hosts if address in host.facts.local_ips]
    macs = (pending(change, host).now.refusals.get("virtualIP") for host in hosts if host.control_plane)
    owners += (f"the MAC address {mac}" for mac in macs if mac)
    if owners:
        fix = "choose a free address; or stop what holds it, such as keepalived or a kube-vip of your own"
        message = f"{address} is in use already, by {owners[0]}"
        yield finding("virtual-ip-taken", message, fix, **change.spec.at("Cluster", "virtualIP"))


@check
def old_virtual_ip_is_not_in_use(change: Change) -> Iterator[Finding]:
    """Kubewright moves the nodes that use its own name for the API. It cannot see any other client."""
    for address in sorted({*filter(None, map(address_on, change.roster.members))} - {change.spec.cluster.virtual_ip}):
        fix = f"write `virtualIP: {address}` again"
        if change.endpoint_name:
            users = "every kubeconfig that `kubewright kubeconfig` gave out leads there"
            fix += "; or move those clients first, and add --ignore virtual-ip-in-use"
        elif endpoint_address(change)[0] == address:
            users = "it is the controlPlaneEndpoint, by which every node reaches the API"
        else:
            users = f"the controlPlaneEndpoint, {change.endpoint}, may lead there"
            fix += "; or have that lead elsewhere first, and add --ignore virtual-ip-in-use"
        message = f"the virtual IP {address} would go, and {users}"
        yield finding("virtual-ip-in-use", message, fix, **change.spec.at("Cluster", "virtualIP"))
