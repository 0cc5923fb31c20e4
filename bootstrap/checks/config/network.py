"""The pod and service ranges, against each other and the hosts in the file."""

from collections.abc import Iterator
from ipaddress import IPv4Network, IPv6Network, ip_address, ip_network
from typing import Any

from bootstrap.config.faults import shown
from bootstrap.config.flags import flags_of
from bootstrap.config.spec import Spec
from bootstrap.config.values import is_ip
from bootstrap.core.findings import Finding, finding

Network = IPv4Network | IPv6Network

_KIND = "ClusterConfiguration"


def network_findings(spec: Spec) -> Iterator[Finding]:
    pods, services = _ranges(spec, "podSubnet", spec.pod_subnet), _ranges(spec, "serviceSubnet", spec.service_subnet)
    at_pods, at_services = (spec.at(_KIND, "networking", name) for name in ("podSubnet", "serviceSubnet"))
    at_either = at_pods if spec.get(_KIND, "networking", "podSubnet") else at_services
    for service in services:
        yield from _service_size(service, at_services)
        if pods and service.version not in {pod.version for pod in pods}:
            message = f"the service range {service} is IPv{service.version}, but pods get no such address"
            yield finding("config-subnet-family", message, "give both ranges the same IP families", **at_either)
        for pod in pods:
            if pod.version == service.version and pod.overlaps(service):
                message = f"the pod range {pod} overlaps the service range {service}"
                fix = "choose ranges that are apart, such as podSubnet 10.244.0.0/16 and serviceSubnet 10.96.0.0/12"
                yield finding("config-subnet-overlap", message, fix, **at_either)
    for pod in pods:
        yield from _pod_size(spec, pod, at_pods)
    yield from _one_mask(spec, pods)
    if services and spec.installs("coredns"):
        yield from _kubelets_dns(spec)
    if spec.declared_cluster:
        yield from _hosts_inside(spec, {"podSubnet": pods, "serviceSubnet": services})
        yield from _routed_needs(spec)
        yield from _virtual_ip(spec, [*pods, *services])


def _ranges(spec: Spec, name: str, text: str | None) -> list[Network]:
    """None where the file's own value could not be read, as the default says nothing about it."""
    unread = (_KIND, ("networking", name)) in spec.lines and name not in spec.get(_KIND, "networking", default={})
    return [ip_network(cidr) for cidr in text.split(",")] if text and not unread else []


def _controller_flags(spec: Spec) -> dict[str, str]:
    return dict(flags_of(spec, "kube-controller-manager").flags)


def _service_size(service: Network, place: dict[str, Any]) -> Iterator[Finding]:
    widest, narrowest = service.max_prefixlen - 20, service.max_prefixlen - 4
    if not widest <= service.prefixlen <= narrowest:
        size = "large" if service.prefixlen < widest else "small"
        message = f"the service range {service} is too {size} for kubeadm"
        yield finding("config-subnet-size", message, f"use a mask from /{widest} to /{narrowest}", **place)


def _pod_size(spec: Spec, pod: Network, place: dict[str, Any]) -> Iterator[Finding]:
    flags = _controller_flags(spec)
    if pod.num_addresses < 14:
        message = f"the pod range {pod} is too small for kubeadm"
        yield finding("config-subnet-size", message, f"use a /{pod.max_prefixlen - 4} or wider", **place)
        return
    if flags.get("allocate-node-cidrs") == "false":
        return
    flag = f"node-cidr-mask-size-ipv{pod.version}"
    usual = 24 if pod.version == 4 else 64
    text = flags.get(flag) or flags.get("node-cidr-mask-size") or str(usual)
    if text not in map(str, range(1, pod.max_prefixlen + 1)):
        message = f"the controller manager's node-cidr-mask-size is no IPv{pod.version} mask"
        fix = 'write the number alone, such as "24"'
        yield finding("config-subnet-size", message, fix, **spec.at(_KIND, "controllerManager", "extraArgs"))
        return
    mask, nodes = int(text), len(spec.nodes) if spec.declared_cluster else 1
    room = 2 ** (mask - pod.prefixlen) if mask >= pod.prefixlen else 0
    other = f"or change the controller manager's {flag}"
    if room < nodes:
        message = f"the pod range {pod} has room for {room} of {nodes} nodes, as each takes a /{mask}"
        fix = f"use a /{mask - (nodes - 1).bit_length()} or wider, {other}"
        yield finding("config-subnet-size", message, fix, **place)
    elif room > 2**16:
        message = f"the pod range {pod} holds more than the 65536 node ranges of /{mask} that Kubernetes can manage"
        yield finding("config-subnet-size", message, f"use a /{mask - 16} or narrower, {other}", **place)
    elif not flags.get(flag) and not usual - 16 <= pod.prefixlen <= usual:
        message = f"kubeadm does not read node-cidr-mask-size, and refuses the pod range {pod} for nodes of /{usual}"
        yield finding("config-subnet-size", message, f"rename that flag to {flag}", **place)
    # The network and broadcast addresses and the bridge's are not given to pods.
    addresses = 2 ** (pod.max_prefixlen - mask) - 3
    most = spec.get("KubeletConfiguration", "maxPods", default=0)
    if most > addresses and spec.declared_cluster and spec.cluster.network == "routed":
        message = f"maxPods is {most}, but a node's /{mask} has addresses for {max(addresses, 0)} pods"
        yield finding("config-max-pods", message, f"lower it, {other}", **spec.at("KubeletConfiguration", "maxPods"))


def _one_mask(spec: Spec, pods: list[Network]) -> Iterator[Finding]:
    flags = flags_of(spec, "kube-controller-manager").by_name()
    masks = [flag for name, flag in flags.items() if name.startswith("node-cidr-mask-size") and flag.value != "0"]
    fitting = [f"node-cidr-mask-size-ipv{pod.version}" for pod in pods]
    if not pods or _controller_flags(spec).get("allocate-node-cidrs") == "false":
        return
    for flag in masks:
        if flag.name not in fitting and (flag.name != "node-cidr-mask-size" or len(pods) > 1 or len(masks) > 1):
            message = f"kube-controller-manager will not start with --{flag.name} for the pod range {spec.pod_subnet}"
            yield finding("config-conflict", message, f"use only {' and '.join(fitting)}", **flag.at_name)


def _kubelets_dns(spec: Spec) -> Iterator[Finding]:
    """A link-local address is the usual place of a DNS cache on each node."""
    address = spec.primary_services.network_address + 10 if spec.primary_services.num_addresses > 10 else None
    servers = [ip_address(text) for text in spec.get("KubeletConfiguration", "clusterDNS", default=()) if text]
    if address and servers and not any(server == address or server.is_link_local for server in servers):
        message = f"pods are sent to {servers[0]} for DNS, but CoreDNS gets {address} from the service range"
        fix = f"remove `clusterDNS` or write {address}, unless you run a DNS server of your own there"
        yield finding("config-cluster-dns", message, fix, **spec.at("KubeletConfiguration", "clusterDNS"))
    domain = spec.get("KubeletConfiguration", "clusterDomain", default=spec.dns_domain)
    if domain.rstrip(".").lower() != spec.dns_domain:
        message = f"pods look for Services under {shown(domain)}, but CoreDNS serves {spec.dns_domain}"
        fix = "remove `clusterDomain`, and set networking.dnsDomain in the ClusterConfiguration"
        yield finding("config-cluster-dns", message, fix, **spec.at("KubeletConfiguration", "clusterDomain"))


def _hosts_inside(spec: Spec, ranges: dict[str, list[Network]]) -> Iterator[Finding]:
    for role, nodes in (("controlPlanes", spec.cluster.control_planes), ("workers", spec.cluster.workers)):
        for index, node in enumerate(nodes):
            if not is_ip(address := node.node_ip or node.address):
                continue
            for name, networks in ranges.items():
                for network in (cidr for cidr in networks if ip_address(address) in cidr):
                    yield finding(
                        "config-subnet-overlap",
                        f"the host's address {address} is inside the {name} {network}",
                        f"set networking.{name} in the ClusterConfiguration to a range that your site does not use",
                        host=node.address,
                        **spec.at("Cluster", role, index, "nodeIP"),
                    )


def _virtual_ip(spec: Spec, ranges: list[Network]) -> Iterator[Finding]:
    if not (address := spec.cluster.virtual_ip):
        return
    fix, place = "choose a free address on the control planes' subnet", spec.at("Cluster", "virtualIP")
    for node in (node for node in spec.nodes if address in (node.address, node.node_ip)):
        yield finding("config-conflict", f"`virtualIP` is the address of the host {node.address}", fix, **place)
    for network in (cidr for cidr in ranges if ip_address(address) in cidr):
        yield finding("config-subnet-overlap", f"`virtualIP` is inside the cluster's range {network}", fix, **place)
    name, _, port = spec.endpoint.partition(":")
    if name == address and port not in ("", str(spec.api_port)):
        message = f"nothing listens at {spec.endpoint}: the virtual IP leads to an API server's own port"
        fix = f"write {address}:{spec.api_port}"
        yield finding("config-conflict", message, fix, **spec.at(_KIND, "controlPlaneEndpoint"))


def _routed_needs(spec: Spec) -> Iterator[Finding]:
    if spec.cluster.network != "routed":
        return
    fix = "remove that, or bring your own CNI and set `network: none` in Cluster"
    if _controller_flags(spec).get("allocate-node-cidrs") == "false":
        message = "the routed network needs a pod range for each node, and allocate-node-cidrs is false"
        yield finding("config-conflict", message, fix, **spec.at(_KIND, "controllerManager", "extraArgs"))
    if not spec.installs("kube-proxy"):
        skipped = spec.skips("addon/kube-proxy")
        place = spec.at("InitConfiguration", "skipPhases") if skipped else spec.at(_KIND, "proxy", "disabled")
        message = "the routed network needs kube-proxy for Services, and the file turns it off"
        yield finding("config-conflict", message, fix, **place)
