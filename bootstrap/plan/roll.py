"""The one way to disturb nodes: drain them, act on them, wait until they are healthy, and uncordon them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from bootstrap.core.text import with_port
from bootstrap.core.versions import Version
from bootstrap.knowledge import behaviours
from bootstrap.model.change import Change
from bootstrap.model.host.kubelet_command import edited_flags
from bootstrap.model.roster import Host
from bootstrap.model.upgrade_progress import unready_daemon_sets
from bootstrap.plan.plays import RollPlay
from bootstrap.plan.roll_steps import REBOOTS, cut, gate_steps, hook_steps, reboot_step
from bootstrap.plan.steps import Step, step
from playbooks.module_utils.kw_inputs import (
    Configure,
    ControlPlaneVersion,
    Drain,
    Kubeadm,
    Kubelet,
    KubeletEdit,
    Maintained,
    ReplaceRuntime,
    ShellCommand,
    UpdateState,
    WaitKubelet,
    WaitNode,
)
from playbooks.module_utils.kw_operations import Operation


@dataclass(frozen=True)
class Action:
    """What a roll does to one node. If it fails, the run stops.

    The node is uncordoned only after a failure of `configure`, `runtime` or `kubelet`, in a roll of one step.
    """

    summary: str
    details: Sequence[str] = ()
    drains: bool = True
    before_drain: Kubeadm | None = None
    configure: Configure | None = None
    """Files, commands and restarts of units, on the drained node."""
    runtime: ReplaceRuntime | None = None
    kubelet: Kubelet | None = None
    kubelet_version: Version | None = None
    """What the Node must report afterwards."""
    command: ShellCommand | None = None
    reboot: str | None = None
    """`if-needed` or `always`, after the rest."""
    maintained: Maintained | None = None
    finishes: Sequence[Operation] = ()
    """Begun in the host's state until the node is healthy."""


def roll(
    change: Change,
    id: str,
    title: str,
    batch: Sequence[Host],
    version: Version,
    action: Callable[[Host], Action],
    *,
    after_proxy: bool = False,
) -> Iterator[Step]:
    """The batch is out together. `version` is the one that the control plane runs by then.

    It is one step, unless hooks or a reboot cut it into several.
    """
    actions = {host: action(host) for host in batch}
    drained = [host for host in batch if actions[host].drains]
    settings = change.spec.cluster.upgrade
    # By the task that they come before.
    between = {
        "kubeadm": list(hook_steps(id, drained, "beforeDrain", settings.hooks.before_drain)),
        "configure": list(hook_steps(id, drained, "afterDrain", settings.hooks.after_drain)),
        "wait_kubelet": list(reboot_step(id, {host: when for host in drained if (when := actions[host].reboot)})),
        "wait_node": list(hook_steps(id, drained, "beforeUncordon", settings.hooks.before_uncordon)),
    }
    interrupted = any(between[task] for task in ("configure", "wait_kubelet", "wait_node"))

    def play(host: Host) -> RollPlay:
        act = actions[host]
        ready = act.drains or bool(host.node and host.node.ready)
        reports = act.kubelet_version.tag if act.kubelet_version else None
        return RollPlay(
            kubeadm=act.before_drain,
            drain=drain(change, host.name, version, after_proxy=after_proxy) if act.drains else None,
            configure=act.configure,
            replace_runtime=act.runtime,
            kubelet=act.kubelet,
            command=act.command,
            wait_kubelet=_wait_kubelet(host, version) if act.command or interrupted else None,
            maintained=act.maintained,
            wait_control_plane=ControlPlaneVersion(host.endpoint, version.tag) if host.control_plane else None,
            wait_node=WaitNode(host.name, reports, ready, unready_daemon_sets(change, host)),
            update_state=UpdateState(act.finishes) if act.finishes else None,
        )

    def details(host: Host) -> list[str]:
        act = actions[host]
        if not act.drains:
            return [*act.details, f"{act.summary}; pods keep running"]
        stays = host.node and host.node.cordoned and not host.node.cordoned_by_us
        work = "; ".join(filter(None, ["drain", act.summary, act.reboot and REBOOTS[act.reboot]]))
        return [f"{work}; {'it stays cordoned, as it was' if stays else 'uncordon'}", *act.details]

    yield from gate_steps(id, drained, settings.wait_for)
    for whole in step(id, title, batch, play, details):
        yield from (replace(part, batch=id) for part in cut(whole, between, ", ".join(host.name for host in batch)))


def _wait_kubelet(host: Host, version: Version) -> WaitKubelet:
    program = host.facts.kubelet.path if host.facts.kubelet else None
    return WaitKubelet(host.name, version.tag, program, kubelet_health_url(host))


def drain(change: Change, node: str, version: Version, *, after_proxy: bool = False) -> Drain:
    """`after_proxy` first waits for a rollout of kube-proxy."""
    settings = change.spec.cluster.upgrade
    # kubectl may still be the release before's. It has the new flag from 1.20, and the old one up to 1.30.
    local = "--delete-emptydir-data" if version in behaviours.DRAIN_DELETE_EMPTYDIR_DATA else "--delete-local-data"
    flags = ["--ignore-daemonsets", *([local] if settings.delete_empty_dir_data else [])]
    return Drain(node, settings.drain_timeout_seconds, flags, after_proxy)


def kubelet_health_url(host: Host, edit: KubeletEdit | None = None) -> str | None:
    """At its next start, with or without this edit. A flag outranks the config."""
    config = {**(host.facts.kubelet.config if host.facts.kubelet else {}), **(edit.fields if edit else {})}
    flags = dict(edited_flags(host.facts, edit.flags if edit else {}))
    port = flags.get("healthz-port", config.get("healthzPort"))
    address = flags.get("healthz-bind-address") or config.get("healthzBindAddress") or "127.0.0.1"
    return None if port in (0, "0") else f"http://{with_port(address, port or 10248)}/healthz"


def edited_kubelet(host: Host, edit: KubeletEdit) -> Kubelet:
    return Kubelet("reconfigure", kubelet_health_url(host, edit), edit=edit, health_before=kubelet_health_url(host))
