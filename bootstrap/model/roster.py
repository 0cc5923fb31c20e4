"""Each host of the file, joined with its facts: its name, address, runtime, and where it stands with the cluster."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

from bootstrap.config.cluster import Node
from bootstrap.config.spec import Spec
from bootstrap.core.documents import mapping_in
from bootstrap.core.versions import Version
from bootstrap.knowledge import behaviours
from bootstrap.probe.cluster import NodeFacts
from bootstrap.probe.facts import Facts
from bootstrap.probe.host import INSTANCE_CONFIG, HostFacts, Interface, Network, Runtime, socket_path
from playbooks.module_utils.kw_operations import Operation

CONTAINERD_SOCKET = "/run/containerd/containerd.sock"
COMPONENTS = ("kube-apiserver", "kube-controller-manager", "kube-scheduler")
KUBELET_CERTIFICATE = "/var/lib/kubelet/pki/kubelet-client-current.pem"


class Standing(StrEnum):
    BARE = "bare"
    MEMBER = "member"
    UNFINISHED = "unfinished"
    """Kubewright's own init or join did not end. It is redone."""
    FOREIGN = "foreign"
    """It holds another cluster, or someone else's leftovers."""


@dataclass(frozen=True, eq=False)
class Host:
    entry: Node
    facts: HostFacts
    control_plane: bool
    name: str
    ip: str | None
    standing: Standing
    runtime: Runtime | None
    """None where there is none yet, or where two answer and nothing says which."""
    node: NodeFacts | None

    @property
    def address(self) -> str:
        return self.entry.address

    @property
    def endpoint(self) -> str:
        return self.runtime.endpoint if self.runtime else f"unix://{CONTAINERD_SOCKET}"

    @property
    def kubeadm_socket(self) -> str:
        """kubeadm knows dockershim only by this very path."""
        return "/var/run/dockershim.sock" if "dockershim" in self.endpoint else self.endpoint

    @property
    def interface(self) -> Interface | None:
        """The one that has the node's address."""
        return next((link for link in self.facts.interfaces if any(str(a.ip) == self.ip for a in link.addresses)), None)

    @property
    def has_its_ip(self) -> bool:
        return self.ip in self.facts.local_ips

    @property
    def joins(self) -> bool:
        """By an init or a join."""
        return self.standing in (Standing.BARE, Standing.UNFINISHED)

    @property
    def managed(self) -> bool:
        """Kubewright set this host up, or is about to. An adopted host keeps its own set-up."""
        return (
            self.standing is not Standing.MEMBER
            or Operation.PREPARE in self.facts.state.begun | self.facts.state.finished
        )

    @property
    def is_out(self) -> bool:
        """A run stopped while it was drained."""
        return bool(self.node and self.node.cordoned_by_us)

    @property
    def serves_api(self) -> bool:
        return self.standing is Standing.MEMBER and self.facts.api is not None and self.facts.api.error is None

    @property
    def kubelet_version(self) -> Version | None:
        kubelet = self.facts.kubelet
        return (kubelet.running or kubelet.installed) if kubelet else None

    @property
    def component_versions(self) -> list[Version]:
        """Those in its manifests, and the one that its API server gives."""
        pods = (self.facts.static_pod(name) for name in COMPONENTS)
        versions = [pod.version for pod in pods if pod] + [self.facts.api and self.facts.api.version]
        return [version for version in versions if version]


@dataclass(frozen=True)
class Roster:
    hosts: tuple[Host, ...]
    ca_hash: str | None

    @cached_property
    def members(self) -> tuple[Host, ...]:
        return tuple(host for host in self.hosts if host.standing is Standing.MEMBER)

    @cached_property
    def joining(self) -> tuple[Host, ...]:
        return tuple(host for host in self.hosts if host.joins)

    @cached_property
    def control_planes(self) -> tuple[Host, ...]:
        """Those that are members."""
        return tuple(host for host in self.members if host.control_plane)

    @cached_property
    def version(self) -> Version | None:
        """What the cluster runs: its oldest control plane component."""
        return min((version for host in self.control_planes for version in host.component_versions), default=None)

    @cached_property
    def newest_version(self) -> Version | None:
        """Newer than `version` only in the middle of an upgrade."""
        return max((version for host in self.control_planes for version in host.component_versions), default=None)

    @property
    def ready_api_servers(self) -> list[str]:
        """By their hosts' addresses."""
        return [host.address for host in self.control_planes if host.serves_api]

    @property
    def api_urls(self) -> dict[str, str]:
        """Ready servers first."""
        ordered = sorted(self.control_planes, key=lambda host: not host.serves_api)
        return {host.address: host.facts.api.url for host in ordered if host.facts.api}


def make_roster(spec: Spec, facts: Facts, ca_hash: str | None = None) -> Roster:
    """`ca_hash` names the cluster where no control plane is left to do so."""
    read = [(entry, facts.hosts[entry.address]) for entry in spec.nodes if entry.address in facts.hosts]
    control_planes = {entry.address for entry in spec.cluster.control_planes}
    everyone = [host for _, host in read]
    ca_hash = ca_hash or _cluster_ca(everyone, control_planes, facts)
    networks = _shared_networks(everyone)
    family = spec.primary_services.version
    hosts = []
    for entry, host in read:
        standing = _standing(host, ca_hash)
        member = standing is Standing.MEMBER
        name = (member and registered_name(host)) or entry.name or host.hostname.lower()
        node = facts.nodes.get(name)
        in_use = next(iter(node.addresses), None) if member and node else None
        ip = in_use or entry.node_ip or _node_ip(host, networks, family)
        runtime = _kubelets_runtime(host) if member else _free_runtime(entry, host)
        hosts.append(Host(entry, host, entry.address in control_planes, name, ip, standing, runtime, node))
    return Roster(tuple(hosts), ca_hash)


def registered_name(host: HostFacts) -> str | None:
    for path in (KUBELET_CERTIFICATE, "/etc/kubernetes/kubelet.conf"):
        if certificate := host.certificates.get(path):
            return certificate.subject.partition("CN=system:node:")[2].partition(",")[0] or None
    return None


def _cluster_ca(hosts: Sequence[HostFacts], control_planes: set[str], facts: Facts) -> str | None:
    """The CA that most of the file's control planes hold. An unfinished init counts once it is in use."""
    holders = Counter(host.ca_hash for host in hosts)
    votes = Counter(
        host.ca_hash
        for host in hosts
        if host.address in control_planes and host.ca_hash and host.has_joined
        if Operation.JOIN not in host.state.begun
        if Operation.INIT not in host.state.begun or holders[host.ca_hash] > 1 or _in_use(facts)
    )
    if not votes and control_planes - set(facts.hosts):
        # A control plane that does not answer must not make strangers of its workers.
        workers = (host for host in hosts if host.address not in control_planes)
        votes = Counter(host.ca_hash for host in workers if host.ca_hash and host.has_joined)
    return votes.most_common(1)[0][0] if votes else None


def _in_use(facts: Facts) -> bool:
    """A Node is Ready only once someone has given the cluster a pod network."""
    return any(node.ready for node in facts.nodes.values())


def _standing(host: HostFacts, ca_hash: str | None) -> Standing:
    ours = ca_hash is not None and host.ca_hash == ca_hash and host.has_joined
    if ours and Operation.JOIN not in host.state.begun:
        return Standing.MEMBER
    if host.state.begun & {Operation.INIT, Operation.JOIN, Operation.RESET}:
        return Standing.UNFINISHED
    pods = [pod for pod in host.static_pods if pod.name in (*COMPONENTS, "etcd")]
    leftovers = host.has_joined or pods or "/var/lib/etcd/member" in host.paths
    return Standing.FOREIGN if leftovers else Standing.BARE


def _shared_networks(hosts: Sequence[HostFacts]) -> dict[Network, int]:
    """How many hosts each subnet links. One where an address repeats, as docker0's or a NAT's does, links none."""
    addresses = Counter(address for host in hosts for address in set(host.addresses))
    repeated = {address.network for address, uses in addresses.items() if uses > 1}
    linked = Counter(address.network for address in addresses)
    return {network: 0 if network in repeated else hosts for network, hosts in linked.items()}


def _node_ip(host: HostFacts, networks: dict[Network, int], family: int) -> str | None:
    default_devices = {route.device for route in host.routes if route.destination.prefixlen == 0}
    ranked = [
        (
            (networks[address.network], str(address.ip) == host.ssh_address, interface.name in default_devices),
            str(address.ip),
        )
        for interface in host.interfaces
        for address in interface.addresses
        if address.version == family
    ]
    return max(ranked, key=lambda pair: pair[0])[1] if ranked else None


def _free_runtime(entry: Node, host: HostFacts) -> Runtime | None:
    if entry.runtime:
        return host.runtimes.get(entry.runtime)
    live = [runtime for runtime in host.runtimes.values() if runtime.cri]
    if len(live) > 1:
        return _kubelets_runtime(host) if host.kubelet_flags else None
    return live[0] if live else host.runtimes.get("containerd") or host.runtimes.get("cri-o")


def _kubelets_runtime(host: HostFacts) -> Runtime | None:
    kubelet = host.kubelet
    written = host.files.get("/var/lib/kubelet/kubeadm-flags.env", "").partition("--container-runtime-endpoint=")[2]
    endpoint = (
        dict(host.kubelet_flags).get("container-runtime-endpoint")
        or written.replace('"', " ").partition(" ")[0]
        or (kubelet and kubelet.config.get("containerRuntimeEndpoint"))
        or mapping_in(host.files.get(INSTANCE_CONFIG, "")).get("containerRuntimeEndpoint")
    )
    if not endpoint:
        old = kubelet and kubelet.installed and kubelet.installed in behaviours.DOCKERSHIM
        endpoint = "/run/dockershim.sock" if old else CONTAINERD_SOCKET
    socket = socket_path(endpoint)
    named = (runtime for runtime in host.runtimes.values() if socket_path(runtime.socket) == socket)
    return next(named, Runtime("dockershim", socket, None, None) if "dockershim" in socket else None)
