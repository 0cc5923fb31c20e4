"""The steps that make the hosts match the file. Each part yields nothing where nothing is left to do."""

from collections.abc import Iterator
from dataclasses import replace

from bootstrap.artifacts.needs import Artifact
from bootstrap.checks.change import Change
from bootstrap.core.versions import Version
from bootstrap.plan import binaries, join
from bootstrap.plan.backup import snapshot_host
from bootstrap.plan.endpoint import point_endpoint
from bootstrap.plan.images import load_images, pulls
from bootstrap.plan.network import route_pods
from bootstrap.plan.objects import apply_objects
from bootstrap.plan.prepare import prepare, tool_files
from bootstrap.plan.proof import prove
from bootstrap.plan.reconfigure import kubeadm_file, reconfigure, reconfigure_upgraded
from bootstrap.plan.stage import questions, stage
from bootstrap.plan.steps import Step
from bootstrap.plan.upgrade import upgrade_to, waiting_workers
from bootstrap.probe.roster import Host, Standing

HARMLESS = ("stage", "prepare-members", "images-members", "objects")
"""Steps that confirm their own result, and call for no proof of the whole cluster."""


def converge(change: Change) -> list[Step]:
    steps = list(_changes(change))
    hosts = [*change.roster.members, *change.roster.joining]
    unproven = any("proof" in host.facts.state.begun for host in hosts)
    if unproven or any(step.id not in HARMLESS for step in steps):
        steps += prove(change, hosts, change.target)
    return steps


def _changes(change: Change) -> Iterator[Step]:
    members, joining = list(change.roster.members), list(change.roster.joining)
    everyone = [host for host in change.roster.hosts if host.standing is not Standing.FOREIGN]
    releases = _releases(change)
    yield from stage({host: _files(change, host, releases[host]) for host in everyone}, questions(change, releases))
    yield from join.undo_unfinished(change)

    yield from prepare(change, members, "prepare-members")
    if not change.upgrading:
        yield from load_images(change, members, change.version, "images-members", new=False)
    yield from reconfigure(change)
    for version in change.stops:
        yield from upgrade_to(change, version)
        yield from reconfigure_upgraded(change, version)

    yield from prepare(change, joining)
    if change.installing and joining:
        yield from _start(change, joining.pop(0), joining)
    else:
        yield from load_images(change, joining, change.target, "images", new=True)
    yield from join.join(change, joining)

    yield from point_endpoint(change, everyone, [host for host in everyone if host.control_plane])
    known = change.facts.cluster.nodes if change.facts.cluster and not change.roster.joining else None
    yield from route_pods(change, everyone, known)
    yield from apply_objects(change)


def _start(change: Change, first: Host, others: list[Host]) -> Iterator[Step]:
    """A pull may fail, and so comes before the init. What the controller sends has been checked, and need not."""
    pulling = [host for host in others if pulls(change, host)]
    yield from load_images(change, [first, *pulling], change.target, "images", new=True)
    yield join.init(change, first)
    sent = [host for host in others if not pulls(change, host)]
    for each in load_images(change, sent, change.target, "images-others", new=True):
        yield replace(each, title=f"{each.title} on the other hosts meanwhile", alongside=True)


def _releases(change: Change) -> dict[Host, list[Version]]:
    """The releases that each host has yet to take."""
    releases: dict[Host, list[Version]] = {host: [] for host in change.roster.members}
    for version in change.stops:
        moving = (host for batch in change.batches(version) for host in batch)
        for host in dict.fromkeys([*change.control_planes_behind(version), *moving, *waiting_workers(change, version)]):
            releases[host].append(version)
    return releases | {host: [change.target] for host in change.roster.joining}


def _files(change: Change, host: Host, releases: list[Version]) -> dict[str, Artifact]:
    files = tool_files(change, host) | kubeadm_file(change, host)
    for version in releases:
        files |= binaries.release_files(change, host, version)
    if host is snapshot_host(change) and any(map(change.control_planes_behind, change.stops)):
        files |= binaries.etcd_tools_file(host)
    return files
