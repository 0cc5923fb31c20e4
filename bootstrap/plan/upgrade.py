"""One hop of an upgrade."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from bootstrap.core.versions import Version
from bootstrap.model.backup import snapshot_host
from bootstrap.model.change import Change, Hop
from bootstrap.model.etcd_upgrade import etcd_patch
from bootstrap.model.roster import Host
from bootstrap.model.runtime_upgrade import upgrades_of
from bootstrap.plan import binaries, kubeadm, runtime
from bootstrap.plan.backup import back_up
from bootstrap.plan.edits import Edits
from bootstrap.plan.endpoint import rotation
from bootstrap.plan.images import load_images
from bootstrap.plan.plays import KubeadmPlay, ReconfigurePlay
from bootstrap.plan.roll import Action, kubelet_health_url, roll
from bootstrap.plan.steps import Step, single_step, step
from playbooks.module_utils.kw_inputs import ControlPlane, ControlPlaneVersion, Kubelet, Manifest, WaitNode
from playbooks.module_utils.kw_operations import Operation

NewContainerd = Mapping[str, Version | None]
"""By address, the one that the run installs before its first hop."""


def upgrade_hop(change: Change, hop: Hop) -> Iterator[Step]:
    """`change` is the cluster as the run finds it."""
    source = snapshot_host(change)
    # They were staged for the etcd that runs at the start, and can take a snapshot of a later one.
    etcd_tools = next(iter(binaries.etcd_tools_file(source))) if source else None
    # A later hop's backup must not push out the one from before the upgrade, which is the way back.
    prunes = hop is next((planned for planned in change.planned_hops if planned.control_planes), None)
    containerd = {host.address: upgrades_of(change, host).get("containerd") for host in change.roster.members}
    steps = list(_steps(hop, etcd_tools, containerd, prunes=prunes)) if hop.has_work else []
    first = change.planned_hops[0]
    if steps and hop.version in change.hops[0 if first.control_planes or first.batches else 1 :]:
        steps[0] = replace(steps[0], checks_again=True)
    yield from steps


def _steps(hop: Hop, etcd_tools: str | None, containerd: NewContainerd, *, prunes: bool) -> Iterator[Step]:
    change, version = hop.change, hop.version
    if hop.control_planes or hop.batches:
        # Add-ons roll out to every node as soon as the last control plane is done.
        yield from load_images(change, change.roster.members, version, f"images-{version}", new=True)
    if hop.control_planes:
        yield from back_up(change, f"backup-{version}", hop.previous_version, etcd_tools, prunes=prunes)
        yield from _etcd_patches(hop)
    # A kubelet must never be newer than any API server that it may reach.
    for host in hop.control_planes:
        yield from rotation(change, host, f"out-{host.name}-{version}")
        yield _control_plane(change, host, version, first=host is hop.control_planes[0] and _needs_apply(hop))
    last = max((number for number, batch in enumerate(hop.batches, 1) if batch[0].control_plane), default=0)
    for host, *others in hop.batches[:last]:
        yield from rotation(change, host, f"out-kubelet-{host.name}-{version}") if host.control_plane else ()
        yield from _kubelets(hop, [host, *others], containerd)
    yield from rotation(change, None, f"in-{version}")
    for batch in hop.batches[last:]:
        yield from _kubelets(hop, batch, containerd)
    yield from step(
        f"waiting-{version}",
        f"Rewrite the kubelet's files for {version} on the workers that wait",
        hop.waiting_workers,
        lambda host: KubeadmPlay(kubeadm.upgrade(change, host, version, first=False)),
    )


def _etcd_patches(hop: Hop) -> Iterator[Step]:
    """Every member takes the patch, one at a time, before kubeadm takes the first to etcd's next minor."""
    change = hop.change
    for host in change.roster.control_planes:
        if (image := etcd_patch(change, host, hop.version)) and (pod := host.facts.static_pod("etcd")):
            patch = replace(pod, image=image).version
            serving = ControlPlaneVersion(host.endpoint, max(host.component_versions).tag)
            task = ControlPlane([Manifest("etcd", image=image)], serving, also_begins=[Operation.PROOF])
            yield from rotation(change, host, f"out-etcd-{host.name}-{patch}")
            yield single_step(
                f"etcd-{host.name}-{patch}",
                f"Upgrade etcd on {host.name} to {patch}, which its next minor asks for",
                host.address,
                ReconfigurePlay(task),
                [f"edit {pod.path}\n-image: {pod.image}\n+image: {image}"],
            )


def _needs_apply(hop: Hop) -> bool:
    """`upgrade apply` stores the new version once the first control plane runs it; `upgrade node` follows that."""
    stored = hop.change.facts.cluster and hop.change.facts.cluster.stored_version
    return stored != hop.version or len(hop.control_planes) == 1


def _control_plane(change: Change, host: Host, version: Version, *, first: bool) -> Step:
    task = kubeadm.upgrade(change, host, version, first=first)
    upgrading = single_step(
        f"control-plane-{host.name}-{version}",
        f"Upgrade the control plane on {host.name} to {version}",
        host.address,
        KubeadmPlay(task, ControlPlaneVersion(host.endpoint, version.tag, steady=1)),
        [" ".join(["kubeadm", *task.argv[1:]])],
    )
    return replace(upgrading, batch=upgrading.id)


def _kubelets(hop: Hop, batch: Sequence[Host], containerd: NewContainerd) -> Iterator[Step]:
    change, version = hop.change, hop.version

    def replace_kubelet(host: Host) -> Action:
        edits = _runtime_edits(hop, host, containerd.get(host.address))
        install = None if binaries.is_installed(host, version) else binaries.installation(host, version)
        new_minor = host.kubelet_version and host.kubelet_version.branch != version.branch
        ready, endpoint = WaitNode(host.name, version.tag), host.endpoint if host.control_plane and new_minor else None
        return Action(
            f"install kubelet {version}",
            edits.describe(),
            before_drain=None if host.control_plane else kubeadm.upgrade(change, host, version, first=False),
            configure=edits.task() if edits else None,
            kubelet=Kubelet(version.tag, kubelet_health_url(host), install, ready=ready, runtime=endpoint),
            kubelet_version=version,
            reboot=change.reboot,
        )

    id = f"kubelet-{batch[0].name}-{version}"
    title = f"Upgrade the kubelet on {', '.join(host.name for host in batch)} to {version}"
    return roll(change, id, title, batch, version, replace_kubelet, after_proxy=batch[0] is hop.batches[0][0])


def _runtime_edits(hop: Hop, host: Host, containerd: Version | None) -> Edits:
    """The runtime moves to the release's sandbox image while the node is drained."""
    change, edits = hop.change, Edits(host, Operation.PREPARE)
    before = change.images(hop.previous_version).pause if hop.version in change.hops else runtime.pause_image(host)
    if host.managed and before != change.images(hop.version).pause:
        runtime.configure(change, edits, hop.version, containerd)
    return edits
