"""Which files and images a cluster needs. Pure: nothing here reads a disk or a network."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from bootstrap.artifacts.references import Reference
from bootstrap.config.cluster import Versions
from bootstrap.config.spec import Spec
from bootstrap.core.findings import Blocked, blocker
from bootstrap.core.versions import Minor, Version

if TYPE_CHECKING:
    from bootstrap.knowledge.base import ImageTags

KUBERNETES_BINARIES = ("kubeadm", "kubelet", "kubectl")
TOOLS = ("cni-plugins", "containerd", "crictl", "etcd", "runc")
PACKAGE_DEPENDENCIES = ("cri-tools", "kubernetes-cni")
LAST_MINOR_WITH_CRICTL = Minor(1, 30)

_HAPROXY = "docker.io/library/haproxy:3.2.9-alpine"
_REGISTRY, _OLD_REGISTRY = "registry.k8s.io", "k8s.gcr.io"
_NEW_REGISTRY_BACKPORTS = (Version(1, 22, 17), Version(1, 23, 15), Version(1, 24, 9))


@dataclass(frozen=True, order=True, slots=True)
class Artifact:
    name: str
    """kubeadm, kubelet, kubectl, cni-plugins, containerd, runc, etcd, crictl, or a package such as `kubelet.deb`."""
    version: str
    arch: str

    @property
    def is_package(self) -> bool:
        return self.name.endswith((".deb", ".rpm"))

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

    def __or__(self, other: "Needs") -> "Needs":
        return Needs(self.files | other.files, self.images | other.images)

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
        raise Blocked(blocker("image-name-invalid", str(error), fix, **place)) from None


def tool(spec: Spec, name: str, arch: str, kubernetes: Version) -> Artifact:
    """The artifact `name` that goes with this release. For etcd's programs see `etcd_tools`."""
    pinned = _pinned(spec)
    versions = {
        "cni-plugins": pinned.cni_plugins or "1.9.1",
        "containerd": pinned.containerd or ("2.1.5" if kubernetes.branch < Minor(1, 36) else "2.2.4"),
        "runc": pinned.runc or "1.4.3",
        "crictl": f"{kubernetes.branch}.0",
    }
    return Artifact(name, versions.get(name, str(kubernetes)).removeprefix("v"), arch)


def etcd_tools(image: str, arch: str) -> Artifact:
    """The archive with etcdctl and etcdutl, of the release that this etcd image (or tag) runs."""
    if not (version := Version.search(image.partition("@")[0].rpartition(":")[2])):
        raise Blocked(
            blocker(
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


def release_images(configuration: Mapping[str, Any], version: Version, tags: "ImageTags") -> ReleaseImages:
    """The names that this release's kubeadm derives from a ClusterConfiguration."""
    moved = version.branch >= Minor(1, 25) or any(
        version.branch == first.branch and version >= first for first in _NEW_REGISTRY_BACKPORTS
    )
    default = _REGISTRY if moved else _OLD_REGISTRY
    repository = configuration.get("imageRepository") or default
    if repository == _OLD_REGISTRY:
        # An upgrade replaces the old default in the cluster's stored configuration.
        repository = default

    dns, etcd, proxy = (configuration.get(key) or {} for key in ("dns", "etcd", "proxy"))
    local = etcd.get("local") or {}
    dns_repository = dns.get("imageRepository") or repository
    # CoreDNS has a folder of its own only in the default registry; 1.21.0 and 1.21.1 expect it in every one.
    if version >= Version(1, 21, 0) and (dns_repository == default or version < Version(1, 21, 2)):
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


def haproxy_image(spec: Spec) -> str:
    return image_name(_pinned(spec).haproxy_image or _HAPROXY, **spec.at("Cluster", "versions", "haproxyImage"))


def workload_images(spec: Spec) -> tuple[str, ...]:
    """The images of the add-on documents, and `extraImages`."""
    extra = spec.declared_cluster.extra_images if spec.declared_cluster else ()
    names = {image_name(text, **spec.at("Cluster", "extraImages", index)) for index, text in enumerate(extra)}
    for addon in spec.addons:
        place = {"file": str(spec.path), "line": addon.line, "object": addon.ref}
        if addon.ref.kind != "CustomResourceDefinition":
            names.update(image_name(text, **place) for text in _images_in(addon.data))
    return tuple(sorted(names))


def _images_in(value: Any, key: str = "") -> Iterator[str]:
    """Pod templates sit at any depth, in custom resources too."""
    if isinstance(value, list):
        for item in value:
            yield from _images_in(item, key)
    elif isinstance(value, Mapping):
        field = {"containers": "image", "initContainers": "image", "image": "reference"}.get(key)
        if field and isinstance(value.get(field), str):
            yield value[field]
        for inner, item in value.items():
            yield from _images_in(item, inner)


def _pinned(spec: Spec) -> Versions:
    return spec.declared_cluster.versions if spec.declared_cluster else Versions()
