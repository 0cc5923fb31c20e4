"""What a config file asks for, once it has been read and found sound."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from ipaddress import IPv4Network, IPv6Network, ip_network
from pathlib import Path
from typing import Any, NamedTuple

from bootstrap.config.cluster import Cluster, Node
from bootstrap.core.findings import Blocked, Finding, ObjectRef, finding
from bootstrap.core.versions import Version
from bootstrap.core.yaml_nodes import KeyPath

ETCD_TAG = ("ClusterConfiguration", "etcd", "local", "imageTag")
POD_SUBNET = "10.244.0.0/16"


class Line(NamedTuple):
    file: str
    number: int

    @property
    def place(self) -> dict[str, Any]:
        """As a finding takes it."""
        return {"file": self.file, "line": self.number}


@dataclass(frozen=True)
class Secret:
    """A `{fromEnv: NAME}` or `{fromFile: PATH}` of the file."""

    path: KeyPath
    """It starts with the document's kind."""
    source: str
    name: str
    text: str = field(repr=False)
    """What the document holds in its place: the value or, if that was not read, a stand-in."""
    unavailable: Finding | None = None


@dataclass(frozen=True)
class ListedFile:
    """A file that the config gives to hosts."""

    path: str
    content: str = field(repr=False)
    mode: int = 0o644
    secret: bool = False
    """Its content is never shown."""
    addresses: frozenset[str] = frozenset()
    key: KeyPath = ()
    """Where the Cluster document has it."""


@dataclass(frozen=True)
class Addon:
    """A document of any other kind. It is applied as its original text, unless it has secrets."""

    ref: ObjectRef
    text: str = field(repr=False)
    line: int
    data: Mapping[str, Any] = field(repr=False)
    file: str
    verbatim: bool = True
    """False if `text` is not on the file's lines, as when kustomize wrote it."""
    secrets: tuple[Secret, ...] = ()
    """Their values are in `data`, and not in `text`."""

    def at(self, offset: int = 0) -> dict[str, Any]:
        """A finding's place: this many lines into `text`."""
        return Line(self.file, self.line + offset * self.verbatim).place


@dataclass(frozen=True)
class Rendered:
    archive: Path
    sha256: str
    digest: str
    """Of the chart's files and the values."""
    crds: tuple[Addon, ...]
    """Those of its `crds/` folders."""
    objects: tuple[Addon, ...]
    """Hooks too."""
    again: Mapping[ObjectRef, Mapping[str, Any]] = field(repr=False)
    """A second rendering. What differs is random."""
    cluster_scoped: frozenset[tuple[str, str]] = field(default=frozenset(), repr=False)
    """The custom kinds with no namespace that it or an earlier part of the file defines, each with its group."""


@dataclass(frozen=True)
class Chart:
    name: str
    namespace: str
    chart: str
    repository: str = field(repr=False)
    version: str
    folder: Path | None
    values: Mapping[str, Any] = field(repr=False)
    """With those of `valuesFiles`."""
    line: Line
    secrets: tuple[Secret, ...] = ()
    position: int = 0
    """How many add-ons come before it."""
    rendered: Rendered | None = None

    def __str__(self) -> str:
        return f"{self.namespace}/{self.name}"

    def document(self) -> dict[str, Any]:
        keys = ("name", "namespace", "chart", "repository", "version", "values")
        return {"apiVersion": "kubewright/v1", "kind": "Chart"} | {k: v for k in keys if (v := getattr(self, k))}


@dataclass(frozen=True)
class Spec:
    """With a path alone, it stands for a file that says nothing."""

    path: Path
    """Of several files, the last."""
    declared_cluster: Cluster | None = None
    """Its paths are absolute, and each node's `ssh` and `runtime` have the cluster's values merged in."""
    documents: Mapping[str, Mapping[str, Any]] = field(default_factory=dict, repr=False)
    """kubeadm's and the components' documents by kind; kubeadm's are in their v1beta4 form."""
    addons: tuple[Addon, ...] = ()
    lines: Mapping[tuple[str, KeyPath], Line] = field(default_factory=dict, repr=False)
    findings: tuple[Finding, ...] = ()
    """Warnings and notes from reading the file."""
    api_versions: Mapping[str, str] = field(default_factory=dict, repr=False)
    """Each kind's apiVersion as the file has it."""
    newer_fields: frozenset[tuple[str, ...]] = frozenset()
    """The kind and path of each field that the tables lack, in a file for a release newer than they are."""
    bases: tuple[Path, ...] = ()
    """The files that `path` is merged onto, in order."""
    written_cluster: Mapping[str, Any] = field(default_factory=dict, repr=False)
    """The Cluster document as the files have it."""
    secrets: tuple[Secret, ...] = ()
    """The add-ons' and the charts' too."""
    host_files: tuple[ListedFile, ...] = ()
    """The entries of `files`, the pools' too."""
    charts: tuple[Chart, ...] = ()

    @property
    def objects(self) -> tuple[Addon, ...]:
        """The add-ons, and the objects of the charts that have been rendered."""
        rendered = (chart.rendered for chart in self.charts if chart.rendered)
        return (*self.addons, *(item for each in rendered for item in (*each.crds, *each.objects)))

    @property
    def in_sequence(self) -> list[list[Addon] | Chart]:
        """The charts in the file's order, with the add-ons before, between and after them."""
        parts: list[list[Addon] | Chart] = []
        start = 0
        for chart in self.charts:
            parts += [list(self.addons[start : chart.position]), chart]
            start = chart.position
        return [*parts, list(self.addons[start:])]

    def files_of(self, address: str) -> list[ListedFile]:
        return [file for file in self.host_files if address in file.addresses]

    def require_secrets(self, *under: str | int) -> None:
        """Call it before using what lies under this kind and path, which may be a stand-in. Raises Blocked."""
        needed = (secret for secret in self.secrets if secret.path[: len(under)] == under)
        if lacking := [secret.unavailable for secret in needed if secret.unavailable]:
            raise Blocked(*lacking)

    @property
    def files(self) -> tuple[Path, ...]:
        return (*self.bases, self.path)

    @property
    def file_flags(self) -> list[str]:
        """For a command line."""
        return [word for file in self.files for word in ("-f", str(file))]

    def in_order(self, findings: Iterable[Finding]) -> list[Finding]:
        """By line, the config files first and then the add-ons' files."""
        ranks = {None: 0} | {str(file): rank for rank, file in enumerate(self.files)}

        def position(problem: Finding) -> tuple[int, str | None, int]:
            rank = ranks.get(problem.file, len(ranks))
            return rank, "" if problem.file in ranks else problem.file, problem.line or 0

        return sorted(findings, key=position)

    @property
    def cluster(self) -> Cluster:
        if self.declared_cluster is None:
            raise Blocked(
                finding(
                    "config-no-cluster",
                    "the file has no Cluster document, so it names no hosts",
                    "add one; `kubewright init` writes an example",
                    file=str(self.path),
                )
            )
        return self.declared_cluster

    @property
    def nodes(self) -> tuple[Node, ...]:
        return self.cluster.control_planes + self.cluster.workers

    def get(self, kind: str, *path: str, default: Any = None) -> Any:
        value: Any = self.documents.get(kind, {})
        for key in path:
            value = value.get(key) if isinstance(value, Mapping) else None
        return default if value is None or value == "" else value

    def at(self, kind: str, *path: str | int) -> dict[str, Any]:
        """A finding's place: the line of this key, or of the nearest key above it that the file has."""
        keys = ((kind, path[:length]) for length in range(len(path), -1, -1))
        return next(
            (self.lines[key].place for key in keys if key in self.lines), {"file": str(self.path), "line": None}
        )

    def skips(self, phase: str, kind: str = "InitConfiguration", *section: str) -> bool:
        """Whether this document's `skipPhases` names the phase or its parent, as `addon` is of `addon/coredns`."""
        return bool({phase, phase.partition("/")[0]} & set(self.get(kind, *section, "skipPhases", default=())))

    def installs(self, addon: str) -> bool:
        """Whether `kubeadm init` installs `coredns` or `kube-proxy`."""
        disabled = self.get("ClusterConfiguration", "dns" if addon == "coredns" else "proxy", "disabled")
        return not disabled and not self.skips(f"addon/{addon}")

    @property
    def has_patches(self) -> bool:
        """Patches lie on the hosts, and can change any manifest or the kubelet's configuration."""
        return any(path[-2:] == ("patches", "directory") for _, path in self.lines)

    @property
    def version_text(self) -> str | None:
        """`kubernetesVersion` as written: a full version, a label such as `stable-1.34`, or nothing."""
        text: str | None = self.get("ClusterConfiguration", "kubernetesVersion")
        return text

    @property
    def version(self) -> Version | None:
        """The version, if the file pins a full one."""
        return Version.search(self.version_text or "")

    @property
    def pod_subnet(self) -> str | None:
        routed = self.declared_cluster is not None and self.declared_cluster.network == "routed"
        default = POD_SUBNET if routed else None
        subnet: str | None = self.get("ClusterConfiguration", "networking", "podSubnet", default=default)
        return subnet and _without_host_bits(subnet)

    @property
    def service_subnet(self) -> str:
        return _without_host_bits(
            self.get("ClusterConfiguration", "networking", "serviceSubnet", default="10.96.0.0/12")
        )

    @property
    def primary_services(self) -> IPv4Network | IPv6Network:
        """The first service range: it holds the API's and the DNS's Services, and decides the nodes' IP family."""
        return ip_network(self.service_subnet.split(",")[0])

    @property
    def dns_domain(self) -> str:
        return str(self.get("ClusterConfiguration", "networking", "dnsDomain", default="cluster.local"))

    @property
    def managed_endpoint_name(self) -> str | None:
        """The name that Kubewright keeps in /etc/hosts, unless the operator has an endpoint of their own."""
        name = f"{self.cluster.name}-api"
        given = self.get("ClusterConfiguration", "controlPlaneEndpoint", default=name)
        return name if given.split(":")[0] == name else None

    @property
    def api_port(self) -> int:
        return int(self.get("InitConfiguration", "localAPIEndpoint", "bindPort", default=6443))

    @property
    def endpoint(self) -> str:
        default = f"{self.cluster.name}-api:{self.api_port}"
        return str(self.get("ClusterConfiguration", "controlPlaneEndpoint", default=default))


def _without_host_bits(subnets: str) -> str:
    """kubeadm takes 10.244.0.1/16 for 10.244.0.0/16."""
    return ",".join(str(ip_network(subnet, strict=False)) for subnet in subnets.split(","))
