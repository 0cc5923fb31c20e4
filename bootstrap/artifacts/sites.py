"""Where upstream publishes each file, and its checksum."""

import re
from typing import NamedTuple

from bootstrap.artifacts.failures import Cause, TransferError
from bootstrap.artifacts.needs import Artifact
from bootstrap.artifacts.web import Web

# The project on GitHub, its release asset, and the file beside it that holds the checksum.
_GITHUB_RELEASES = {
    "cni-plugins": ("containernetworking/plugins", "cni-plugins-linux-{arch}-v{version}.tgz", "{asset}.sha256"),
    "containerd": ("containerd/containerd", "containerd-{version}-linux-{arch}.tar.gz", "{asset}.sha256sum"),
    "crictl": ("kubernetes-sigs/cri-tools", "crictl-v{version}-linux-{arch}.tar.gz", "{asset}.sha256"),
    "etcd": ("etcd-io/etcd", "etcd-v{version}-linux-{arch}.tar.gz", "SHA256SUMS"),
    "runc": ("opencontainers/runc", "runc.{arch}", "runc.sha256sum"),
}
_CHECKSUM_LINE = re.compile(r"([0-9a-fA-F]{64})(?:\s+\*?(\S+))?")


class Published(NamedTuple):
    url: str
    sha256: str


def published_release(web: Web, site: str, artifact: Artifact) -> Published:
    name, version, arch = artifact.name, artifact.version, artifact.arch
    if name in _GITHUB_RELEASES:
        project, asset, checksums = _GITHUB_RELEASES[name]
        folder, asset = f"{site}/{project}/releases/download/v{version}", asset.format(arch=arch, version=version)
    else:
        folder, asset, checksums = f"{site}/release/v{version}/bin/linux/{arch}", name, "{asset}.sha256"
    url = f"{folder}/{checksums.format(asset=asset)}"
    for line in web.text(url).splitlines():
        # A line is a bare checksum or `sha256sum` output; runc's are wrapped in a PGP signature.
        if (match := _CHECKSUM_LINE.fullmatch(line.strip())) and (match[2] or asset).rpartition("/")[2] == asset:
            return Published(f"{folder}/{asset}", match[1].lower())
    raise TransferError(Cause.UNEXPECTED, url, f"the checksum file has no line for {asset}")
