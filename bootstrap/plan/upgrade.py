"""One hop of an upgrade."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from bootstrap.checks.change import Change
from bootstrap.core.text import with_port
from bootstrap.core.versions import Minor, Version
from bootstrap.plan import binaries, kubeadm, runtime
from bootstrap.plan.backup import back_up
from bootstrap.plan.edits import Edits
from bootstrap.plan.endpoint import rotation
from bootstrap.plan.images import load_images
from bootstrap.plan.late import VIA
from bootstrap.plan.steps import Step, step
from bootstrap.probe.roster import Host


def upgrade_to(change: Change, version: Version) -> Iterator[Step]:
    steps = list(_hop(change, version))
    finishes_first = change.control_planes_behind(change.version) or change.batches(change.version)
    if steps and version in change.hops[0 if finishes_first else 1 :]:
        steps[0] = replace(steps[0], checks_again=True)
    yield from steps


def _hop(change: Change, version: Version) -> Iterator[Step]:
    control_planes, batches = change.control_planes_behind(version), change.batches(version)
    if not _has_work(change, version):
        return
    if control_planes or batches:
        # Add-ons roll out to every node as soon as the last control plane is done.
        yield from load_images(change, change.roster.members, version, f"images-{version}", new=True)
    if control_planes:
        yield from back_up(change, f"backup-{version}", _before(change, version), levelled=version in change.hops)
    # A kubelet must never be newer than any API server that it may reach.
    for host in control_planes:
        yield from rotation(change, host, f"out-{host.name}-{version}")
        yield _control_plane(change, host, version, first=host is control_planes[0] and _needs_apply(change, version))
    for (host,) in (batch for batch in batches if batch[0].control_plane):
        yield from rotation(change, host, f"out-kubelet-{host.name}-{version}")
        yield from _kubelets(change, [host], version)
    yield from rotation(change, None, f"in-{version}")
    for batch in batches:
        if not batch[0].control_plane:
            yield from _kubelets(change, batch, version)
    yield from _rewrite_waiting(change, version)


def _has_work(change: Change, version: Version) -> bool:
    """A run that stopped after its last kubelet may have left a server out of rotation, and the waiting workers."""
    states = (host.facts.state for host in change.roster.control_planes)
    unproven = any("upgrade" in state.finished and "proof" in state.begun for state in states)
    return bool(unproven or change.control_planes_behind(version) or change.batches(version))


def _before(change: Change, version: Version) -> Version:
    return max((stop for stop in change.stops if stop < version), default=change.roster.version or version)


def _needs_apply(change: Change, version: Version) -> bool:
    """`upgrade apply` stores the new version once the first control plane runs it; `upgrade node` follows that."""
    stored = change.facts.cluster and change.facts.cluster.stored_version
    return stored != version or len(change.control_planes_behind(version)) == 1


def _control_plane(change: Change, host: Host, version: Version, *, first: bool) -> Step:
    arguments = kubeadm.upgrade(change, host, version, first=first)
    variables = {"kubeadm": arguments, "settle": {"runtime": host.endpoint, "version": version.tag, "steady": 1}}
    return Step(
        f"control-plane-{host.name}-{version}",
        f"Upgrade the control plane on {host.name} to {version}",
        "kubeadm",
        {host.address: variables},
        {host.address: [" ".join(["kubeadm", *arguments["argv"][1:]])]},
    )


def _kubelets(change: Change, batch: Sequence[Host], version: Version) -> Iterator[Step]:
    edits = {host: _runtime_edits(change, host, version) for host in batch}

    def variables(host: Host) -> dict[str, Any]:
        install = None if binaries.will_be_installed(change, host, version) else binaries.installation(host, version)
        found = restart_kubelet(host, version, version.tag, install) | {"drain": drain(change, host.name, version)}
        found["kubelet"]["ready"] = found["gate"]
        found["drain"]["after_proxy"] = host is change.batches(version)[0][0]
        if not host.control_plane:
            found["kubeadm"] = kubeadm.upgrade(change, host, version, first=False)
        return found | ({"configure": edits[host].variables()} if edits[host] else {})

    def details(host: Host) -> list[str]:
        stays = host.node and host.node.cordoned and not host.node.cordoned_by_us
        last = "it stays cordoned, as it was" if stays else "uncordon"
        return [f"drain; install kubelet {version}; {last}", *edits[host].describe()]

    names = ", ".join(host.name for host in batch)
    title = f"Upgrade the kubelet on {names} to {version}"
    yield from step(f"kubelet-{batch[0].name}-{version}", title, "kubelet", batch, variables, details)


def waiting_workers(change: Change, version: Version) -> list[Host]:
    """kubeadm clears a removed flag in one release only, so no worker may skip a hop. Its kubelet is not restarted."""
    done = f"kubelet config {version}"
    behind = change.kubelets_behind(version) if _has_work(change, version) else ()
    return [host for host in behind if change.waits(host) and done not in host.facts.state.finished]


def _rewrite_waiting(change: Change, version: Version) -> Iterator[Step]:
    title = f"Rewrite the kubelet's files for {version} on the workers that wait"
    yield from step(
        f"waiting-{version}",
        title,
        "kubeadm",
        waiting_workers(change, version),
        lambda host: {"kubeadm": kubeadm.upgrade(change, host, version, first=False)},
    )


def restart_kubelet(host: Host, version: Version, label: str, install: dict[str, Any] | None = None) -> dict[str, Any]:
    """Variables of the `kubelet` playbook."""
    config = host.facts.kubelet.config if host.facts.kubelet else {}
    port, address = config.get("healthzPort", 10248), config.get("healthzBindAddress", "127.0.0.1")
    health = f"http://{with_port(address, port)}/healthz" if port else None
    found = {
        "via": VIA,
        "kubelet": {"label": label, "health": health, "install": install},
        "gate": {"node": host.name, "version": version.tag},
    }
    return found | ({"settle": {"runtime": host.endpoint, "version": version.tag}} if host.control_plane else {})


def drain(change: Change, node: str, version: Version) -> dict[str, Any]:
    settings = change.spec.cluster.upgrade
    # kubectl may still be the release before's. It has the new flag from 1.20, and the old one up to 1.30.
    local = "--delete-emptydir-data" if version.branch > Minor(1, 20) else "--delete-local-data"
    flags = ["--ignore-daemonsets", *([local] if settings.delete_empty_dir_data else [])]
    return {"node": node, "seconds": settings.drain_timeout_seconds, "flags": flags}


def _runtime_edits(change: Change, host: Host, version: Version) -> Edits:
    """The runtime moves to the release's sandbox image while the node is drained."""
    edits = Edits(host, "prepare")
    before = change.images(_before(change, version)).pause if version in change.hops else runtime.pause_image(host)
    if host.managed and before != change.images(version).pause:
        runtime.configure(change, edits, version)
    return edits
