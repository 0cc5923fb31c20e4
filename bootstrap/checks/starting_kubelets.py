"""Each kubelet that starts with new settings, as it judges them: with the fields that its flags override."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from bootstrap.checks.config.kubelet_settings import with_flags
from bootstrap.config.flags import FlagList
from bootstrap.core.memo import once_each
from bootstrap.model.change import Change
from bootstrap.model.next_kubelets import next_kubelets
from bootstrap.model.roster import Host

Config = Mapping[str, Any]


class StartingKubelet(NamedTuple):
    host: Host
    now: Config
    """Empty on a host that has yet to join."""
    config: Config


@once_each
def starting_kubelets(change: Change) -> list[StartingKubelet]:
    def judged(config: Config, flags: tuple[tuple[str, str], ...]) -> Config:
        return with_flags(config, FlagList(change.spec, "kubelet", ("InitConfiguration",), flags)).config

    def now(host: Host) -> Config:
        kubelet = host.facts.kubelet
        return judged(kubelet.config, kubelet.flags) if kubelet and not host.joins else {}

    return [StartingKubelet(host, now(host), judged(config, flags)) for host, config, flags in next_kubelets(change)]
