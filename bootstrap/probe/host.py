"""What is known of one host."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from ipaddress import IPv4Interface, IPv4Network, IPv6Interface, IPv6Network
from typing import Any, NoReturn

from bootstrap.core.versions import Version

Address = IPv4Interface | IPv6Interface
Network = IPv4Network | IPv6Network
CA = "/etc/kubernetes/pki/ca.crt"
SERVING = "/etc/kubernetes/pki/apiserver.crt"
ADMIN = "/etc/kubernetes/admin.conf"
STATE = "/var/lib/kubewright/state.json"
SYSCTL_FILE = "/etc/sysctl.d/90-kubewright.conf"
RESOLV_CONF, RESOLVED = "/etc/resolv.conf", "/run/systemd/resolve/resolv.conf"
KUBELET_CONFIG = "/var/lib/kubelet/config.yaml"
INSTANCE_CONFIG = "/var/lib/kubelet/instance-config.yaml"


def socket_path(endpoint: object) -> str:
    """The same for each way to write one runtime's socket."""
    return str(endpoint).removeprefix("unix://").removeprefix("/var")


@dataclass(frozen=True)
class Unknown:
    """In place of a fact that the probe could not read. A program that is not installed gives an empty fact."""

    reason: str

    def __bool__(self) -> NoReturn:
        raise TypeError(f"an unknown fact is neither true nor false: {self.reason}")


@dataclass(frozen=True)
class Os:
    id: str
    version: str
    name: str


@dataclass(frozen=True)
class Interface:
    name: str
    mac: str | None
    mtu: int
    addresses: tuple[Address, ...]


@dataclass(frozen=True)
class Route:
    destination: Network
    via: str | None
    device: str | None


@dataclass(frozen=True)
class Unit:
    exists: bool = False
    active: bool = False
    sub_state: str = "dead"
    enabled: bool = False
    environment: str = field(default="", repr=False)


@dataclass(frozen=True)
class Disk:
    device: int
    size: int
    free: int
    executable: bool
    writable: bool
    inodes: int = 0
    """0 where the file system has no fixed number."""
    free_inodes: int = 0
    owner: int = 0
    """The uid of the folder, if it exists."""
    type: str = ""
    """As mount shows it."""


@dataclass(frozen=True)
class Runtime:
    name: str
    """containerd, cri-o, cri-dockerd or dockershim."""
    socket: str
    version: Version | None
    cri: str | None
    """The CRI version that answered on the socket; None if none did."""
    error: str | None = None
    running: bool = False
    spawned_by_docker: bool = False
    config_path: str | None = None
    files: Mapping[str, str] = field(default_factory=dict, repr=False)
    images: frozenset[str] = frozenset()
    systemd_cgroup: bool | None = None
    """The running value, where the runtime tells it; so too `pause_image`."""
    pause_image: str | None = None

    @property
    def endpoint(self) -> str:
        return f"unix://{self.socket}"

    @property
    def unit(self) -> str:
        return {"containerd": "containerd", "cri-o": "crio"}.get(self.name, "docker")


@dataclass(frozen=True)
class Kubelet:
    path: str
    installed: Version | None
    running: Version | None
    flags: tuple[tuple[str, str], ...]
    """Those of the running process."""
    unit_text: str
    """The unit and its drop-ins, as `systemctl cat` shows them."""
    files: Mapping[str, str] = field(repr=False)
    """Its environment files, and the config and resolver files that its flags name."""
    config: Mapping[str, Any] = field(repr=False)


@dataclass(frozen=True)
class StaticPod:
    path: str
    name: str
    image: str
    flags: tuple[tuple[str, str], ...] = field(repr=False)
    manifest: Mapping[str, Any] = field(repr=False)

    @property
    def version(self) -> Version | None:
        return Version.search(self.image.partition("@")[0].rpartition(":")[2])


@dataclass(frozen=True)
class Certificate:
    path: str
    subject: str
    names: tuple[str, ...]
    not_before: datetime
    not_after: datetime
    key_hash: str
    """As kubeadm pins a CA: `sha256:` and the hash of the public key."""


@dataclass(frozen=True)
class ApiServer:
    url: str
    version: Version | None
    error: str | None
    """None when it is ready."""


@dataclass(frozen=True)
class EtcdPeer:
    id: int
    name: str
    """Empty for a member that was added and never started."""
    peer_url: str
    learner: bool


@dataclass(frozen=True)
class Etcd:
    """The member that this host's API server uses."""

    error: str | None
    version: Version | None = None
    id: int = 0
    leader: int = 0
    size: int = 0
    size_in_use: int = 0
    members: tuple[EtcdPeer, ...] = ()
    alarms: tuple[str, ...] = ()

    @property
    def healthy(self) -> bool:
        return self.error is None and self.leader != 0


@dataclass(frozen=True)
class Package:
    form: str
    """deb or rpm."""
    version: str
    held: bool


@dataclass(frozen=True)
class State:
    """Kubewright's own record on the host."""

    format: int = 1
    begun: frozenset[str] = frozenset()
    finished: frozenset[str] = frozenset()
    files: frozenset[str] = frozenset()
    images: frozenset[str] = frozenset()
    """Those that Kubewright brought."""
    listed: frozenset[str] = frozenset()
    """Those of `files` that go when they leave the config."""


@dataclass(frozen=True)
class FileFacts:
    sha256: str = field(repr=False)
    mode: int
    text: str | None = field(repr=False)
    """None for one that may hold a secret."""


@dataclass(frozen=True)
class SettingsFacts:
    """How a host stands with its `files`, `sysctls`, `kernelModules` and `packages`."""

    files: Mapping[str, FileFacts] = field(default_factory=dict)
    listed: Sequence[str] = ()
    """The files that it got from the config."""
    sysctls: Mapping[str, str | None] = field(default_factory=dict)
    unloaded: Sequence[str] = ()
    lacks_packages: bool = False
    refusals: Mapping[str, str] = field(default_factory=dict)
    """Why a path, a parameter or a module cannot be had. The package manager's answer has no name."""


@dataclass(frozen=True)
class HostFacts:
    address: str
    ssh_address: str | None
    """The host's own address that the connection came to."""
    python: str
    hostname: str
    arch: str
    kernel: str
    os: Os
    cpus: int
    memory: int
    free_inotify: int | None
    """The inotify instances that root can still get, counted up to 8."""
    fixed_conntrack_max: int | None
    """The kernel's limit, where this host cannot change it, as in a container."""
    clock: tuple[float, float]
    """The least and the most by which its clock can be ahead of the controller's, in seconds."""
    interfaces: tuple[Interface, ...]
    routes: tuple[Route, ...]
    """All but `pod_routes`."""
    pod_routes: tuple[str, ...]
    """The routed network's, each as its range and its gateway. There is one for every other node."""
    listening: frozenset[int]
    tools: Mapping[str, str]
    units: Mapping[str, Unit]
    disks: Mapping[str, Disk]
    paths: frozenset[str]
    files: Mapping[str, str] = field(repr=False)
    local_ips: frozenset[str]
    """Those on the loopback device too."""
    iptables_rules: str | Unknown = field(repr=False)
    ufw_status: str | Unknown = field(repr=False)
    kernel_config: str | Unknown = field(repr=False)
    swap_units: Mapping[str, str] | Unknown
    """Each unit file's state."""
    firewalld: Mapping[str, str] | None = field(repr=False)
    runtimes: Mapping[str, Runtime]
    kubelet: Kubelet | None
    kubeadm: Version | None
    kubectl: Version | None
    runc: Version | None
    cni_plugins: Version | None
    packages: Mapping[str, Package]
    static_pods: tuple[StaticPod, ...]
    certificates: Mapping[str, Certificate]
    kubeconfigs: Mapping[str, str]
    """A kubeconfig's path, and its server."""
    api: ApiServer | None
    etcd: Etcd | None
    encryption_keys: tuple[str, ...]
    """The names in the EncryptionConfiguration that Kubewright manages, `identity` among them. No secret is read."""
    state: State
    lock: str | None
    unread: Mapping[str, str]
    """Every part or command that could not be read, and why. Each is a blocker."""

    @property
    def addresses(self) -> tuple[Address, ...]:
        return tuple(address for interface in self.interfaces for address in interface.addresses)

    @property
    def ca_hash(self) -> str | None:
        return self.certificates[CA].key_hash if CA in self.certificates else None

    @property
    def kubelet_flags(self) -> tuple[tuple[str, str], ...]:
        """Those of the running kubelet."""
        return self.kubelet.flags if self.kubelet else ()

    @property
    def cgroup_v2(self) -> bool:
        return "/sys/fs/cgroup/cgroup.controllers" in self.files

    @property
    def uptime(self) -> float:
        return float(self.files.get("/proc/uptime", "inf").split()[0])

    @property
    def swaps(self) -> tuple[str, ...]:
        return tuple(line.split()[0] for line in self.files.get("/proc/swaps", "").splitlines()[1:] if line.strip())

    @property
    def ufw_is_active(self) -> bool:
        return isinstance(self.ufw_status, str) and self.ufw_status.startswith("Status: active")

    @property
    def kubeadm_is_running(self) -> bool:
        return self.unit("kubewright-kubeadm").sub_state in ("start", "running")

    def sysctl(self, key: str) -> str:
        return self.files.get(f"/proc/sys/{key.replace('.', '/')}", "").strip()

    def unit(self, name: str) -> Unit:
        return self.units.get(name, Unit())

    @property
    def resolver_file(self) -> str:
        """The one that kubeadm would give this host's kubelet."""
        return RESOLVED if self.unit("systemd-resolved").active and RESOLVED in self.files else RESOLV_CONF

    @property
    def has_joined(self) -> bool:
        return "/etc/kubernetes/kubelet.conf" in self.paths

    def static_pod(self, name: str) -> StaticPod | None:
        """The one in the file that kubeadm writes; a stray copy may have the same name."""
        return next((pod for pod in self.static_pods if pod.path.endswith(f"/{name}.yaml")), None)
