"""The files of the site's mirror, laid out like the upstream download sites."""

import gzip
import hashlib

from bootstrap.core.versions import Version
from tests.knowledge.mirror import UPSTREAM, lay_out
from tests.lab import images, parts
from tests.lab.home import MIRROR, write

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
    if UPSTREAM.is_dir():
        lay_out(UPSTREAM, MIRROR)


def _publish_tools():
    cni, containerd, runc = VERSIONS.values()
    etcd = images.ETCD_TAG.partition("-")[0]

    name = f"cni-plugins-linux-amd64-v{cni}.tgz"
    plugins = parts.debs("bookworm", "containernetworking-plugins") / "usr/lib/cni"
    _offer(_asset("containernetworking/plugins", cni, name), lambda: _tgz(".", plugins.iterdir()), f"{name}.sha256")

    name = f"containerd-{containerd}-linux-amd64.tar.gz"
    programs = parts.debs("trixie", "containerd") / "usr/bin"
    _offer(
        _asset("containerd/containerd", containerd, name), lambda: _tgz("bin", programs.iterdir()), f"{name}.sha256sum"
    )

    program = parts.debs("bookworm", "runc") / "usr/sbin/runc"
    _offer(_asset("opencontainers/runc", runc, "runc.amd64"), program.read_bytes, "runc.sha256sum")

    name = f"etcd-v{etcd}-linux-amd64"
    _offer(_asset("etcd-io/etcd", etcd, f"{name}.tar.gz"), lambda: _tgz(name, images.etcd_programs()), "SHA256SUMS")


def _asset(repository, version, name):
    return GITHUB / repository / "releases/download" / f"v{version}" / name


def _tgz(folder, programs):
    return gzip.compress(images.tarred({f"{folder}/{path.name}": path for path in programs}), 1, mtime=0)


def _offer(path, content, checksum_file, named=True):
    if not (path.parent / checksum_file).exists():
        data = content()
        write(path, data)
        write(path.parent / checksum_file, hashlib.sha256(data).hexdigest() + (f"  {path.name}\n" if named else ""))
