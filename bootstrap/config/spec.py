"""What a config file asks for, once it has been read and found sound."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from ipaddress import IPv4Network, IPv6Network, ip_network
from pathlib import Path
from typing import Any

from bootstrap.config.cluster import Cluster, Node
from bootstrap.core.findings import Blocked, Finding, ObjectRef, blocker
from bootstrap.core.nodes import KeyPath
from bootstrap.core.versions import Version


@dataclass(frozen=True)
class Addon:
    """A document of any other kind. It is applied as its original text."""

    ref: ObjectRef
    text: str = field(repr=False)
    line: int
    data: Mapping[str, Any] = field(repr=False)


@dataclass(frozen=True)
class Spec:
    """With a path alone, it stands for a file that says nothing."""

    path: Path
    declared_cluster: Cluster | None = None
    """Its paths are absolute, and each node's `ssh` and `runtime` have the cluster's values merged in."""
    documents: Mapping[str, Mapping[str, Any]] = field(default_factory=dict, repr=False)
    """kubeadm's and the components' documents by kind; kubeadm's are in their v1beta4 form."""
    addons: tuple[Addon, ...] = ()
    lines: Mapping[tuple[str, KeyPath], int] = field(default_factory=dict, repr=False)
    findings: tuple[Finding, ...] = ()
    """Warnings and notes from reading the file."""
    api_versions: Mapping[str, str] = field(default_factory=dict, repr=False)
    """Each kind's apiVersion as the file has it."""

    @property
    def cluster(self) -> Cluster:
        if self.declared_cluster is None:
            raise Blocked(
                blocker(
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
        return {"file": str(self.path), "line": next((self.lines[key] for key in keys if key in self.lines), None)}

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
        default = "10.244.0.0/16" if routed else None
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
    return ",".join(str(ip_network(each, strict=False)) for each in subnets.split(","))
