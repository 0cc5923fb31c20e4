"""The rehearsal: every program that a plan would start anew is first started in a sandbox, on its own host."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from ipaddress import ip_address

from bootstrap.artifacts.needs import etcd_tools, image_name
from bootstrap.config.flags import flags_of
from bootstrap.model.backup import OpenedBackup
from bootstrap.model.change import Change
from bootstrap.model.roster import Host, Standing
from bootstrap.plan import binaries
from bootstrap.plan.plays import RehearsePlay, upload
from bootstrap.plan.registry import with_registry
from bootstrap.plan.rehearsal_control_planes import control_planes, main_host
from bootstrap.plan.rehearsal_nodes import kube_proxy, kubelets
from bootstrap.plan.rehearsal_scope import Scope
from bootstrap.plan.rehearsal_uploads import FOLDER as FOLDER
from bootstrap.plan.rehearsal_uploads import Uploads
from bootstrap.plan.steps import Step, single_step, step
from bootstrap.probe.host import StaticPod
from playbooks.module_utils.kw_inputs import RehearsalFolder, Rehearse, RehearsedBackup

MIB = 1 << 20


def rehearsal(change: Change, steps: Sequence[Step]) -> Iterator[Step]:
    """Of a plan with these steps."""
    scope, hosts = Scope(change, steps), [host for host in change.roster.hosts if host.standing is not Standing.FOREIGN]
    main = main_host(scope)
    title = f"Rehearse {subject(change)}"
    trial = step("rehearse", title, hosts, lambda host: _play(scope, host, main, with_proxy=host is (main or hosts[0])))
    yield from with_registry(change, list(trial))


def subject(change: Change) -> str:
    if change.installing:
        return f"the install of {change.target}"
    return f"the way to {change.target}" if change.upgrading else "the change"


def verification(backup: OpenedBackup, host: Host) -> Step:
    """The backup's etcd and API server in the same sandbox."""
    uploads, part = Uploads(host), backup.archives[backup.snapshot_from or ""]
    pods = {name: backup.static_pods[name] for name in ("etcd", "kube-apiserver")}
    images = {name: image_name(pod.image) for name, pod in pods.items()}
    task = RehearsedBackup(
        str(backup.version),
        uploads.add("backup.tar", part),
        images,
        uploads.images("images", *images.values()),
        {name: pod.manifest for name, pod in pods.items()},
    )
    tools = uploads.add("etcd-tools", etcd_tools(images["etcd"], host.facts.arch))
    disk, memory = 1000 * MIB + 3 * part.size, 768 * MIB + 3 * part.size
    rehearse = Rehearse(FOLDER, [], [], memory, 1800, tools, task, addresses=_usable(_bound_by(pods.values())))
    play = RehearsePlay(RehearsalFolder(FOLDER, disk, memory), upload(uploads.files, temporary=True), rehearse)
    return single_step(
        "verify", "Start its etcd and API server in a sandbox, and read every object", host.address, play
    )


def _play(scope: Scope, host: Host, main: Host | None, *, with_proxy: bool) -> RehearsePlay | None:
    uploads = Uploads(host)
    nodes, planes = list(kubelets(scope, uploads)), control_planes(scope, uploads, main)
    proxy = kube_proxy(scope.change, uploads) if with_proxy else None
    if not (nodes or planes or proxy):
        return None
    disk, memory, tools = (100 + 250 * (len(nodes) + host.joins + bool(proxy))) * MIB, 256 * MIB, None
    if planes:
        # One release is unpacked at a time.
        disk, memory = disk + (1000 + 400 * len(planes)) * MIB, 768 * MIB
    if planes and host is main and not host.joins and (etcd := host.facts.etcd):
        (artifact,) = binaries.etcd_tools_file(host).values()
        tools = uploads.add("etcd-tools", artifact)
        # The snapshot lies beside its restored copy, which is then read into caches.
        disk, memory = disk + 3 * etcd.size, memory + 6 * etcd.size_in_use
    seconds = 60 * (len(nodes) + bool(proxy)) + 900 * len(planes)
    configs = [*(plane.config for plane in planes), *(str(node) for node in nodes)]
    addresses = _addresses(scope.change, host, configs) if configs else []
    rehearse = Rehearse(FOLDER, nodes, planes, memory, seconds, tools, proxy=proxy, addresses=addresses)
    return RehearsePlay(RehearsalFolder(FOLDER, disk, memory), upload(uploads.files, temporary=True), rehearse)


def _addresses(change: Change, host: Host, configs: Sequence[str]) -> list[str]:
    """Those of the host's that its components may bind, and the one that leads to its API server, local or not."""
    named = (address for address in host.facts.local_ips if any(address in config for config in configs))
    advertised = dict(flags_of(change.spec, "kube-apiserver").flags).get("advertise-address", "")
    return _usable([host.ip or "", advertised, *named, *_bound_by(host.facts.static_pods)])


def _bound_by(pods: Iterable[StaticPod]) -> Iterator[str]:
    for name, value in (flag for pod in pods for flag in pod.flags):
        if name in ("advertise-address", "bind-address"):
            yield value
        elif name == "listen-metrics-urls":
            yield from re.findall(r"//\[?([^\],]+)\]?:\d+", value)


def _usable(texts: Iterable[str]) -> list[str]:
    addresses = set()
    for text in texts:
        with suppress(ValueError):
            if not ((address := ip_address(text)).is_loopback or address.is_unspecified or address.is_multicast):
                addresses.add(str(address))
    return sorted(addresses)
