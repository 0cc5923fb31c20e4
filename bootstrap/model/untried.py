"""What a change asks of programs that a plain dry-run does not start. Names only: a value may be a secret."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from bootstrap.config.flags import flag_lists
from bootstrap.config.pools import pool_of
from bootstrap.config.settings import CLUSTER, KUBELET, PROXY, Key, flatten
from bootstrap.core.text import counted
from bootstrap.knowledge.late_settings import component_acts_late, kubelet_acts_late, proxy_acts_late
from bootstrap.model.change import Change
from bootstrap.model.effective_settings import kubelet_flags
from bootstrap.model.host.kubelet_command import pending_flags
from bootstrap.model.next_kubelets import next_kubelets
from bootstrap.model.settings.difference import changed_in_run
from bootstrap.model.settings.diffs import named
from bootstrap.model.settings.kubeadm_defaults import SECTIONS
from bootstrap.model.settings.kubelet_flags import flag_edits
from playbooks.module_utils.kw_rehearsal_control_plane import REWRITTEN


class Unproven(NamedTuple):
    name: str
    rehearsed: bool
    """Whether a rehearsal that passes vouches for it."""


def unproven(change: Change) -> Iterator[Unproven]:
    if change.installing:
        yield Unproven("the first start of the cluster", True)
        yield from _install(change)
    if change.upgrading:
        yield Unproven(f"Kubernetes {change.target} with this cluster's settings and data", True)
    yield from _changed(change)
    if change.roster.joining and not change.installing:
        yield Unproven(f"the join of {counted(len(change.roster.joining), 'host')}", True)
    yield from (setting for setting in _new_kubelets(change) if change.installing or not setting.rehearsed)
    yield from (Unproven(f"the hooks and pods of the release {chart}", False) for chart in change.pending_charts)


def kubelet_setting(*key: str) -> Unproven:
    """A field, or a flag with its dashes."""
    return Unproven(f"kubelet {named(key)}", not kubelet_acts_late(key[0]))


def _install(change: Change) -> Iterator[Unproven]:
    for listed in (listed for listed in flag_lists(change.spec) if listed.component != "kubelet"):
        yield from (_flag(listed.component, name) for name, _ in listed.flags)
    for key, value in flatten(PROXY, change.spec.documents.get(PROXY, {})).items() if change.has_kube_proxy else ():
        # A new host's kernel is checked for the mode.
        yield _proxy_setting(key, value, judged=key == ("mode",))
    if change.spec.addons:
        yield Unproven(counted(len(change.spec.addons), "add-on"), True)


def _new_kubelets(change: Change) -> Iterator[Unproven]:
    joining = change.roster.joining
    pools = {host.entry.pool: pool_of(change.spec.cluster, host.entry).kubelet for host in joining}
    for document in (change.spec.documents.get(KUBELET, {}), *pools.values()) if joining else ():
        yield from (kubelet_setting(*key) for key in flatten(KUBELET, document))
    flags = {name for host in joining for name in kubelet_flags(change, host)}
    given = (name for listed in flag_lists(change.spec) if listed.component == "kubelet" for name, _ in listed.flags)
    yield from (kubelet_setting(f"--{name}") for name in given if name in flags)


def _changed(change: Change) -> Iterator[Unproven]:
    changed = changed_in_run(change)
    for key in changed[CLUSTER]:
        component = next((name for name, section in SECTIONS.items() if key[: len(section)] == section), None)
        match key[len(SECTIONS[component]) :] if component else ():
            case ("extraArgs", flag) if component:
                yield _flag(component, flag)
            case rest if component:
                yield Unproven(f"{component} {named(rest)}", True)
            case _:
                yield Unproven(named(key), change.upgrading)
    yield from (kubelet_setting(*key) for key in changed[KUBELET])
    yield from (kubelet_setting(f"--{name}") for _, edits in flag_edits(change) for name in edits)
    for host in (kubelet.host for kubelet in next_kubelets(change) if kubelet.host.facts.kubelet_flags):
        yield from (kubelet_setting(f"--{flag.name}") for flag in pending_flags(host.facts))
    wanted = flatten(PROXY, change.spec.documents.get(PROXY, {}))
    yield from (_proxy_setting(key, wanted.get(key)) for key in changed[PROXY])


def _flag(component: str, name: str) -> Unproven:
    return Unproven(f"{component} --{name}", not (component_acts_late(name) or name in REWRITTEN.get(component, ())))


def _proxy_setting(key: Key, value: Any, judged: bool = False) -> Unproven:
    leaves_the_kernel_alone = key[0] == "conntrack" and value in (0, "0s")
    return Unproven(f"kube-proxy {named(key)}", judged or leaves_the_kernel_alone or not proxy_acts_late(key[0]))
