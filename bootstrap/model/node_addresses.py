"""The addresses that a Node is given."""

from bootstrap.model.change import Change
from bootstrap.model.roster import Host


def second_ip(change: Change, host: Host) -> str | None:
    """Given one address, a kubelet reports no other, and the node's own pods then lack the second family."""
    families = {subnet.version for subnet in change.network.ranges} - {change.spec.primary_services.version}
    addresses = host.interface.addresses if host.interface else ()
    return next((str(address.ip) for address in addresses if address.version in families), None)


def addresses_of(change: Change, host: Host) -> list[str]:
    return list(filter(None, (host.ip, second_ip(change, host))))
