"""What each module takes. The planners build these and the modules receive them, so mypy holds both to one shape.

`decode` reads the annotations on the host, so they are written as Python 3.8 can evaluate them.
"""

from dataclasses import dataclass, field
from typing import Any, Generic, Mapping, Optional, Sequence, TypedDict, TypeVar

from .kw_contract import Data
from .kw_operations import Entry, Operation, Recorded

S = TypeVar("S")
Argv = Sequence[str]


class SourceFile(TypedDict):
    path: str
    sha256: str


@dataclass(frozen=True)
class File(Data):
    path: str
    content: str
    mode: int


@dataclass(frozen=True)
class Archive(Data):
    path: str
    into: str


@dataclass(frozen=True)
class Command(Data):
    argv: Argv
    undo: Argv = ()


@dataclass(frozen=True)
class Install(Data):
    programs: Mapping[str, str]
    """Each path, and the staged file for it."""
    command: Argv = ()
    """The package manager's. If there is one, it places all of `programs`."""
    held: Sequence[str] = ()
    """dpkg drops a package's hold when it is given the file."""


@dataclass(frozen=True)
class Routes(Data):
    """Every host is given the same table, and leaves out its own line."""

    path: str
    table: str = ""
    own_line: str = ""

    def file(self) -> File:
        return File(self.path, f"\n{self.table}".replace(f"\n{self.own_line}\n", "\n")[1:], 0o644)


@dataclass(frozen=True)
class Configure(Data):
    operation: Operation
    archives: Sequence[Archive] = ()
    installs: Sequence[Install] = ()
    files: Sequence[File] = ()
    remove: Sequence[str] = ()
    commands: Sequence[Command] = ()
    enable: Sequence[str] = ()
    restart: Sequence[str] = ()
    runtime: Optional[str] = None
    """The CRI endpoint that must answer afterwards."""
    routes: Optional[Routes] = None


@dataclass(frozen=True)
class UploadedFile(Data, Generic[S]):
    source: S
    """An artifact in a plan, and a `SourceFile` from when its step starts."""
    path: str
    packed: bool = False


@dataclass(frozen=True)
class Upload(Data, Generic[S]):
    files: Sequence[UploadedFile[S]]
    temporary: bool = False
    """They need not survive a power cut, and the host's state does not change."""
    registries: Optional[Mapping[str, str]] = None
    """Their certificates, by ADDRESS:PORT. The files are fetched from there, and nothing has been sent."""


@dataclass(frozen=True)
class RegistryFolder(Data):
    folder: str


@dataclass(frozen=True)
class Registry(Data, Generic[S]):
    program: str
    server: str
    certificate: str
    key: str
    blobs: Sequence[UploadedFile[S]]


@dataclass(frozen=True)
class Images(Data, Generic[S]):
    runtime: str
    names: Sequence[S]
    archives: Optional[Mapping[str, Sequence[Argv]]] = None
    """By path, the commands that load each. Without them the images are pulled."""
    logins: Optional[Mapping[str, Sequence[str]]] = None
    """By image: a server, a user and a password."""
    unpin: Optional[Mapping[str, Argv]] = None
    """By image, the command that lets the kubelet delete it."""


@dataclass(frozen=True)
class KubeadmCheck(Data):
    program: str
    config: str
    validate: bool
    images: Sequence[str]


@dataclass(frozen=True)
class FlagCheck(Data):
    name: str
    argv: Argv


@dataclass(frozen=True)
class ValidateConfig(Data):
    kubeadm: Sequence[KubeadmCheck] = ()
    programs: Sequence[FlagCheck] = ()


@dataclass(frozen=True)
class Kubeadm(Data):
    argv: Argv
    operation: Recorded
    """Begun in the host's state until kubeadm has succeeded."""
    config: Optional[str] = None
    also_begins: Sequence[Recorded] = ()
    """Later steps finish these."""
    hosts_line: Optional[str] = None
    keep_kubelet_for: Optional[str] = None
    """The label under which the kubelet's files are kept for a rollback."""
    runtime: Optional[str] = None
    """The CRI endpoint, where kubeadm replaces static pods."""


@dataclass(frozen=True)
class KubeadmCommand(Data):
    argv: Argv
    config: str


@dataclass(frozen=True)
class KubeadmPhases(Data):
    kubeadm: str
    config: str
    phases: Sequence[Argv]


@dataclass(frozen=True)
class JoinToken(Data):
    token: str
    upload_certs: Optional[KubeadmCommand] = None
    minutes: int = 30


@dataclass(frozen=True)
class ControlPlaneVersion(Data):
    runtime: str
    version: str
    steady: float = 5
    """For how many seconds no container may restart."""


@dataclass(frozen=True)
class ComponentRestart(Data):
    components: Sequence[str]
    running: ControlPlaneVersion
    also_begins: Sequence[Entry] = ()
    """A later step finishes these."""


@dataclass(frozen=True)
class HostSettings(Data):
    files: Sequence[File] = ()
    secrets: Sequence[str] = ()
    """The paths of those that no hash may give away."""
    release: Sequence[str] = ()
    """Removed, or put back as they were before Kubewright wrote them."""
    packages: Sequence[str] = ()
    modules: Sequence[str] = ()
    sysctls: Mapping[str, str] = field(default_factory=dict)
    restart: Optional[ComponentRestart] = None


@dataclass(frozen=True)
class WaitNode(Data):
    node: str
    version: Optional[str] = None
    ready: bool = True
    """False only uncordons."""
    ignored_daemon_sets: Sequence[str] = ()
    """Their pods on this node were not ready before the run either."""


@dataclass(frozen=True)
class Drain(Data):
    node: str
    seconds: int
    flags: Argv
    after_proxy: bool = False


NODE_VARIABLE = "KUBEWRIGHT_NODE"


@dataclass(frozen=True)
class ShellCommand(Data):
    name: str
    """For a message: `the command`."""
    line: str
    node: str
    seconds: int
    once: Optional[str] = None
    """Once it has succeeded under this word, it is not repeated until the node is `Maintained`."""


@dataclass(frozen=True)
class Reboot(Data):
    always: bool


@dataclass(frozen=True)
class WaitKubelet(Data):
    node: str
    control_plane: str
    """The version, whose minor the kubelet at `program` must not be ahead of."""
    program: Optional[str] = None
    health: Optional[str] = None


@dataclass(frozen=True)
class Maintained(Data):
    entry: Optional[Entry] = None
    """None: the roll is over."""


@dataclass(frozen=True)
class KubeletEdit(Data):
    fields: Mapping[str, Any]
    """Top-level fields of its config. None removes one."""
    flags: Mapping[str, Sequence[str]]
    unstored: Sequence[Entry]


@dataclass(frozen=True)
class Kubelet(Data):
    label: str
    """Names the copy of its files that a rollback uses."""
    health: Optional[str] = None
    install: Optional[Install] = None
    edit: Optional[KubeletEdit] = None
    ready: Optional[WaitNode] = None
    """It is rolled back too if its Node does not come to this."""
    health_before: Optional[str] = None
    """With an edit, `health` once that is put back."""
    runtime: Optional[str] = None
    """Of a control plane whose kubelet is of another minor, and so starts every static pod anew."""


@dataclass(frozen=True)
class ReplaceRuntime(Data):
    entries: Sequence[Entry]
    runtime: str
    node: str
    archives: Sequence[Archive]
    install: Optional[Install] = None
    files: Sequence[File] = ()
    containerd: Optional[str] = None
    """If it is replaced, the version that it must then report."""


@dataclass(frozen=True)
class Manifest(Data):
    name: str
    phase: Argv = ()
    """kubeadm's, which writes it anew."""
    image: Optional[str] = None
    """Without a phase, only this changes."""


@dataclass(frozen=True)
class Certificates(Data):
    folder: str
    scratch: str
    names: Sequence[str]
    config: str


@dataclass(frozen=True)
class ControlPlane(Data):
    manifests: Sequence[Manifest]
    running: ControlPlaneVersion
    kubeadm: str = ""
    config: str = ""
    unstored: Sequence[Entry] = ()
    """Begun until the configuration is stored, unless all is rolled back."""
    also_begins: Sequence[Recorded] = ()
    """These stay even then."""
    certificates: Optional[Certificates] = None


@dataclass(frozen=True)
class KubeProxy(Data):
    kubeadm: str
    config: str
    unstored: Entry


@dataclass(frozen=True)
class UpdateState(Data):
    drop: Sequence[Operation]
    """No longer begun, whatever their subjects."""


@dataclass(frozen=True)
class Endpoint(Data):
    hosts_line: str
    url: str
    runtime: str


@dataclass(frozen=True)
class Haproxy(Data):
    socket: str
    commands: Sequence[str]


@dataclass(frozen=True)
class VirtualIp(Data):
    runtime: str
    address: str
    port: int
    manifest: Optional[str] = None
    """None removes kube-vip."""
    wait: bool = True
    """False while there is no API server to hold an election through."""
    hand_over: bool = False
    """Only have another control plane take the address."""


@dataclass(frozen=True)
class Encryption(Data):
    providers: Sequence[str]
    """The names of keys, and `identity`. The first is written with. None at all removes the file."""
    keys: Mapping[str, str] = field(default_factory=dict)
    """By name, the secrets that another control plane has."""
    make: Optional[str] = None
    """The name of a key that no control plane has."""
    restart: Optional[ControlPlaneVersion] = None
    rewrite: bool = False
    """Only store every Secret anew, with the first provider."""


@dataclass(frozen=True)
class Approver(Data):
    files: Sequence[File] = ()
    """With none, the timer is removed."""
    confirm: Optional[Sequence[str]] = None
    """The Nodes whose kubelets must come to serve with their new certificates. None leaves that to a later step."""


@dataclass(frozen=True)
class KubectlCommand(Data):
    words: Argv
    stdin: str = ""


@dataclass(frozen=True)
class Kubectl(Data):
    commands: Sequence[KubectlCommand]


@dataclass(frozen=True)
class Helm(Data):
    helm: str
    """The archive that holds the program as `member`."""
    member: str
    name: str
    namespace: str
    chart: str = ""
    """With none, the release is uninstalled."""
    values: str = ""
    label: str = ""


@dataclass(frozen=True)
class ProofPods(Data):
    kubelets: Mapping[str, str]
    """Each node's version."""
    images: Mapping[str, str]
    """Each system container's image."""
    pause: Mapping[str, str]
    """The image for each node that gets a pod."""
    port: int


@dataclass(frozen=True)
class ProofTraffic(Data):
    node: str
    port: int
    name: str
    api: Optional[str] = None
    dns: Optional[str] = None
    pods: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """This node's and its peers'. The playbook adds them and `service`, from the result of `ProofPods`."""
    service: Optional[str] = None


@dataclass(frozen=True)
class Cleanup(Data):
    stale: Sequence[str] = ()
    proven: bool = False


@dataclass(frozen=True)
class Backup(Data):
    paths: Sequence[str]
    etcd_tools: Optional[str] = None


@dataclass(frozen=True)
class ScheduledBackup(Data):
    """Kept on the host, for the timer's program."""

    cluster: str
    node: str
    folder: str
    keep: int
    recipients: Sequence[str]
    programs: Mapping[str, str]
    """The versions of those that it was given."""
    control_planes: Mapping[str, str]
    """Their addresses, by name."""


@dataclass(frozen=True)
class BackupSchedule(Data):
    files: Sequence[File] = ()
    etcd_tools: Optional[str] = None
    age: Optional[str] = None


@dataclass(frozen=True)
class RestoreFiles(Data):
    archive: str
    paths: Sequence[str]
    etcd_folder: Optional[str] = None


@dataclass(frozen=True)
class RestoreEtcd(Data):
    archive: str
    etcd_tools: str
    flags: Argv


@dataclass(frozen=True)
class StopNode(Data):
    runtime: str
    control_plane: bool


@dataclass(frozen=True)
class RestoreNode(Data):
    archive: Optional[str] = None
    install: Optional[Install] = None
    server: Optional[str] = None
    """The API's URL, if the kubelet has another."""
    keys_from: Optional[str] = None
    """The archive with the snapshot, whose Secrets only that archive's keys can read."""


@dataclass(frozen=True)
class KubeletCert(Data):
    pem: str


@dataclass(frozen=True)
class EtcdMember(Data):
    name: str
    ip: Optional[str] = None


@dataclass(frozen=True)
class DeleteNode(Data):
    node: str
    member: Optional[EtcdMember] = None


@dataclass(frozen=True)
class Reset(Data):
    runtime: str
    argv: Optional[Argv] = None
    config: Optional[str] = None
    etcd_data: Optional[str] = None
    everything: bool = False
    keep_authorities: bool = False
    virtual_ip: Optional[str] = None
    """kubeadm kills kube-vip, which then leaves it on the interface."""


@dataclass(frozen=True)
class RehearsalFolder(Data):
    folder: str
    disk: int = 0
    """With `memory`, the bytes that must be spare. Without, the folder is only removed."""
    memory: int = 0


@dataclass(frozen=True)
class RehearsedKubelet(Data):
    version: str
    program: str
    flags: Argv
    files: Mapping[str, str]
    reads: Sequence[str]
    cgroup_v2: bool
    kubeadm: Optional[KubeadmPhases] = None
    """On a host that has yet to join, these write the kubelet's files first."""
    removed: Sequence[str] = ()
    runtime: str = "unix:///run/containerd/containerd.sock"


@dataclass(frozen=True)
class RehearsedProxy(Data):
    version: str
    image: str
    archive: str
    config: str
    node: str


@dataclass(frozen=True)
class FirstStart(Data):
    node: str
    phases: Sequence[Argv]
    """Those of kubeadm's that need the API."""
    pods: Mapping[str, str]
    """The add-ons that these install, each with its pods' label `k8s-app`."""
    coredns: Optional[str] = None
    resolver: str = ""
    """CoreDNS's image, and the text of its resolv.conf."""


@dataclass(frozen=True)
class RehearsedControlPlane(Data):
    version: str
    images: Mapping[str, str]
    archive: str
    kubeadm: str
    config: str
    phases: Sequence[Argv]
    """kubeadm's. What they do not write stays as the host has it."""
    pki: str
    reads: Sequence[str]
    files: Mapping[str, str] = field(default_factory=dict)
    """By path on the host, what the run writes first."""
    removed: Sequence[str] = ()
    kubectl: str = "kubectl"
    encrypts: bool = False
    """Whether it gets a throwaway key for Secrets, if the host has none of Kubewright's yet."""
    read_back: bool = False
    first_start: Optional[FirstStart] = None
    join: bool = False
    """Whether it is asked what a joining node would ask."""
    writes: Sequence[Mapping[str, Any]] = ()


@dataclass(frozen=True)
class RehearsedBackup(Data):
    version: str
    archive: str
    images: Mapping[str, str]
    image_archive: str
    manifests: Mapping[str, Any]


@dataclass(frozen=True)
class Rehearse(Data):
    folder: str
    kubelets: Sequence[RehearsedKubelet]
    control_planes: Sequence[RehearsedControlPlane]
    memory: int
    seconds: int
    etcd_tools: Optional[str] = None
    """Without them there is no snapshot, and etcd starts empty."""
    backup: Optional[RehearsedBackup] = None
    proxy: Optional[RehearsedProxy] = None
    addresses: Sequence[str] = ()
    """For the sandbox's own loopback device."""
