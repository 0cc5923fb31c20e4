"""How much a change writes on a host, and where. The sizes are upstream's, rounded up."""

import re
from collections import Counter

from bootstrap.model.affected_hosts import lacking_images, releases_for, stacks_etcd
from bootstrap.model.change import Change
from bootstrap.model.roster import Host

MB = 1 << 20
RELEASE, CONTAINERD, CNI_PLUGINS, ETCD_TOOLS = 230 * MB, 150 * MB, 110 * MB, 70 * MB
# An image is kept both packed and unpacked.
PACKED_IMAGE, STORED_IMAGE = 35 * MB, 140 * MB
# etcd keeps five files of its log, and one more that it has laid out.
ETCD_LOG = 6 * 64 * MB
UPLOADS, STAGING, PROGRAMS, PLUGINS = "/var/tmp", "/usr/local/lib", "/usr/local/bin", "/opt/cni/bin"
KUBERNETES, KUBELET, STATE, ETCD = "/etc/kubernetes", "/var/lib/kubelet", "/var/lib/kubewright", "/var/lib/etcd"


def image_store(host: Host) -> str:
    runtime = host.runtime
    if runtime and runtime.name != "containerd":
        return "/var/lib/containers" if runtime.name == "cri-o" else "/var/lib/docker"
    roots = re.findall(r"(?m)^root\s*=\s*[\"'](/.+?)[\"']", "\n".join(runtime.files.values() if runtime else ()))
    return str(roots[-1]) if roots else "/var/lib/containerd"


def writes(change: Change, host: Host) -> Counter[str]:
    """Bytes by folder, at their peak. A folder with none is still written to."""
    facts, releases, images = host.facts, releases_for(change, host), len(lacking_images(change, host))
    installed = facts.kubelet and facts.kubelet.installed
    new = [release for release in releases if release != installed]
    staged = RELEASE * sum(f"{STAGING}/kubewright/{release.tag}/kubelet" not in facts.paths for release in new)
    archive = 0 if change.supplies.online else PACKED_IMAGE * images // max(len(releases), 1)
    sizes_by_folder = Counter(
        {KUBERNETES: 0, KUBELET: 0, STATE: archive, UPLOADS: max(staged, archive), STAGING: staged}
    )
    sizes_by_folder[image_store(host)] += STORED_IMAGE * images
    if new and "kubelet" not in facts.packages:
        sizes_by_folder[PROGRAMS] += RELEASE
    if host.joins:
        sizes_by_folder[PROGRAMS] += 0 if facts.runtimes else CONTAINERD
        if f"{PLUGINS}/bridge" not in facts.paths:
            sizes_by_folder[PLUGINS] += CNI_PLUGINS
        if host.control_plane and stacks_etcd(change):
            sizes = (plane.facts.etcd.size for plane in change.roster.control_planes if plane.facts.etcd)
            sizes_by_folder[ETCD] += max(sizes, default=0) + ETCD_LOG
    elif releases and facts.etcd and facts.static_pod("etcd"):
        # kubeadm copies etcd's folder at each hop, and never deletes the copy. A backup is a snapshot, and its archive.
        sizes_by_folder[KUBERNETES] += (facts.etcd.size + ETCD_LOG) * len(releases)
        sizes_by_folder[STATE] += 2 * facts.etcd.size
        sizes_by_folder[STAGING] += ETCD_TOOLS
    return sizes_by_folder


def has_room_for(change: Change, host: Host, size: int) -> bool:
    """For a program and its data in /var/lib, beside all else that the run writes, and short of any eviction."""
    if not (disk := host.facts.disks.get(STATE)):
        return False
    return disk.executable and disk.writable and disk.free - writes(change, host).total() - disk.size * 0.15 > size
