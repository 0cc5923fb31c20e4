"""Takes a pool's kubelet settings to its running kubelets, a node at a time. kubeadm's patch then keeps them."""

from collections.abc import Iterator
from dataclasses import replace

from bootstrap.config.pools import overlaid, pool_of
from bootstrap.config.settings import CLUSTER, KUBELET, flatten, nested
from bootstrap.model.change import Change
from bootstrap.model.roster import Host
from bootstrap.model.settings.difference import Difference, difference
from bootstrap.model.settings.diffs import diff_lines
from bootstrap.model.settings.host_files import Part, starts_with
from bootstrap.model.settings.patches import pool_keys
from bootstrap.plan.reconfigure_nodes import kubelet_fields
from bootstrap.plan.roll import Action, edited_kubelet, roll
from bootstrap.plan.steps import Step
from playbooks.module_utils.kw_inputs import KubeletEdit
from playbooks.module_utils.kw_operations import Operation


def pool_kubelets(change: Change) -> Iterator[Step]:
    """Follows the cluster's own settings. Workers go first."""
    if now := difference(change):
        for host in sorted(change.roster.members, key=lambda host: host.control_plane):
            for part in now.parts_of(host):
                if part.kind == KUBELET and pool_keys(change.spec, host):
                    yield from _roll(change, now, host, part)


def _roll(change: Change, now: Difference, host: Host, part: Part) -> Iterator[Step]:
    spec, own = change.spec, pool_keys(change.spec, host)
    document = overlaid(nested(now.after[KUBELET]), pool_of(spec.cluster, host.entry).kubelet)
    wanted = flatten(KUBELET, document, now.after[CLUSTER], spec.newer_fields)
    keys = sorted(
        key for key in {*wanted, *part.in_force} if starts_with(key, own) and not part.holds(key, wanted.get(key))
    )
    if not keys:
        return
    # A field is written whole, so it must hold what the step before has changed in it.
    beside = [key for key in now.pending(part) if key[0] in {key[0] for key in keys}]
    fields = kubelet_fields(replace(now, after={**now.after, KUBELET: wanted}), part, [*keys, *beside])
    kubelet = edited_kubelet(host, KubeletEdit(fields, {}, []))
    if any(key[0].startswith("healthz") for key in now.pending(part)):
        # The step before has moved it.
        kubelet = replace(kubelet, health=None, health_before=None)
    action = Action(
        "restart the kubelet",
        [diff_lines(f"edit {part.path}", keys, part.in_force, wanted)],
        drains=False,
        kubelet=kubelet,
        finishes=[Operation.RECONFIGURE_KUBELET],
    )
    serving = (host.facts.api and host.facts.api.version) or now.version
    title = f"Give the kubelet on {host.name} its pool's settings"
    yield from roll(change, f"pool-kubelet-{host.name}", title, [host], serving, lambda _: action)
