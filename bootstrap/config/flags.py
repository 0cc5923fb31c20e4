"""The flags that a config file gives to each component."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from bootstrap.config.spec import Spec

_PLACES = (
    ("kube-apiserver", "ClusterConfiguration", "apiServer", "extraArgs"),
    ("kube-controller-manager", "ClusterConfiguration", "controllerManager", "extraArgs"),
    ("kube-scheduler", "ClusterConfiguration", "scheduler", "extraArgs"),
    ("etcd", "ClusterConfiguration", "etcd", "local", "extraArgs"),
    ("kubelet", "InitConfiguration", "nodeRegistration", "kubeletExtraArgs"),
    ("kubelet", "JoinConfiguration", "nodeRegistration", "kubeletExtraArgs"),
)


@dataclass(frozen=True)
class FlagList:
    spec: Spec
    component: str
    path: tuple[str, ...]
    flags: tuple[tuple[str, str], ...]

    def at(self, index: int, part: str) -> dict[str, Any]:
        """The place of one flag's `name` or `value`."""
        return self.spec.at(self.path[0], *self.path[1:], index, part)


def flag_lists(spec: Spec) -> Iterator[FlagList]:
    for component, *path in _PLACES:
        flags = tuple((flag["name"], flag.get("value", "")) for flag in spec.get(*path, default=()))
        yield FlagList(spec, component, tuple(path), flags)
