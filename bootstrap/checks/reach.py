"""Which connections the hosts are asked to try before a change."""

from urllib.parse import urlsplit

from bootstrap.artifacts.references import Reference
from bootstrap.artifacts.registries import registry_url
from bootstrap.checks.change import Change
from bootstrap.probe.roster import Host

KUBELET_PORT = 10250
ETCD_PORTS = (2379, 2380)


def reach_targets(change: Change) -> dict[str, list[tuple[str, int]]]:
    """Nothing, unless hosts join or pull: a cluster that runs has shown that its ports are open."""
    hosts = change.roster.hosts
    targets: dict[str, list[tuple[str, int]]] = {host.address: [] for host in hosts}
    joining = set(change.roster.joining)
    for first in (host for host in hosts if host.control_plane):
        for other in hosts:
            if other is not first and {first, other} & joining and first.ip and other.ip:
                targets[first.address].append((other.ip, KUBELET_PORT))
                ports = (change.spec.api_port, *(ETCD_PORTS if other.control_plane else ()))
                targets[other.address] += [(first.ip, port) for port in ports]
    for host in hosts if change.upgrading else joining:
        targets[host.address] += [*registries(change), *own_endpoint(change, host)]
    return targets


def own_endpoint(change: Change, host: Host) -> list[tuple[str, int]]:
    if change.endpoint_name or not change.endpoint or host not in change.roster.joining:
        return []
    parts = urlsplit(f"//{change.endpoint}")
    return [(parts.hostname or "", parts.port or change.spec.api_port)]


def registries(change: Change) -> list[tuple[str, int]]:
    """Where the runtimes will connect to pull: the proxy, if there is one."""
    if not change.supplies.online:
        return []
    cluster, images = change.spec.cluster, change.images(change.target)
    names = {Reference.parse(name).registry for name in (*images.control_plane, *images.every_node)}
    urls = {registry_url(cluster.mirrors, name) for name in names}
    proxies = {"http": cluster.proxy.http, "https": cluster.proxy.https}
    ends = [urlsplit(proxies.get(urlsplit(url).scheme) or url) for url in urls]
    return sorted({(end.hostname or "", end.port or (443 if end.scheme == "https" else 80)) for end in ends})
