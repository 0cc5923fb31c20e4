"""The files of the site's mirror, laid out like the upstream download sites."""

import gzip
import hashlib
import shutil
from functools import partial
from pathlib import Path

from bootstrap.artifacts.needs import AGE, HELM, REGISTRY
from bootstrap.core.versions import Version
from tests.knowledge.mirror import UPSTREAM, lay_out
from tests.lab import calico, images, parts, programs, site
from tests.lab.home import MIRROR, sh, write

VERSIONS = {"cniPlugins": "1.1.1", "containerd": "1.7.24", "runc": "1.1.5"}
GITHUB = MIRROR / "github.com"
RELEASES = MIRROR / "dl.k8s.io/release"


def publish(version):
    """Offer a Kubernetes release, and the programs that go with any, on the mirror and the registry."""
    release = Version.parse(version)
    images.publish_release(version)
    for name in ("kubeadm", "kubelet", "kubectl"):
        binary = parts.kubernetes(version) / name
        _offer(RELEASES / release.tag / "bin/linux/amd64" / name, binary.read_bytes, f"{name}.sha256", named=False)
    for offered in sorted(Version.parse(folder.name) for folder in RELEASES.glob("v*")):
        for label in ("stable", "stable-1", f"stable-{offered.branch}"):
            write(RELEASES / f"{label}.txt", offered.tag)
    _publish_tools()
    publish_helm()
    if programs.has("crictl"):
        tools = f"{release.branch}.0"
        archive = _asset("kubernetes-sigs/cri-tools", tools, f"crictl-v{tools}-linux-amd64.tar.gz")
        _offer(archive, lambda: _tgz(".", [programs.find("crictl")]), f"{archive.name}.sha256", named=False)
    if UPSTREAM.is_dir():
        lay_out(UPSTREAM, MIRROR)


def publish_helm():
    program = parts.conda("helm-kustomize", "kubernetes-helm", "kustomize") / "helm"
    archive = MIRROR / "get.helm.sh" / f"helm-v{HELM}-linux-amd64.tar.gz"
    _offer(archive, lambda: _tgz("linux-amd64", [program]), f"{archive.name}.sha256sum")


def publish_flannel(*versions):
    """Gives the URL of a chart repository that has them."""
    for version in versions:
        images.publish_flannel(version)
    return _chart_repository("flannel", versions)


def publish_calico(version):
    """Gives the URL of a chart repository that has it."""
    calico.publish(version)
    return _chart_repository("calico", [version])


def _chart_repository(project, versions):
    helm, folder = parts.conda("helm-kustomize", "kubernetes-helm", "kustomize") / "helm", MIRROR / project
    for version in versions:
        sh(helm, "package", programs.find(f"{project}-{version}/chart"), "--destination", folder)
    sh(helm, "repo", "index", folder)
    return f"{site.MIRROR_URL}/{folder.name}"


def publish_containerd(suite):
    """Gives its version."""
    binaries = parts.debs(suite, "containerd") / "usr/bin"
    version = Version.search(sh(binaries / "containerd", "--version"))
    name = f"containerd-{version}-linux-amd64.tar.gz"
    _offer(_asset("containerd/containerd", version, name), lambda: _tgz("bin", binaries.iterdir()), f"{name}.sha256sum")
    return version


def publish_runc(version, content):
    _offer(_asset("opencontainers/runc", version, "runc.amd64"), content, "runc.sha256sum")


def _publish_tools():
    cni, _, runc = VERSIONS.values()

    name = f"cni-plugins-linux-amd64-v{cni}.tgz"
    plugins = parts.debs("bookworm", "containernetworking-plugins") / "usr/lib/cni"
    _offer(_asset("containernetworking/plugins", cni, name), lambda: _tgz(".", plugins.iterdir()), f"{name}.sha256")

    publish_containerd("trixie")
    publish_runc(runc, (parts.debs("bookworm", "runc") / "usr/sbin/runc").read_bytes)

    name = f"age-v{AGE}-linux-amd64.tar.gz"
    program = parts.debs("trixie", "age") / "usr/bin/age"
    _offer(_asset("FiloSottile/age", AGE, name), lambda: _tgz("age", [program]), f"{name}.sha256")

    name = f"registry_{REGISTRY}_linux_amd64.tar.gz"
    packed = partial(gzip.compress, images.tarred({"registry": Path(shutil.which("docker-registry"))}), 1, mtime=0)
    _offer(_asset("distribution/distribution", REGISTRY, name), packed, f"{name}.sha256", named=False)

    for etcd in (images.ETCD, *programs.etcd_versions()):
        name = f"etcd-v{etcd}-linux-amd64"
        packed = partial(_tgz, name, images.etcd_programs(etcd))
        _offer(_asset("etcd-io/etcd", etcd, f"{name}.tar.gz"), packed, "SHA256SUMS")


def _asset(repository, version, name):
    return GITHUB / repository / "releases/download" / f"v{version}" / name


def _tgz(folder, files):
    return gzip.compress(images.tarred({f"{folder}/{path.name}": path for path in files}), 1, mtime=0)


def _offer(path, content, checksum_file, named=True):
    if not (path.parent / checksum_file).exists():
        data = content()
        write(path, data)
        write(path.parent / checksum_file, hashlib.sha256(data).hexdigest() + (f"  {path.name}\n" if named else ""))
