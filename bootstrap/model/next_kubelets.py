"""The kubelets that a change starts with other settings than they have, and those settings."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from bootstrap.config.pools import overlaid, pool_of
from bootstrap.config.settings import KUBELET
from bootstrap.model.change import Change
from bootstrap.model.effective_settings import kubelet_config, kubelet_flags
from bootstrap.model.host.kubelet_command import pending_flags
from bootstrap.model.roster import Host
from bootstrap.model.settings.difference import changed_in_run
from bootstrap.model.settings.kubelet_flags import flag_edits
from bootstrap.model.settings.patches import patched, pool_keys
from bootstrap.model.upgrade_progress import kubelet_stops


class NextKubelet(NamedTuple):
    host: Host
    config: Mapping[str, Any]
    flags: tuple[tuple[str, str], ...]


def next_kubelets(change: Change) -> Iterator[NextKubelet]:
    spec, edits = change.spec, dict(flag_edits(change))
    changed, document = {key[0] for key in changed_in_run(change)[KUBELET]}, spec.documents.get(KUBELET, {})
    for host in change.roster.joining:
        config = overlaid(kubelet_config(change, host), pool_of(spec.cluster, host.entry).kubelet)
        yield NextKubelet(host, config, tuple(kubelet_flags(change, host).items()))
    for host in change.roster.members:
        now, edited = host.facts.kubelet.config if host.facts.kubelet else {}, edits.get(host, {})
        of_pool = {key[0] for key in pool_keys(spec, host)}
        fields = of_pool | (changed and changed - {key[0] for key in patched(spec, host, KUBELET.lower())})
        config = {name: value for name, value in now.items() if name not in fields}
        config |= {name: value for name, value in document.items() if name in fields}
        config = overlaid(config, pool_of(spec.cluster, host.entry).kubelet)
        waiting = host.facts.kubelet_flags and pending_flags(host.facts) and kubelet_stops(change, host)
        if config != now or edited or waiting:
            kept = (flag for flag in kubelet_flags(change, host).items() if flag[0] not in edited)
            yield NextKubelet(host, config, (*kept, *((name, v) for name, values in edited.items() for v in values)))
