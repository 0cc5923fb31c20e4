"""Names of containerd's settings. A key is spelt as in config version 3, and translated from and to version 2."""

from bootstrap.plan.runtimes.toml_file import Key

CRI = ("plugins", "io.containerd.grpc.v1.cri")
RUNTIME = ("plugins", "io.containerd.cri.v1.runtime")
IMAGES = ("plugins", "io.containerd.cri.v1.images")

PAUSE = (*IMAGES, "pinned_images", "sandbox")
SNAPSHOTTER = (*IMAGES, "snapshotter")
REGISTRY = (*IMAGES, "registry")
RUNTIMES = (*RUNTIME, "containerd", "runtimes")
BIN_DIR = (*RUNTIME, "cni", "bin_dir")
BIN_DIRS = (*RUNTIME, "cni", "bin_dirs")
CONF_DIR = (*RUNTIME, "cni", "conf_dir")

SNAPSHOT_KEYS = (SNAPSHOTTER, (*IMAGES, "disable_snapshot_annotations"), (*IMAGES, "discard_unpacked_layers"))

_IMAGE_NAMES = (
    "registry",
    "image_decryption",
    "max_concurrent_downloads",
    "image_pull_progress_timeout",
    "image_pull_with_sync_fs",
    "stats_collect_period",
)
_SERVER_NAMES = (
    "disable_tcp_service",
    "stream_server_address",
    "stream_server_port",
    "stream_idle_timeout",
    "enable_tls_streaming",
    "x509_key_pair_streaming",
)
# Version 2's name and version 3's; the first that fits counts.
_MOVES: tuple[tuple[Key, Key], ...] = (
    ((*CRI, "sandbox_image"), PAUSE),
    *(((*CRI, "containerd", key[-1]), key) for key in SNAPSHOT_KEYS),
    *(((*CRI, name), (*IMAGES, name)) for name in _IMAGE_NAMES),
    *(((*CRI, name), (*CRI, name)) for name in _SERVER_NAMES),
    (CRI, RUNTIME),
)


def in_version_3(key: Key) -> Key:
    if key[:2] == ("plugins", "cri"):
        key = CRI + key[2:]
    for old, new in _MOVES:
        if key[: len(old)] == old:
            return _renamed(new + key[len(old) :], "sandbox_mode", "sandboxer")
    return key


def in_version_2(key: Key) -> Key:
    """A key that version 2 has no name for stays as it is: containerd 2 reads it there, and 1 ignores it."""
    for old, new in _MOVES:
        if key[: len(new)] == new:
            return old + _renamed(key, "sandboxer", "sandbox_mode")[len(new) :]
    return key


def migrated_whole(key: Key) -> Key:
    """The table or key around `key` that containerd 2 takes whole from one of the two spellings."""
    return key[:4] if key[2:3] in (("cni",), ("containerd",), ("pinned_images",)) else key[:3]


def _renamed(key: Key, old: str, new: str) -> Key:
    return (*key[:-1], new) if key[:4] == RUNTIMES and key[5:] == (old,) else key
