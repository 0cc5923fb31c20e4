"""Where upstream publishes each file, and its checksum."""

import re
from typing import NamedTuple

from bootstrap.artifacts.failures import Cause, TransferError
from bootstrap.artifacts.needs import Artifact
from bootstrap.artifacts.web import Web

# The project on GitHub, its release asset, and the file beside it that holds the checksum.
_GITHUB_RELEASES = {
    "age": ("FiloSottile/age", "age-v{version}-linux-{arch}.tar.gz", "{asset}.sha256"),
    "cni-plugins": ("containernetworking/plugins", "cni-plugins-linux-{arch}-v{version}.tgz", "{asset}.sha256"),
    "containerd": ("containerd/containerd", "containerd-{version}-linux-{arch}.tar.gz", "{asset}.sha256sum"),
    "containerd-static": (
        "containerd/containerd",
        "containerd-static-{version}-linux-{arch}.tar.gz",
        "{asset}.sha256sum",
    ),
    "crictl": ("kubernetes-sigs/cri-tools", "crictl-v{version}-linux-{arch}.tar.gz", "{asset}.sha256"),
    "etcd": ("etcd-io/etcd", "etcd-v{version}-linux-{arch}.tar.gz", "SHA256SUMS"),
    "registry": ("distribution/distribution", "registry_{version}_linux_{arch}.tar.gz", "{asset}.sha256"),
    "runc": ("opencontainers/runc", "runc.{arch}", "runc.sha256sum"),
}
# Upstream publishes no checksum of these. A mirror may, for a build of its own.
_KNOWN_CHECKSUMS = {
    "age-v1.2.1-linux-amd64.tar.gz": "7df45a6cc87d4da11cc03a539a7470c15b1041ab2b396af088fe9990f7c79d50",
    "age-v1.2.1-linux-arm64.tar.gz": "57fd79a7ece5fe501f351b9dd51a82fbee1ea8db65a8839db17f5c080245e99f",
}
_CHECKSUM_LINE = re.compile(r"([0-9a-fA-F]{64})(?:\s+\*?(\S+))?")


class Published(NamedTuple):
    url: str
    sha256: str


def release_urls(site: str, artifact: Artifact) -> tuple[str, str]:
    """Of the file, and of the file with its checksum."""
    name, version, arch = artifact.name, artifact.version, artifact.arch
    if name in _GITHUB_RELEASES:
        project, asset, checksums = _GITHUB_RELEASES[name]
        folder, asset = f"{site}/{project}/releases/download/v{version}", asset.format(arch=arch, version=version)
    elif name == "helm":
        folder, asset, checksums = site, f"helm-v{version}-linux-{arch}.tar.gz", "{asset}.sha256sum"
    else:
        folder, asset, checksums = f"{site}/release/v{version}/bin/linux/{arch}", name, "{asset}.sha256"
    return f"{folder}/{asset}", f"{folder}/{checksums.format(asset=asset)}"


def published_release(web: Web, site: str, artifact: Artifact) -> Published:
    file_url, url = release_urls(site, artifact)
    asset = file_url.rpartition("/")[2]
    try:
        text = web.text(url)
    except TransferError as error:
        if error.cause is not Cause.NOT_FOUND or asset not in _KNOWN_CHECKSUMS:
            raise
        text = _KNOWN_CHECKSUMS[asset]
    for line in text.splitlines():
        # A line is a bare checksum or `sha256sum` output; runc's are wrapped in a PGP signature.
        if (match := _CHECKSUM_LINE.fullmatch(line.strip())) and (match[2] or asset).rpartition("/")[2] == asset:
            return Published(file_url, match[1].lower())
    raise TransferError(Cause.UNEXPECTED, url, f"the checksum file has no line for {asset}")
