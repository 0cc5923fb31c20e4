import pytest

from tests.checks.host_edits import UP, containerd, only, seen, set_kubelet
from tests.facts.recording import recorded

GB = 1 << 30


def mount(raw, *folders, size=100, free=50, **flags):
    disk = {"device": 999, "size": int(size * GB), "free": int(free * GB), "executable": True, "writable": True}
    raw["disks"] |= dict.fromkeys(folders, disk | flags)


def test_folders_on_one_file_system_share_its_room():
    bare = recorded("bare")
    mount(bare.hosts["w-1"], "/var/tmp", free=0.4)
    assert seen(bare, "disk-full") == []
    mount(bare.hosts["w-1"], "/var/tmp", "/usr/local/lib", free=0.4)
    assert seen(bare, "disk-full") == [("blocker", "w-1")]


def test_each_hop_needs_room_for_a_copy_of_etcd():
    cluster = recorded("installed")
    raw = cluster.hosts["cp-1"]
    raw["etcd"]["status"]["dbSize"] = 2 * GB
    raw["paths"].append("/etc/kubernetes/tmp/kubeadm-backup-etcd-2026-01-01-00-00-00")
    mount(raw, "/etc/kubernetes", free=3)
    assert seen(cluster, "disk-full", UP) == []
    assert "old copies of etcd" in only(cluster, "disk-full", UP, "1.35.0").fix


@pytest.mark.parametrize(
    ("setting", "free", "blocks"),
    [
        ("", 16, False),
        ("", 15.1, True),
        ("evictionHard: {imagefs.available: 20Gi}", 16, True),
        ("evictionHard: {memory.available: 100Mi}", 12, False),
        ("evictionHard: {memory.available: 100Mi}\nmergeDefaultEvictionSettings: true", 12, True),
    ],
)
def test_the_run_must_not_take_a_disk_past_the_eviction_threshold(setting, free, blocks):
    cluster = recorded("installed")
    set_kubelet(cluster, setting)
    mount(cluster.hosts["w-1"], "/var/lib/containerd", free=free)
    assert seen(cluster, "disk-pressure", UP) == [("blocker", "w-1")] * blocks


def test_image_collection_blocks_where_images_are_neither_pinned_nor_pulled_again():
    cluster = recorded("installed")
    set_kubelet(cluster, "imageGCHighThresholdPercent: 60\nimageGCLowThresholdPercent: 50")
    for raw in cluster.hosts.values():
        mount(raw, "/var/lib/containerd", free=80 if raw["hostname"] == "cp-1" else 30)
    containerd(cluster.hosts["w-2"])["version"] = "v2.1.5"
    assert seen(cluster, "disk-image-gc", UP) == [("blocker", "w-1"), ("warning", "w-2")]


def test_images_are_counted_where_containerd_keeps_them():
    cluster = recorded("installed")
    files = containerd(cluster.hosts["w-1"])["files"]
    files["/etc/containerd/config.toml"] = 'root = "/data/containerd"\n' + files["/etc/containerd/config.toml"]
    mount(cluster.hosts["w-1"], "/data/containerd", free=0.01)
    assert "/data/containerd" in only(cluster, "disk-full", UP).message


def test_noexec_matters_only_where_programs_run_from():
    bare = recorded("bare")
    mount(bare.hosts["w-1"], "/var/tmp", executable=False)
    mount(bare.hosts["w-2"], "/opt/cni/bin", executable=False)
    assert seen(bare, "disk-noexec") == [("blocker", "w-2")]


def test_read_only_matters_only_where_the_run_writes():
    cluster = recorded("installed")
    mount(cluster.hosts["w-1"], "/opt/cni/bin", writable=False)
    mount(cluster.hosts["w-2"], "/usr/local/lib", writable=False)
    assert seen(cluster, "disk-read-only", UP) == [("blocker", "w-2")]


@pytest.mark.parametrize(
    ("folder", "setting", "inodes", "free", "blocks"),
    [
        ("/var/tmp", "", 100_000, 3, True),
        ("/var/tmp", "", 100_000, 4_000, False),
        ("/var/lib/containerd", "", 100_000, 4_000, True),
        ("/var/lib/containerd", "", 100_000, 6_000, False),
        ("/var/lib/containerd", "evictionHard: {memory.available: 100Mi}", 100_000, 4_000, False),
        ("/var/lib/containerd", "evictionHard: {imagefs.inodesFree: 10%}", 100_000, 6_000, True),
        ("/var/lib/containerd", "", 0, 0, False),
    ],
)
def test_a_disk_with_room_still_needs_inodes(folder, setting, inodes, free, blocks):
    cluster = recorded("installed")
    set_kubelet(cluster, setting)
    mount(cluster.hosts["w-1"], folder, inodes=inodes, free_inodes=free)
    assert seen(cluster, "disk-inodes", UP) == [("blocker", "w-1")] * blocks
