"""One-layer images, built from the parts and named as kubeadm asks for them."""

import gzip
import hashlib
import io
import json
import re
import tarfile
from pathlib import Path

import yaml

from bootstrap.core.versions import Version
from bootstrap.knowledge.base import load_knowledge
from tests.lab import parts, programs
from tests.lab.home import PARTS, REGISTRY, building, sh, write

ETCD = "3.5.16"
"""Debian's. Others come from outside."""
ETCD_TAG = f"{ETCD}-0"
BUSYBOX = "lab.test/busybox:1"
HAPROXY = "docker.io/library/haproxy:2.6"
LIBRARIES = "usr/lib/x86_64-linux-gnu"
OCI = ("manifest.v1+json", "config.v1+json", "layer.v1.tar+gzip")
MEDIA_TYPES = {
    "oci": [f"application/vnd.oci.image.{kind}" for kind in OCI],
    "docker": [
        f"application/vnd.docker.{kind}"
        for kind in ("distribution.manifest.v2+json", "container.image.v1+json", "image.rootfs.diff.tar.gzip")
    ],
}
"""Of a manifest, a config and a layer. Most images on registry.k8s.io are Docker's schema 2."""

# kubeadm's upgrade health check runs `/pause -v`.
PAUSE = """
#include <signal.h>
#include <unistd.h>
static void leave(int number) { _exit(0); }
int main(int count, char **words) {
    if (count > 1) return 0;
    signal(SIGINT, leave); signal(SIGTERM, leave); signal(SIGCHLD, SIG_IGN);
    for (;;) pause();
}
"""
# CoreDNS 1.8.4 refuses the `disable` lines of a newer kubeadm's Corefile.
COREDNS_ENTRY = """#!/bin/busybox sh
/bin/busybox grep -v '^ *disable ' /etc/coredns/Corefile > /dev/shm/Corefile
exec /coredns -conf /dev/shm/Corefile
"""


def release(version):
    """The images of a release, by repository and tag."""
    binaries, tags = parts.kubernetes(version), load_knowledge().image_tags(Version.parse(version))
    found = {
        f"{name}:v{version}": built(f"{name}-{version}", lambda name=name: with_libraries(binaries / name))
        for name in ("kube-apiserver", "kube-controller-manager", "kube-scheduler")
    }
    return found | {
        f"kube-proxy:v{version}": built(f"kube-proxy-{version}", lambda: with_netfilter(binaries / "kube-proxy")),
        f"etcd:{ETCD_TAG}": _etcd(ETCD),
        f"pause:{tags.pause}": built("pause", _pause, "/pause"),
        f"coredns/coredns:{tags.coredns}": built("coredns", _coredns, "/entry"),
    }


def publish_release(version):
    others = {HAPROXY.removeprefix("docker.io/"): built("haproxy", _haproxy), "busybox:1": built("busybox", busybox)}
    others |= {f"etcd:{etcd}-0": _etcd(etcd) for etcd in programs.etcd_versions()}
    for name, image in (release(version) | others).items():
        publish(image, *name.split(":"))


def publish_flannel(version):
    """Under the names that its chart has."""
    folder = programs.find(f"flannel-{version}")
    values = yaml.safe_load((folder / "chart/values.yaml").read_text())["flannel"]
    daemon = with_netfilter(folder / "flanneld", folder / "install-conf") | {"opt/bin": "/usr/local/bin"}
    plugin = busybox() | {"flannel": folder / "flannel"}
    for named, files in ((values["image"], daemon), (values["flannel_cni"]["image"], plugin)):
        repository, tag = named["repository"].partition("/")[2], named["tag"]
        publish(built(f"{Path(repository).name}-{tag}", files.copy), repository, tag)


def etcd_programs(version=ETCD):
    if version == ETCD:
        return sorted((parts.debs("trixie", "etcd-server", "etcd-client") / "usr/bin").iterdir())
    return sorted(programs.find(f"etcd-{version}").iterdir())


def _etcd(version):
    return built(f"etcd-{version}", lambda: with_libraries(*etcd_programs(version)))


def publish(image, repository, tag):
    """Put an image where docker-registry's file system driver keeps it."""
    top = REGISTRY / "docker/registry/v2"
    links = top / "repositories" / repository
    for blob in image.iterdir():
        digest = _digest(blob)
        hexadecimal = digest.removeprefix("sha256:")
        data = top / "blobs/sha256" / hexadecimal[:2] / hexadecimal / "data"
        if not data.exists():
            data.parent.mkdir(parents=True, exist_ok=True)
            data.hardlink_to(blob)
        places = ["_layers/sha256/" + hexadecimal]
        if blob.name == "manifest":
            places = [f"_manifests/revisions/sha256/{hexadecimal}", f"_manifests/tags/{tag}/current"]
        for place in places:
            write(links / place / "link", digest)


def publish_index(repository, tag, *architectures):
    """An index that offers the pause image for each of these. Returns its digest."""
    image, kind = built("pause", _pause, "/pause"), "application/vnd.docker.distribution.manifest.list.v2+json"
    entry = _descriptor(image / "manifest", MEDIA_TYPES["docker"][0])
    entries = [entry | {"platform": {"os": "linux", "architecture": name}} for name in architectures]
    folder = PARTS / f"index-{'-'.join(architectures)}"
    write(folder / "manifest", json.dumps({"schemaVersion": 2, "mediaType": kind, "manifests": entries}))
    publish(image, repository, "inner")
    publish(folder, repository, tag)
    return _digest(folder / "manifest")


def busybox_archive():
    return archive("busybox", lambda: {BUSYBOX: built("busybox", busybox)})


def archive(name, images):
    """In `docker save` form, which containerd reads too."""
    path = PARTS / f"{name}-archive" / f"{name}.tar"
    if not path.exists():
        named = images()
        listing = [
            {"Config": f"{at.name}/config", "RepoTags": [tag], "Layers": [f"{at.name}/layer"]}
            for tag, at in named.items()
        ]
        files = {f"{at.name}/{part}": at / part for at in named.values() for part in ("config", "layer")}
        with building(path.parent) as partial:
            write(partial / path.name, tarred(files | {"manifest.json": json.dumps(listing).encode()}))
    return path


def tarred(files):
    """A tar of names and their content: bytes, a Path to read, a link's target, or None for a folder open to all."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as tar:
        for name, content in sorted(files.items()):
            entry = tarfile.TarInfo(name)
            entry.mode = 0o755
            if isinstance(content, str):
                entry.type, entry.linkname = tarfile.SYMTYPE, content
                tar.addfile(entry)
            elif content is None:
                entry.type, entry.mode = tarfile.DIRTYPE, 0o1777
                tar.addfile(entry)
            else:
                data = content.read_bytes() if isinstance(content, Path) else content
                entry.size = len(data)
                tar.addfile(entry, io.BytesIO(data))
    return buffer.getvalue()


def built(name, files, *entrypoint, env=(), user=None):
    form = "docker" if name.startswith(("kube-", "pause")) else "oci"
    folder, (manifest_type, config_type, layer_type) = PARTS / f"image-{form}-{name}", MEDIA_TYPES[form]
    if not folder.exists():
        with building(folder) as partial:
            layer = tarred(files())
            write(partial / "layer", gzip.compress(layer, 1, mtime=0))
            settings = {"Env": ["PATH=/usr/local/bin:/bin", *env], "Entrypoint": entrypoint or None}
            config = {
                "architecture": "amd64",
                "os": "linux",
                "config": settings | ({"User": user} if user else {}),
                "rootfs": {"type": "layers", "diff_ids": [f"sha256:{hashlib.sha256(layer).hexdigest()}"]},
            }
            write(partial / "config", json.dumps(config))
            manifest = {
                "schemaVersion": 2,
                "mediaType": manifest_type,
                "config": _descriptor(partial / "config", config_type),
                "layers": [_descriptor(partial / "layer", layer_type)],
            }
            write(partial / "manifest", json.dumps(manifest))
    return folder


def _digest(path):
    with path.open("rb") as file:
        return f"sha256:{hashlib.file_digest(file, 'sha256').hexdigest()}"


def _descriptor(path, kind):
    return {"mediaType": kind, "digest": _digest(path), "size": path.stat().st_size}


def with_libraries(*binaries, libraries=()):
    """Programs with glibc, its loader, and every library that they link."""
    system = parts.rootfs() / LIBRARIES
    loader = system / "ld-linux-x86-64.so.2"
    search = ":".join(map(str, (*libraries, system)))
    files = {"lib64/ld-linux-x86-64.so.2": loader}
    files |= {f"{LIBRARIES}/{name}": system / name for name in ("libc.so.6", "libpthread.so.0", "libresolv.so.2")}
    for program in binaries:
        files[f"usr/local/bin/{program.name}"] = program
        listing = sh(loader, "--library-path", search, "--list", program, check=False)
        files |= {f"{LIBRARIES}/{name}": Path(path) for name, path in re.findall(r"(lib\S+\.so\S*) => (/\S+)", listing)}
    return files


def with_netfilter(*programs):
    root = parts.rootfs()
    tools = [root / "usr/sbin" / name for name in ("nft", "conntrack", "xtables-nft-multi")]
    ipset = parts.debs("bookworm", "ipset", "libipset13")
    files = with_libraries(*programs, *tools, ipset / "usr/sbin/ipset", libraries=[ipset / LIBRARIES])
    files |= {f"{LIBRARIES}/xtables/{path.name}": path for path in (root / LIBRARIES / "xtables").iterdir()}
    files |= {f"{LIBRARIES}/libm.so.6": root / LIBRARIES / "libm.so.6", "etc/protocols": root / "etc/protocols"}
    names = (family + verb for family in ("iptables", "ip6tables") for verb in ("", "-save", "-restore"))
    return files | {f"usr/local/bin/{name}": "xtables-nft-multi" for name in names}


def _pause():
    program = PARTS / "pause"
    sh("gcc", "-Os", "-static", "-s", "-xc", "-", "-o", program, input=PAUSE)
    return {"pause": program}


def busybox():
    program = parts.debs("bookworm", "busybox-static") / "usr/bin/busybox"
    return {f"bin/{name}": "busybox" for name in sh(program, "--list").split()} | {"bin/busybox": program}


def _coredns():
    coredns = parts.conda("coredns", "coredns==1.8.4") / "coredns"
    return {"coredns": coredns, "entry": COREDNS_ENTRY.encode(), "bin/busybox": busybox()["bin/busybox"]}


def _haproxy():
    root = parts.debs("bookworm", "haproxy", "liblua5.3-0", "libopentracing-c-wrapper0", "libopentracing1")
    return with_libraries(root / "usr/sbin/haproxy", libraries=[root / LIBRARIES])
