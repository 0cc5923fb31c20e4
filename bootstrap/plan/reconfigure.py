"""Takes a changed setting from the file to the running components, a node at a time, and last to the ConfigMaps.

Until then the ConfigMaps say what was there before, which is how the next run tells what is left from a hand edit.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from bootstrap.artifacts.needs import Artifact, tool
from bootstrap.checks.change import Change
from bootstrap.checks.settings.difference import Difference, after_hop, difference, names_an_image
from bootstrap.checks.settings.fixed import refusals
from bootstrap.checks.settings.kubelet_flags import Flags, flag_edits
from bootstrap.checks.settings.lines import diff_lines
from bootstrap.checks.settings.parts import UNSTORED
from bootstrap.config.settings import CLUSTER, KUBELET, PROXY
from bootstrap.core.findings import Blocked
from bootstrap.core.versions import Version
from bootstrap.plan import binaries
from bootstrap.plan.images import load_images
from bootstrap.plan.reconfigure_nodes import Rollout
from bootstrap.plan.steps import Step, leaves, step
from bootstrap.probe.roster import Host

_NOTING = {"control_plane", "edit"}
"""The tasks that leave notes on their host."""
_PROXY_NOTE = f"{UNSTORED}kube-proxy"


def reconfigure(change: Change) -> Iterator[Step]:
    """Comes before an upgrade, as kubeadm upgrades from what is stored. Raises Blocked."""
    if not (now := difference(change)):
        return
    if refused := list(dict.fromkeys(refusals(change, now))):
        raise Blocked(*refused)
    if _moves_images(change, now):
        yield from load_images(change, change.roster.members, now.version, "images-reconfigure", new=True)
    yield from _steps(Rollout(change, now, dict(flag_edits(change)), upgraded=False))


def reconfigure_upgraded(change: Change, version: Version) -> Iterator[Step]:
    """The settings that had to wait for this hop. A later hop may depend on them."""
    if version not in change.hops or not (now := difference(change)):
        return
    way = change.hops[: change.hops.index(version) + 1]
    for hop in way:
        now = after_hop(change, now, hop)
    done = dict(flag_edits(change, way[-2] if len(way) > 1 else None))
    left: dict[Host, Flags] = {
        host: {name: values for name, values in edits.items() if done[host].get(name) != values}
        for host, edits in flag_edits(change, version)
    }
    yield from _steps(Rollout(change, now, left, upgraded=True))


def kubeadm_file(change: Change, host: Host) -> dict[str, Artifact]:
    """The running release's kubeadm, for a control plane that has another and will need it."""
    if host not in change.roster.control_planes or host.facts.kubeadm == change.version:
        return {}
    path = binaries.staged(change.version, "kubeadm")
    needed = any(path in leaves(each.variables.get(host.address)) for each in reconfigure(change))
    return {path: tool(change.spec, "kubeadm", host.facts.arch, change.version)} if needed else {}


def _steps(rollout: Rollout) -> Iterator[Step]:
    if not rollout.change.roster.control_planes:
        return
    steps = [*rollout.control_planes(), *rollout.kubelets(), *_proxy(rollout)]
    touched = {address for each in steps for address, given in each.variables.items() if given.keys() & _NOTING}
    for each in (*steps, *_store(rollout, touched)):
        yield replace(each, id=f"{each.id}-{rollout.difference.version}") if rollout.upgraded else each


def _moves_images(change: Change, now: Difference) -> bool:
    return not change.hops and any(map(names_an_image, now.changed[CLUSTER]))


def _proxy(rollout: Rollout) -> Iterator[Step]:
    change, now, cluster = rollout.change, rollout.difference, rollout.change.facts.cluster
    begun = [host for host in change.roster.control_planes if _PROXY_NOTE in rollout.begun(host)]
    moved = _moves_images(change, now) and ("imageRepository",) in now.changed[CLUSTER]
    if cluster and cluster.proxy_image and (now.changed[PROXY] or begun or moved):
        host = next(iter(begun), rollout.storer)
        proxy = {"kubeadm": rollout.kubeadm(host), "config": rollout.config(host), "note": _PROXY_NOTE}
        details = [diff_lines("edit the ConfigMap kube-proxy", now.changed[PROXY], now.before[PROXY], now.after[PROXY])]
        title = "Reconfigure kube-proxy, a node at a time"
        yield Step("reconfigure-proxy", title, "reconfigure", {host.address: {"proxy": proxy}}, {host.address: details})


def _store(rollout: Rollout, touched: set[str]) -> Iterator[Step]:
    change, now, cluster = rollout.change, rollout.difference, rollout.change.facts.cluster
    assert cluster
    maps = {CLUSTER: ("kubeadm", "kubeadm-config"), KUBELET: ("kubelet", cluster.kubelet_config_map)}
    changed = [kind for kind in maps if now.changed[kind]]
    phases = [["upload-config", maps[kind][0]] for kind in changed]
    moved = any(names_an_image(key) and key[0] != "etcd" for key in now.changed[CLUSTER])
    if moved and cluster.coredns_image and not change.hops:
        phases.insert(0, ["addon", "coredns"])

    def variables(host: Host) -> Mapping[str, Any] | None:
        found: dict[str, Any] = {}
        if host is rollout.storer and phases:
            # Half-way through an upgrade, the stored version tells kubeadm what is left.
            version = now.version if rollout.upgraded else cluster.stored_version or now.version
            found["store"] = {
                "kubeadm": rollout.kubeadm(host),
                "config": rollout.stored(host, version),
                "phases": phases,
            }
        if (
            found
            or host.address in touched
            or any(each.startswith(UNSTORED) for each in rollout.begun(host) - {_PROXY_NOTE})
        ):
            found["notes"] = {"starts": [UNSTORED]}
        return found

    def details(host: Host) -> list[str]:
        return [
            diff_lines(f"edit the ConfigMap {maps[kind][1]}", now.changed[kind], now.before[kind], now.after[kind])
            for kind in changed
            if host is rollout.storer
        ]

    title = "Store the configuration, so that upgrades and new nodes keep it" if phases else "Note the change as done"
    yield from step("reconfigure-store", title, "reconfigure", change.roster.members, variables, details)
