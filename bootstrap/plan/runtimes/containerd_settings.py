"""The settings that a containerd would start with."""

from dataclasses import dataclass

from bootstrap.plan.runtimes import containerd_keys as keys
from bootstrap.plan.runtimes.containerd_config import Config
from bootstrap.plan.runtimes.toml_file import Key

CRI_NAMES = {
    "cri",
    keys.CRI[1],
    keys.RUNTIME[1],
    keys.IMAGES[1],
    "io.containerd.podsandbox.controller.v1.podsandbox",
}
LEGACY_CGROUP = (*keys.RUNTIME, "systemd_cgroup")

_DEFAULT_PAUSE = {(1, 6): "3.6", (1, 7): "3.8", (2, 0): "3.10", (2, 1): "3.10"}


@dataclass(frozen=True)
class Effective:
    systemd_cgroup: bool
    pause_image: str | None
    """None: the default of a release that the table here lacks."""
    cni_bin_dirs: tuple[str, ...]
    """Empty: the build's default, which is /opt/cni/bin upstream and may be /usr/lib/cni on Debian."""
    cni_conf_dir: str


def settings(config: Config) -> Effective:
    return Effective(
        systemd_cgroup=config.get(cgroup_key(config, default_runtime(config))) is True,
        pause_image=config.get(keys.PAUSE) or _default_pause(config),
        cni_bin_dirs=_bin_dirs(config),
        cni_conf_dir=config.get(keys.CONF_DIR, "/etc/cni/net.d"),
    )


def default_runtime(config: Config) -> Key:
    """The table of the runtime that pods without a RuntimeClass get."""
    legacy = (*keys.RUNTIME, "containerd", "default_runtime")
    if config.release.major == 1 and config.get((*legacy, "runtime_type")):
        return legacy
    return (*keys.RUNTIMES, config.get((*keys.RUNTIME, "containerd", "default_runtime_name"), "runc"))


def cgroup_key(config: Config, runtime: Key) -> Key:
    if config.get((*runtime, "runtime_type")) == "io.containerd.runtime.v1.linux":
        return LEGACY_CGROUP
    return (*runtime, "options", "SystemdCgroup")


def reads_bin_dirs(config: Config) -> bool:
    return config.release.branch >= (2, 1)


def _default_pause(config: Config) -> str | None:
    tag = _DEFAULT_PAUSE.get(config.release.branch)
    # Early 1.6 releases name another registry.
    return f"registry.k8s.io/pause:{tag}" if tag and config.release >= (1, 6, 9) else None


def _bin_dirs(config: Config) -> tuple[str, ...]:
    if single := config.get(keys.BIN_DIR, ""):
        return (single,)
    return tuple(config.get(keys.BIN_DIRS, [])) if reads_bin_dirs(config) else ()
