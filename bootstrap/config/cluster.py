"""The `Cluster` document: the only kind in the config file that is Kubewright's own."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field
from pydantic.alias_generators import to_camel

from bootstrap.config import cluster_values as values
from bootstrap.config import host_values

RuntimeName = Literal["containerd", "cri-o", "cri-dockerd"]


class Section(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, extra="forbid", frozen=True, use_attribute_docstrings=True)


class Ssh(Section):
    """What is left out comes from OpenSSH's own configuration."""

    user: values.SshWord | None = None
    """Who to log in as: root, or a user who may use sudo."""
    port: values.Port | None = None
    """The port of the SSH server."""
    identity_file: values.File | None = None
    """The private key to log in with."""
    proxy_jump: values.Bastions | None = None
    """A bastion, as `ssh -J` takes it."""
    config_file: values.File | None = None
    """Read in place of ~/.ssh/config."""


class Taint(Section):
    """Keeps pods off a node unless they tolerate it."""

    key: values.LabelKey
    """The taint's name."""
    value: values.LabelValue = ""
    """Its value, if it has one."""
    effect: Literal["NoSchedule", "PreferNoSchedule", "NoExecute"]
    """What happens to pods that do not tolerate it."""


class HostFile(Section):
    """A text file that Kubewright keeps on hosts."""

    path: host_values.HostPath
    """Where it is on the hosts."""
    content: str | None = Field(default=None, repr=False)
    """Its text, or a secret."""
    source: values.File | None = None
    """A file on the controller, in place of `content`."""
    mode: host_values.Mode | None = None
    """In octal. Default: 0644, and 0600 for a secret."""
    hosts: tuple[values.Word, ...] | None = None
    """Hosts, pools, `controlPlanes` or `workers`. Default: all."""


class Pool(Section):
    """What some hosts share, on top of the cluster's settings."""

    labels: dict[values.LabelKey, values.LabelValue] = {}
    """Labels to set on its Nodes."""
    taints: tuple[Taint, ...] = ()
    """Taints to set on its Nodes."""
    kubelet: dict[str, Any] = {}
    """Fields of the KubeletConfiguration that differ on its hosts."""
    containerd: dict[str, Any] = {}
    """Extra keys for containerd's config on its hosts."""
    files: tuple[HostFile, ...] = ()
    """Files for its hosts."""
    sysctls: dict[host_values.SysctlKey, host_values.SysctlValue] = {}
    """Kernel parameters for its hosts."""
    kernel_modules: tuple[host_values.Module, ...] = ()
    """Kernel modules for its hosts."""
    packages: tuple[host_values.Package, ...] = ()
    """Packages for its hosts."""


class Node(Section):
    """One host. An address alone is short for `{address: ADDRESS}`."""

    address: values.Address
    """What `ssh` is given: a host name, an address or an alias from ~/.ssh/config."""
    name: values.NodeName | None = None
    """The Node's name. Default: the host's own name, in lower case."""
    node_ip: values.Ip | None = Field(default=None, alias="nodeIP")
    """The address that the other nodes use. Default: the one by which this host reaches them."""
    pool: host_values.PoolName | None = None
    """The entry of `pools` whose settings it gets."""
    labels: dict[values.LabelKey, values.LabelValue] = {}
    """Labels to set on the Node."""
    taints: tuple[Taint, ...] | None = None
    """Taints to register with. Default: kubeadm's on a control plane, unless the file has no workers."""
    runtime: RuntimeName | None = None
    """Which runtime to use where two answer. Default: the cluster's."""
    ssh: Ssh = Ssh()
    """Settings for this host that differ from the cluster's."""


def _node_from_address(value: Any) -> Any:
    return value if isinstance(value, dict | list | Node | None) else {"address": value}


def _at_least_one(nodes: tuple[Node, ...]) -> tuple[Node, ...]:
    if not nodes:
        raise values.Unfit("a list of one host or more", "name a host, as in `controlPlanes: [cp-1]`")
    return nodes


Host = Annotated[Node, BeforeValidator(_node_from_address, json_schema_input_type=str | Node)]


class Mirrors(Section):
    """Where files and images come from when there is no bundle."""

    kubernetes: values.Url = "https://dl.k8s.io"
    """Serves kubeadm, kubelet and kubectl, laid out like dl.k8s.io."""
    github: values.Url = "https://github.com"
    """Serves the releases of containerd, runc, etcd and the CNI plugins, laid out like github.com."""
    github_raw: values.Url = "https://raw.githubusercontent.com"
    """Serves single files of Kubernetes' source, laid out like raw.githubusercontent.com."""
    packages: values.Url = "https://pkgs.k8s.io"
    """Serves deb and rpm packages, laid out like pkgs.k8s.io."""
    helm: values.Url = "https://get.helm.sh"
    """Serves Helm, laid out like get.helm.sh. Only a file with a Chart needs it."""
    registries: dict[values.Registry, values.Url] = {}
    """A registry's host name, and the URL of the mirror that serves its images."""
    ca_file: values.File | None = None
    """A private CA to trust, on the controller and in the hosts' runtimes."""
    auth_file: values.File | None = None
    """Registry credentials, in the form of Docker's config.json."""


class Proxy(Section):
    """For the hosts' runtimes. The controller follows its own proxy variables."""

    http: values.ProxyUrl | None = Field(default=None, repr=False)
    """The proxy for http:// addresses."""
    https: values.ProxyUrl | None = Field(default=None, repr=False)
    """The proxy for https:// addresses."""
    no_proxy: tuple[values.Word, ...] = ()
    """Names and ranges to reach without the proxy."""


class Versions(Section):
    """Versions of the programs beside Kubernetes. Each has a default."""

    cni_plugins: values.Release | None = None
    """The reference CNI plugins."""
    containerd: values.Release | None = None
    """containerd, for hosts that have no runtime. A newer one replaces what Kubewright installed."""
    runc: values.Release | None = None
    """runc, likewise."""
    helm: values.Release | None = None
    """Helm, 4.0.0 or newer, for a file with a Chart."""
    haproxy_image: values.Word | None = None
    """The image by which workers reach several control planes."""
    kube_vip_image: values.Word | None = None
    """The image that holds `virtualIP`."""


class Hook(Section):
    """A command for each node that is drained. KUBEWRIGHT_NODE holds the node's name."""

    run: values.ShellLine
    """What `sh -c` is given."""
    run_on: Literal["node", "controller"] = "node"
    """On the node as root, or on the controller in the config file's folder."""
    timeout_seconds: values.Count = 1800
    """How long it may take."""


class Hooks(Section):
    """The first that fails stops the roll."""

    before_drain: tuple[Hook, ...] = ()
    """While the node still has its pods."""
    after_drain: tuple[Hook, ...] = ()
    """Before the node is changed."""
    before_uncordon: tuple[Hook, ...] = ()
    """Once the node is Ready again."""


class Gate(Section):
    """A condition that must hold for every such object, of which there must be one."""

    resource: values.Resource
    """As `kubectl get` takes it, such as cephclusters.ceph.rook.io."""
    namespace: values.NodeName | None = None
    """Default: all."""
    name: values.ObjectName | None = None
    """Default: every object."""
    json_path: values.JsonPath
    """The field, such as .status.ceph.health."""
    equals: values.Alternatives
    """Its value, or a list of the values that will do."""
    timeout_seconds: values.Count = 1800
    """How long a node waits for it."""

    def __str__(self) -> str:
        named = f"/{self.name}" if self.name else ""
        return f"{self.json_path} of {self.resource}{named} is {' or '.join(self.equals)}"


class Upgrade(Section):
    """How nodes are drained."""

    max_unavailable: values.Count = 1
    """Workers drained at once, after the canary."""
    drain_timeout_seconds: values.Count = 300
    """How long one node's drain may take."""
    delete_empty_dir_data: bool = False
    """Let a drain evict pods that keep data in an emptyDir volume."""
    reboot_timeout_seconds: values.Count = 900
    """How long a node that reboots may take to answer over SSH again."""
    hooks: Hooks = Hooks()
    """Commands around each drain of `upgrade` and `maintain`."""
    wait_for: tuple[Gate, ...] = ()
    """Conditions that must hold before the next node is drained."""


class Backup(Section):
    """How backups are encrypted, scheduled and pruned."""

    keep: values.Count | None = None
    """How many stay once a new one is verified. Default: all on the controller, and 14 on each control plane."""
    recipients: tuple[values.Recipient, ...] = ()
    """age or SSH public keys, or files of them, to which every backup is encrypted."""
    schedule: values.Calendar | None = None
    """When each control plane takes a backup by itself: a systemd calendar event, such as `daily` or `02:30`."""
    folder: values.HostFolder = "/var/backups/kubewright"
    """Where on the control planes the scheduled backups go."""


class Cluster(Section):
    """The hosts of one cluster, and how Kubewright reaches and supplies them."""

    api_version: Literal["kubewright/v1"]
    """The version of this format."""
    kind: Literal["Cluster"]
    """The kind of this document."""
    name: values.ClusterName
    """The cluster's name: lower-case letters, digits and `-`."""
    ssh: Ssh = Ssh()
    """How to log in to every host."""
    control_planes: Annotated[tuple[Host, ...], AfterValidator(_at_least_one), Field(json_schema_extra={"minItems": 1})]
    """The hosts that run the API server and etcd."""
    workers: tuple[Host, ...] = ()
    """The other hosts. With none, pods run on the control planes."""
    virtual_ip: values.VirtualIp | None = Field(default=None, alias="virtualIP")
    """A free IPv4 address on the control planes' subnet, which one of them holds for the API."""
    hardening: Literal["none", "cis"] = "none"
    """`cis` adds an audit log, encrypted Secrets, kubelet serving certificates, Pod Security and the CIS flags."""
    bundle: values.File | None = None
    """The offline bundle to install from. Leave out when online."""
    bundle_signers: tuple[values.PublicKey, ...] = ()
    """SSH public keys. If given, the bundle must be signed by one of them."""
    bundle_architectures: tuple[Literal["amd64", "arm64"], ...] = ()
    """The hosts' processors, for making and verifying a bundle away from them. Default: amd64."""
    bundle_packages: tuple[Literal["deb", "rpm"], ...] = ()
    """The forms of package that the hosts' Kubernetes came in, which a bundle must then hold."""
    network: Literal["routed", "none"] = "routed"
    """`none` leaves the pod network to a CNI that comes as add-on documents, or is already there."""
    runtime: RuntimeName | None = None
    """Which runtime to use where two answer."""
    selinux: Literal["permissive", "keep"] = "permissive"
    """What becomes of an enforcing SELinux on a host that Kubewright sets up."""
    containerd: dict[str, Any] = {}
    """Extra keys for containerd's config, nested as its tables are."""
    files: tuple[HostFile, ...] = ()
    """Files to keep on the hosts."""
    sysctls: dict[host_values.SysctlKey, host_values.SysctlValue] = {}
    """Kernel parameters, set now and at every boot."""
    kernel_modules: tuple[host_values.Module, ...] = ()
    """Kernel modules, loaded now and at every boot."""
    packages: tuple[host_values.Package, ...] = ()
    """Packages from the hosts' own repositories. They stay installed when they leave this list."""
    pools: dict[host_values.PoolName, Pool] = {}
    """Settings that some hosts share, by the name that their `pool` gives."""
    mirrors: Mirrors = Mirrors()
    """Mirrors to use in place of upstream's sites and registries."""
    proxy: Proxy = Proxy()
    """The proxy through which the hosts' runtimes pull images."""
    versions: Versions = Versions()
    """Versions of the programs beside Kubernetes."""
    addons: tuple[values.AddonPath, ...] = ()
    """Files, folders and kustomizations whose documents are add-ons."""
    extra_images: tuple[values.Word, ...] = ()
    """Images to bundle and load on every node."""
    upgrade: Upgrade = Upgrade()
    """How nodes are drained in an upgrade."""
    backup: Backup = Backup()
    """Backups' encryption, schedule and number."""
    ignore: tuple[values.Word, ...] = ()
    """Findings waived, as ID or ID:HOST-OR-OBJECT."""
