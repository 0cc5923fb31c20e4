"""The addresses that a Node is given."""

from ipaddress import ip_address, ip_network

from bootstrap.model.change import Change
from bootstrap.model.roster import Host


def second_ip(change: Change, host: Host) -> str | None:
    """Given one address, a kubelet reports no other, and the node's own pods then lack the second family."""
    families = {subnet.version for subnet in change.network.ranges} - {change.spec.primary_services.version}
    addresses = host.interface.addresses if host.interface else ()
    return next((str(address.ip) for address in addresses if address.version in families), None)


def addresses_of(change: Change, host: Host) -> list[str]:
    """Those that its serving certificate may name. A kubelet can claim any, and none must pass for the API's."""
    apis = {change.spec.cluster.virtual_ip, None if host.control_plane else change.endpoint.partition(":")[0]}
    services = list(map(ip_network, change.spec.service_subnet.split(",")))
    own = (ip for ip in (host.ip, second_ip(change, host)) if ip and ip in host.facts.local_ips and ip not in apis)
    return [ip for ip in own if not any(ip_address(ip) in subnet for subnet in services)]
