"""The members of a running cluster: whether the file and the cluster agree on them, and whether they are well."""

import shlex
from collections.abc import Iterator

from bootstrap.artifacts.references import Reference
from bootstrap.checks.registry import check
from bootstrap.core.findings import Finding, finding
from bootstrap.model.change import Change
from bootstrap.model.health import component_faults, mirror_pod, node_ref, unlisted_nodes
from bootstrap.model.host.certificates import RENEW
from bootstrap.model.host.kubelet_command import configured_flags
from bootstrap.model.roster import COMPONENTS, Host
from bootstrap.model.runtime_upgrade import drains_nodes
from bootstrap.model.upgrade_progress import control_plane_stops, joining_control_planes, kubelet_stops, left_unfinished
from playbooks.module_utils.kw_operations import Operation

ANNOTATIONS = {
    "kube-apiserver": "kubeadm.kubernetes.io/kube-apiserver.advertise-address.endpoint",
    "etcd": "kubeadm.kubernetes.io/etcd.advertise-client-urls",
}


@check
def roles_are_as_listed(change: Change) -> Iterator[Finding]:
    """A control plane that is taken for a worker would be left out of the upgrade, and the reverse would fail in it."""
    for host in filter(_has_other_role, change.roster.members):
        listed, real = ("controlPlanes", "workers") if host.control_plane else ("workers", "controlPlanes")
        yield finding(
            "role-mismatch",
            f"the file lists it under {listed}, but it runs as one of the {real}",
            f"move {host.address} to {real}; to change its role, run `kubewright remove {host.name}` first",
            host=host.address,
        )


def _has_other_role(host: Host) -> bool:
    """The label alone proves nothing on a worker, as anyone may set it."""
    runs = any(pod.name in COMPONENTS for pod in host.facts.static_pods)
    return not (runs or (host.node and host.node.control_plane)) if host.control_plane else runs


@check
def every_node_is_in_the_file(change: Change) -> Iterator[Finding]:
    """A Node that the file lacks gets no new images and no upgrade, and a control plane would stay behind the rest."""
    # The add-ons' new pods, and kubeadm's test pod, come to it all the same.
    registry = Reference.parse(change.images(change.target).pause).registry
    starves = control_plane_stops(change) and not (
        change.supplies.online or registry in change.spec.cluster.mirrors.registries
    )
    for node in (node for node in unlisted_nodes(change.spec, change.facts, change.roster) if not node.windows):
        role, key = ("control plane", "controlPlanes") if node.control_plane else ("worker", "workers")
        yield finding(
            "node-unlisted",
            f"the cluster has this {role}, and the file does not"
            + ", so it gets no image of the upgrade" * bool(starves),
            f"add its host to {key}; if it is gone for good, run `kubewright remove {node.name}`",
            object=node_ref(node.name),
            harmless=not (node.control_plane or starves),
        )


@check
def windows_nodes_are_left_alone(change: Change) -> Iterator[Finding]:
    """Kubewright manages Linux hosts only, so a Windows node keeps its kubelet through an upgrade."""
    for node in (node for node in change.facts.nodes.values() if node.windows):
        message = f"it runs Windows, so Kubewright leaves it out, and its kubelet stays at {node.kubelet}"
        fix, ref = "upgrade it by hand after each minor, with `kubeadm upgrade node`", node_ref(node.name)
        yield finding("node-windows", message, fix, object=ref, harmless=not change.hops)


@check
def members_are_healthy(change: Change) -> Iterator[Finding]:
    """An upgrade waits for each node and component to be ready, so one that is not ready now would stop it half-way."""
    for host in change.roster.members:
        faults = {name: fault for name, fault in component_faults(host, change.facts).items() if name != "etcd"}
        if not faults or _has_other_role(host):
            continue
        # The rest follow from the first.
        name, fault = next(iter(faults.items()))
        # Hosts may join a cluster whose Nodes are still waiting for the operator's pod network.
        needed = drains_nodes(change) or (change.roster.joining and (change.network.routed or name != "kubelet"))
        if left_unfinished(change, host):
            fault, fix = f"{fault}; an earlier run stopped here", "go on: the plan finishes that run"
        elif Operation.RENEW in host.facts.state.begun:
            fault, fix = f"{fault}; a renewal of certificates stopped here", RENEW
        elif name == "kubelet" and not (host.node and host.facts.kubelet and host.facts.kubelet.running):
            fix = "systemctl restart kubelet"
        else:
            fix = "fix it first; `kubewright support-bundle` gathers the logs"
        yield finding(
            "node-unhealthy", fault, fix, host=host.address, harmless=not needed or left_unfinished(change, host)
        )


@check
def kubelets_keep_their_names(change: Change) -> Iterator[Finding]:
    """A kubelet that restarts under another name than its certificate's is refused by the API server."""
    for host in change.roster.members:
        flags = {flag.name: flag for flag in configured_flags(host.facts)}
        override, provider = flags.get("hostname-override"), flags.get("cloud-provider")
        # A built-in cloud provider names the Node itself.
        if not flags or (provider and provider.value not in ("", "external")):
            continue
        given = override if override and override.value else None
        if (name := (given.value if given else host.facts.hostname).strip().lower()) != host.name:
            own = shlex.quote(host.name)
            yield finding(
                "hostname-changed",
                f"its Node is {host.name}, but at its next start the kubelet would call itself {name}",
                f"set --hostname-override={own}" if given else f"hostname {own} && echo {own} > /etc/hostname",
                host=host.address,
                file=given and given.file,
                harmless=not kubelet_stops(change, host),
            )


@check
def kubeadm_finds_the_control_planes(change: Change) -> Iterator[Finding]:
    """kubeadm learns each control plane's addresses and progress from its mirror pods, and waits in vain without."""
    if not (change.facts.cluster and (control_plane_stops(change) or joining_control_planes(change))):
        return
    for host in change.roster.control_planes:
        if left_unfinished(change, host) or "kubelet" in component_faults(host, change.facts):
            continue
        for pod in filter(None, map(host.facts.static_pod, (*COMPONENTS, "etcd"))):
            mirror, annotation = mirror_pod(host, pod.name, change.facts), ANNOTATIONS.get(pod.name)
            if not mirror:
                message = f"the API has no pod {pod.name}-{host.name} with the label tier=control-plane"
                fix = "restore that label, or see in `journalctl -u kubelet` why the mirror pod is not created"
            elif annotation and annotation not in mirror["metadata"].get("annotations", {}):
                message, fix = f"{pod.name} lacks the annotation {annotation}", "put it back in the manifest"
            else:
                continue
            yield finding("mirror-pod-missing", message, fix, host=host.address, file=pod.path)
