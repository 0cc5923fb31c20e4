"""Which files and images a cluster needs. Pure: nothing here reads a disk or a network."""

import hashlib
import platform
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from bootstrap.artifacts.references import Reference
from bootstrap.config.cluster import Versions
from bootstrap.config.spec import Addon, Chart, Spec
from bootstrap.core.architectures import ARCHITECTURES
from bootstrap.core.findings import Blocked, finding
from bootstrap.core.memo import once_each
from bootstrap.core.versions import Version
from bootstrap.knowledge import behaviours
from bootstrap.knowledge.base import ImageTags
from bootstrap.knowledge.runtimes import DEFAULTS

KUBERNETES_BINARIES = ("kubeadm", "kubelet", "kubectl")
TOOLS = ("age", "cni-plugins", "containerd", "containerd-static", "crictl", "etcd", "helm", "registry", "runc")
PACKAGE_DEPENDENCIES = ("cri-tools", "kubernetes-cni")
AGE = "1.2.1"
HELM = "4.2.0"
REGISTRY = "3.1.1"
MANY_HOSTS = 10
"""From this many on, the controller spares itself what it would do for each."""
OWN_ARCH = ARCHITECTURES.get(platform.machine(), "amd64")
"""The controller's, which renders charts."""

_HAPROXY = "docker.io/library/haproxy:3.2.9-alpine"
_KUBE_VIP = "ghcr.io/kube-vip/kube-vip:v1.2.3"
_REGISTRY, _OLD_REGISTRY = "registry.k8s.io", "k8s.gcr.io"


@dataclass(frozen=True, order=True, slots=True)
class Artifact:
    name: str
    """kubeadm, kubelet, kubectl, cni-plugins, containerd, runc, etcd, crictl, or a package such as `kubelet.deb`."""
    version: str
    arch: str

    @property
    def is_package(self) -> bool:
        return self.name.endswith((".deb", ".rpm"))

    @property
    def is_chart(self) -> bool:
        return self.name.endswith(".chart")

    def __str__(self) -> str:
        return f"{self.name} {self.version} ({self.arch})"


@dataclass(frozen=True, order=True, slots=True)
class Image:
    name: str
    """The full reference, as `image_name` gives it."""
    arch: str

    def __str__(self) -> str:
        return f"{self.name} ({self.arch})"


@dataclass(frozen=True, slots=True)
class Needs:
    files: frozenset[Artifact] = frozenset()
    images: frozenset[Image] = frozenset()
    indexes: frozenset[Image] = frozenset()
    """Those of `images` that are needed with the index whose digest names them."""

    @classmethod
    def of(cls, values: Collection[object]) -> "Needs":
        """The artifacts and images among these."""
        return cls(
            frozenset(value for value in values if isinstance(value, Artifact)),
            frozenset(value for value in values if isinstance(value, Image)),
        )

    def __or__(self, other: "Needs") -> "Needs":
        return Needs(self.files | other.files, self.images | other.images, self.indexes | other.indexes)

    def __sub__(self, other: "Needs") -> "Needs":
        return Needs(self.files - other.files, self.images - other.images, self.indexes - other.images)

    def __bool__(self) -> bool:
        return bool(self.files or self.images)

    @property
    def listed(self) -> list[Artifact | Image]:
        return [*sorted(self.files), *sorted(self.images)]


@dataclass(frozen=True, slots=True)
class ReleaseImages:
    apiserver: str
    controller_manager: str
    scheduler: str
    proxy: str | None
    etcd: str | None
    coredns: str | None
    pause: str

    @property
    def control_plane(self) -> tuple[str, ...]:
        """What only control planes run; they need `every_node` too."""
        return tuple(filter(None, (self.apiserver, self.controller_manager, self.scheduler, self.etcd)))

    @property
    def every_node(self) -> tuple[str, ...]:
        return tuple(filter(None, (self.pause, self.proxy, self.coredns)))


def image_name(text: str, **place: Any) -> str:
    """`nginx` as `docker.io/library/nginx:latest`."""
    try:
        return str(Reference.parse(text))
    except ValueError as error:
        fix = "write it as [REGISTRY/]NAME[:TAG][@sha256:DIGEST], with the name in lower case"
        raise Blocked(finding("image-name-invalid", str(error), fix, **place)) from None


def tool(spec: Spec, name: str, arch: str, kubernetes: Version) -> Artifact:
    """The artifact `name` that goes with this release. For etcd's programs see `etcd_tools`."""
    pinned = _pinned(spec)
    versions = {
        "cni-plugins": pinned.cni_plugins,
        "containerd": pinned.containerd,
        "runc": pinned.runc,
        "crictl": f"{kubernetes.branch}.0",
    }
    program = name.removesuffix("-static")
    return Artifact(name, str(versions.get(program) or DEFAULTS.get(program, kubernetes)).removeprefix("v"), arch)


def helm(spec: Spec, arch: str) -> Artifact:
    return Artifact("helm", str(_pinned(spec).helm or HELM).removeprefix("v"), arch)


def age(arch: str) -> Artifact:
    """For the control planes' own backups."""
    return Artifact("age", AGE, arch)


def registry(arch: str) -> Artifact:
    """The `distribution` project's, from which many hosts fetch their files."""
    return Artifact("registry", REGISTRY, arch)


def has_many_hosts(spec: Spec) -> bool:
    return bool(spec.declared_cluster) and len(spec.nodes) >= MANY_HOSTS


def chart_file(chart: Chart) -> Artifact:
    """Two repositories may each have a chart of this name. A login is no part of a repository's identity."""
    origin = f"{chart.repository.partition('://')[2].rpartition('@')[2]}/{chart.chart}"
    name = f"{chart.chart.rpartition('/')[2][:40]}-{hashlib.sha256(origin.encode()).hexdigest()[:8]}.chart"
    return Artifact(name, chart.version, "all")


def chart_files(spec: Spec, architectures: Collection[str]) -> set[Artifact]:
    """Helm and the archives. A chart in a folder travels with the config file."""
    programs = {helm(spec, arch) for arch in (*architectures, OWN_ARCH) if spec.charts}
    return programs | {chart_file(chart) for chart in spec.charts if not chart.folder}


def with_tools_at_hand(spec: Spec, tools: Collection[Artifact]) -> Spec:
    """An older bundle stays enough: where the file pins nothing and the default is not at hand, its newest serves."""
    if not (cluster := spec.declared_cluster):
        return spec
    pins = {}
    for name, default in (*DEFAULTS.items(), ("helm", HELM)):
        field = name.replace("-", "_")
        at_hand = {file.version for file in tools if file.name == name}
        if at_hand and str(default) not in at_hand and not getattr(cluster.versions, field):
            pins[field] = max(at_hand, key=lambda text: Version.search(text) or Version(0, 0, 0))
    versions = cluster.versions.model_copy(update=pins)
    return replace(spec, declared_cluster=cluster.model_copy(update={"versions": versions})) if pins else spec


def etcd_tools(image: str, arch: str) -> Artifact:
    """The archive with etcdctl and etcdutl, of the release that this etcd image (or tag) runs."""
    if not (version := Version.search(image.partition("@")[0].rpartition(":")[2])):
        raise Blocked(
            finding(
                "etcd-version-unknown",
                f"the tag of {image} does not say which etcd it is, so etcdctl and etcdutl cannot be chosen",
                "set etcd.local.imageTag to a tag that starts with the version, such as 3.6.5-0",
            )
        )
    return Artifact("etcd", str(version), arch)


def packages(form: str, arch: str, kubernetes: Version) -> tuple[Artifact, ...]:
    """A release as deb or rpm files. Its two dependencies are the newest in that release's repository."""
    return tuple(
        Artifact(f"{name}.{form}", str(kubernetes), arch) for name in KUBERNETES_BINARIES + PACKAGE_DEPENDENCIES
    )


def release_images(configuration: Mapping[str, Any], version: Version, tags: ImageTags) -> ReleaseImages:
    """The names that this release's kubeadm derives from a ClusterConfiguration."""
    default = _REGISTRY if version in behaviours.DEFAULT_REGISTRY_IS_K8S_IO else _OLD_REGISTRY
    repository = configuration.get("imageRepository") or default
    if repository == _OLD_REGISTRY:
        # An upgrade replaces the old default in the cluster's stored configuration.
        repository = default

    dns, etcd, proxy = (configuration.get(key) or {} for key in ("dns", "etcd", "proxy"))
    local = etcd.get("local") or {}
    dns_repository = dns.get("imageRepository") or repository
    # CoreDNS has a folder of its own only in the default registry; 1.21.0 and 1.21.1 expect it in every one.
    if version in behaviours.COREDNS_IN_OWN_FOLDER and (
        dns_repository == default or version in behaviours.COREDNS_FOLDER_IN_EVERY_REGISTRY
    ):
        dns_repository += "/coredns"
    etcd_image = f"{local.get('imageRepository') or repository}/etcd:{local.get('imageTag') or tags.etcd}"
    dns_image = f"{dns_repository}/coredns:{dns.get('imageTag') or tags.coredns}"

    def component(name: str) -> str:
        return image_name(f"{repository}/{name}:{version.tag}")

    return ReleaseImages(
        apiserver=component("kube-apiserver"),
        controller_manager=component("kube-controller-manager"),
        scheduler=component("kube-scheduler"),
        proxy=None if proxy.get("disabled") else component("kube-proxy"),
        etcd=None if etcd.get("external") else image_name(etcd_image),
        coredns=None if dns.get("disabled") else image_name(dns_image),
        pause=image_name(f"{repository}/pause:{tags.pause}"),
    )


def etcd_patch_image(configuration: Mapping[str, Any], tag: str | None) -> str | None:
    """The etcd that is rolled before a hop to etcd's next minor. None where etcd is external, or the file pins it."""
    etcd = configuration.get("etcd") or {}
    local = etcd.get("local") or {}
    if not tag or etcd.get("external") or local.get("imageTag"):
        return None
    repository = local.get("imageRepository") or configuration.get("imageRepository") or _REGISTRY
    return image_name(f"{_REGISTRY if repository == _OLD_REGISTRY else repository}/etcd:{tag}")


def haproxy_image(spec: Spec) -> str:
    return image_name(_pinned(spec).haproxy_image or _HAPROXY, **spec.at("Cluster", "versions", "haproxyImage"))


def kube_vip_image(spec: Spec) -> str | None:
    """None without `virtualIP`."""
    if not (spec.declared_cluster and spec.declared_cluster.virtual_ip):
        return None
    return image_name(_pinned(spec).kube_vip_image or _KUBE_VIP, **spec.at("Cluster", "versions", "kubeVipImage"))


@once_each
def workload_images(spec: Spec) -> tuple[str, ...]:
    """The images of the add-ons' pod templates, and `extraImages`. For the others see `addon_images`."""
    extra = spec.declared_cluster.extra_images if spec.declared_cluster else ()
    names = {image_name(text, **spec.at("Cluster", "extraImages", index)) for index, text in enumerate(extra)}
    for addon in spec.objects:
        if addon.ref.kind != "CustomResourceDefinition":
            names.update(image_name(text, **place_of(addon)) for text in images_in(addon.data))
    return tuple(sorted(names))


def place_of(addon: Addon) -> dict[str, Any]:
    return addon.at() | {"object": addon.ref}


def images_in(value: Any, key: str = "") -> Iterator[str]:
    """Pod templates sit at any depth, in custom resources too."""
    if isinstance(value, list):
        for item in value:
            yield from images_in(item, key)
    elif isinstance(value, Mapping):
        field = {"containers": "image", "initContainers": "image", "image": "reference"}.get(key)
        if field and isinstance(value.get(field), str):
            yield value[field]
        for inner, item in value.items():
            yield from images_in(item, inner)


def _pinned(spec: Spec) -> Versions:
    return spec.declared_cluster.versions if spec.declared_cluster else Versions()
