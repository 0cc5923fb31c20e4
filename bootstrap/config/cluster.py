"""The `Cluster` document: the only kind in the config file that is Kubewright's own."""

from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

RuntimeName = Literal["containerd", "cri-o", "cri-dockerd"]


class Section(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, extra="forbid", frozen=True, use_attribute_docstrings=True)


class Ssh(Section):
    """What is left out comes from OpenSSH's own configuration."""

    user: str | None = None
    port: int | None = None
    identity_file: Path | None = None
    proxy_jump: str | None = None
    config_file: Path | None = None
    """Read in place of ~/.ssh/config."""


class Taint(Section):
    key: str
    value: str = ""
    effect: Literal["NoSchedule", "PreferNoSchedule", "NoExecute"]


class Node(Section):
    address: str
    """What `ssh` is given: a host name, an address or an alias from ~/.ssh/config."""
    name: str | None = None
    """The Node's name. Default: the host's own name, in lower case."""
    node_ip: str | None = Field(None, alias="nodeIP")
    """The address that the other nodes use. Default: the one by which this host reaches them."""
    labels: dict[str, str] = {}
    taints: tuple[Taint, ...] | None = None
    runtime: RuntimeName | None = None
    """Which runtime to use where two answer."""
    ssh: Ssh = Ssh()


class Mirrors(Section):
    kubernetes: str = "https://dl.k8s.io"
    github: str = "https://github.com"
    github_raw: str = "https://raw.githubusercontent.com"
    packages: str = "https://pkgs.k8s.io"
    registries: dict[str, str] = {}
    """A registry's host name, and the URL of the mirror that serves its images."""
    ca_file: Path | None = None
    """A private CA to trust, on the controller and in the hosts' runtimes."""
    auth_file: Path | None = None
    """Registry credentials, in the form of Docker's config.json."""


class Proxy(Section):
    """For the hosts' runtimes. The controller follows its own proxy variables."""

    http: str | None = Field(None, repr=False)
    https: str | None = Field(None, repr=False)
    no_proxy: tuple[str, ...] = ()


class Versions(Section):
    """Versions of the programs beside Kubernetes. Each has a default."""

    cni_plugins: str | None = None
    containerd: str | None = None
    runc: str | None = None
    haproxy_image: str | None = None


class Upgrade(Section):
    max_unavailable: int = Field(1, ge=1)
    """Workers drained at once, after the canary."""
    drain_timeout_seconds: int = Field(300, ge=1)
    delete_empty_dir_data: bool = False
    """Let a drain evict pods that keep data in an emptyDir volume."""


class Cluster(Section):
    api_version: Literal["kubewright/v1"]
    kind: Literal["Cluster"]
    name: str
    ssh: Ssh = Ssh()
    control_planes: tuple[Node, ...]
    workers: tuple[Node, ...] = ()
    bundle: Path | None = None
    """Leave out when online."""
    bundle_signers: tuple[str, ...] = ()
    """SSH public keys. If given, the bundle must be signed by one of them."""
    network: Literal["routed", "none"] = "routed"
    """`none` leaves the pod network to a CNI that comes as add-on documents, or is already there."""
    runtime: RuntimeName | None = None
    """Which runtime to use where two answer."""
    containerd: dict[str, Any] = {}
    """Extra keys for containerd's config, nested as its tables are."""
    mirrors: Mirrors = Mirrors()
    proxy: Proxy = Proxy()
    versions: Versions = Versions()
    extra_images: tuple[str, ...] = ()
    """Images to bundle and load on every node."""
    upgrade: Upgrade = Upgrade()
    ignore: tuple[str, ...] = ()
    """Findings waived, as ID or ID:HOST-OR-OBJECT."""
