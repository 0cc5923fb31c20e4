"""The address that kube-vip holds for the API, as the file wants it and as the hosts have it."""

from collections.abc import Iterable
from dataclasses import replace
from ipaddress import ip_address

from bootstrap.model.change import Change
from bootstrap.model.roster import Host
from playbooks.module_utils.kw_kube import KUBE_VIP


def address_on(host: Host) -> str | None:
    """The one in this host's manifest."""
    if not (pod := host.facts.static_pod(KUBE_VIP.stem)):
        return None
    variables = pod.manifest["spec"]["containers"][0].get("env") or ()
    return next((str(variable.get("value")) for variable in variables if variable.get("name") == "address"), None)


def address_among(hosts: Iterable[Host]) -> str | None:
    """That of the first host that has one."""
    return next(filter(None, map(address_on, hosts)), None)


def interface_for(host: Host, address: str) -> str | None:
    """The one on whose subnet the address is; that of the node's IP, if several are."""
    wanted, links = ip_address(address), filter(None, (host.interface, *host.facts.interfaces))
    for link in links:
        subnets = (own.network for own in link.addresses if own.ip != wanted)
        if any(wanted in net and wanted not in (net.network_address, net.broadcast_address) for net in subnets):
            return link.name
    return None


def is_new(change: Change) -> bool:
    """Whether the file names an address that no kube-vip of this cluster has been given."""
    address = change.spec.cluster.virtual_ip
    return address is not None and all(address_on(host) != address for host in change.roster.hosts)


def as_on_the_hosts(change: Change) -> Change:
    """For a plan that starts and stops no kube-vip: a new `virtualIP` in the file waits for `apply`."""
    held = address_among(change.roster.control_planes)
    cluster = change.spec.cluster.model_copy(update={"virtual_ip": held})
    return replace(change, spec=replace(change.spec, declared_cluster=cluster))
