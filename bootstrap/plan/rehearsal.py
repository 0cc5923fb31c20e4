"""The rehearsal: each release on the way is tried in a sandbox, its control plane on one host, its kubelet on all."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from bootstrap.artifacts.needs import Image, etcd_tools, image_name, tool
from bootstrap.config.dump import dump
from bootstrap.config.kubeadm import kubelet_configuration
from bootstrap.config.pools import overlaid, pool_of
from bootstrap.config.settings import KUBELET, nested
from bootstrap.core.versions import Version
from bootstrap.knowledge import behaviours
from bootstrap.model.backup import OpenedBackup, rehearsal_host
from bootstrap.model.change import Change
from bootstrap.model.host.kubelet_command import configured_flags
from bootstrap.model.host_settings import wanted_files
from bootstrap.model.roster import Host
from bootstrap.model.settings.difference import Difference, differences
from bootstrap.model.settings.host_files import FLAGS_FILE
from bootstrap.model.settings.kubelet_flags import Flags, flag_edits
from bootstrap.model.settings.patches import patches_folder
from bootstrap.model.upgrade_progress import control_plane_stops, kubelet_stops
from bootstrap.plan import binaries, kubeadm
from bootstrap.plan.late import ImageArchive
from bootstrap.plan.plays import RehearsePlay, Source, upload
from bootstrap.plan.reconfigure_nodes import kubelet_fields
from bootstrap.plan.stage import CLEARED_BY_KUBEADM
from bootstrap.plan.steps import Step, single_step, step
from bootstrap.probe.host import KUBELET_CONFIG
from playbooks.module_utils.kw_inputs import (
    RehearsalFolder,
    Rehearse,
    RehearsedBackup,
    RehearsedControlPlane,
    RehearsedKubelet,
)

FOLDER = "/var/lib/kubewright-rehearsal"
MIB = 1 << 20
# They name a folder that the sandbox hides.
LOCKING = ("lock-file", "exit-on-lock-contention")
NAMING_FILES = ("kubeconfig", "config-dir", "cert-dir", "-file", "File")
Pairs = list[tuple[str, str]]


@dataclass(frozen=True)
class _Stop:
    """A release on the way, with the settings that the run will have given it. The file's are for the target."""

    change: Change
    kubelet_fields: Mapping[str, Mapping[str, Any]]
    """By address: what the run has edited in the kubelet's config by then. None for a field that is gone."""


def rehearsal(change: Change) -> Iterator[Step]:
    control_plane = rehearsal_host(change)
    edits = {stop: dict(flag_edits(change, stop)) for stop in change.stops}
    configured = dict(_configured(change, differences(change)))

    def play(host: Host) -> RehearsePlay | None:
        kubelets = {stop: _flags(host, edits[stop].get(host, {})) for stop in kubelet_stops(change, host)}
        control_planes = control_plane_stops(change) if host is control_plane else []
        return _play(configured, host, kubelets, control_planes) if kubelets or control_planes else None

    yield from step("rehearse", f"Rehearse the way to {change.target}", change.roster.members, play)


def verification(backup: OpenedBackup, host: Host) -> Step:
    """The backup's etcd and API server in the same sandbox."""
    uploads: dict[str, Source] = {}
    pods, arch = {name: backup.static_pods[name] for name in ("etcd", "kube-apiserver")}, host.facts.arch
    part, images = (
        backup.archives[backup.snapshot_from or ""],
        {name: image_name(pod.image) for name, pod in pods.items()},
    )
    task = RehearsedBackup(
        str(backup.version),
        _upload(uploads, "backup.tar", part),
        images,
        _upload(uploads, "images", ImageArchive(frozenset(Image(name, arch) for name in images.values()))),
        {name: pod.manifest for name, pod in pods.items()},
    )
    tools = _upload(uploads, "etcd-tools", etcd_tools(images["etcd"], arch))
    disk, memory = 1000 * MIB + 3 * part.size, 768 * MIB + 3 * part.size
    play = RehearsePlay(
        RehearsalFolder(FOLDER, disk, memory), upload(uploads), Rehearse(FOLDER, [], [], memory, 1800, tools, task)
    )
    return single_step(
        "verify", "Start its etcd and API server in a sandbox, and read every object", host.address, play
    )


def _configured(change: Change, by_stop: Mapping[Version, Difference]) -> Iterator[tuple[Version, _Stop]]:
    fields: dict[str, dict[str, Any]] = {}
    for hop in change.planned_hops:
        documents = dict(change.spec.documents)
        if now := by_stop.get(hop.version):
            for part in (part for part in now.parts if part.kind == KUBELET):
                address = part.host.address
                fields[address] = fields.get(address, {}) | kubelet_fields(now, part, now.pending(part))
            if hop.version < change.target:
                documents |= {kind: nested(values) for kind, values in now.after.items()}
        yield hop.version, _Stop(replace(hop.change, spec=replace(change.spec, documents=documents)), dict(fields))


def _play(
    configured: Mapping[Version, _Stop], host: Host, flags: Mapping[Version, Pairs], hops: list[Version]
) -> RehearsePlay:
    uploads: dict[str, Source] = {}
    kubelets = [_kubelet(configured[stop], host, stop, given, uploads) for stop, given in flags.items()]
    control_planes = [_control_plane(configured[stop].change, host, stop, uploads) for stop in hops]
    disk, memory, tools_path = (100 + 250 * len(kubelets)) * MIB, 256 * MIB, None
    if control_planes and host.facts.etcd:
        (tools,) = binaries.etcd_tools_file(host).values()
        tools_path = _upload(uploads, "etcd-tools", tools)
        # One release is unpacked at a time. The snapshot lies beside its restored copy, which is then read into caches.
        disk += (1000 + 400 * len(control_planes)) * MIB + 3 * host.facts.etcd.size
        memory = 768 * MIB + 6 * host.facts.etcd.size_in_use
    seconds = 60 * len(kubelets) + 900 * len(control_planes)
    rehearse = Rehearse(FOLDER, kubelets, control_planes, memory, seconds, tools_path)
    return RehearsePlay(RehearsalFolder(FOLDER, disk, memory), upload(uploads), rehearse)


def _upload(uploads: dict[str, Source], name: str, source: Source) -> str:
    uploads[path := f"{FOLDER}/work/{name}"] = source
    return path


def _control_plane(change: Change, host: Host, version: Version, uploads: dict[str, Source]) -> RehearsedControlPlane:
    release, arch = change.images(version), host.facts.arch
    images = {
        "etcd": release.etcd or "",
        "kube-apiserver": release.apiserver,
        "kube-controller-manager": release.controller_manager,
        "kube-scheduler": release.scheduler,
    }
    archive = ImageArchive(frozenset(Image(name, arch) for name in release.control_plane))
    patches = patches_folder(change.spec, host)
    return RehearsedControlPlane(
        version=str(version),
        images=images,
        archive=_upload(uploads, f"images-{version}", archive),
        kubeadm=_upload(uploads, f"kubeadm-{version}", tool(change.spec, "kubeadm", arch, version)),
        config=kubeadm.phase_config(change, host, version),
        flags=kubeadm.patches_flags(patches, version),
        reads=[path for path in (patches, change.configuration(version).get("certificatesDir")) if path],
        files={file.path: file.content for file in wanted_files(change.spec, host)},
        removed=sorted(host.facts.state.listed - {file.path for file in wanted_files(change.spec, host)}),
    )


def _flags(host: Host, edits: Flags) -> Pairs:
    """Those of the kubelet's next start, once the run has edited kubeadm's file of them."""
    kept = [
        (name, value)
        for name, value, file in configured_flags(host.facts)
        if name not in LOCKING and not (file == FLAGS_FILE and (name in CLEARED_BY_KUBEADM or name in edits))
    ]
    return [*((name, value) for name, values in edits.items() for value in values), *kept]


def _kubelet(stop: _Stop, host: Host, version: Version, flags: Pairs, uploads: dict[str, Source]) -> RehearsedKubelet:
    change, kubelet = stop.change, host.facts.kubelet
    if host.facts.cgroup_v2 and version in behaviours.KUBELET_FAIL_CGROUP_V1_FLAG:
        # With the cgroups hidden, it takes the host for one with v1.
        flags = [*flags, ("fail-cgroupv1", "false")]
    edited = {**(kubelet.config if kubelet else {}), **stop.kubelet_fields.get(host.address, {})}
    config = {key: value for key, value in edited.items() if value is not None} | kubelet_configuration(change.spec)
    config = overlaid(config, pool_of(change.spec.cluster, host.entry).kubelet)
    named = [value for name, value in (*flags, *_settings(config)) if name.endswith(NAMING_FILES)]
    starts = tuple(f"{path.rstrip('/')}/" for path in named if path.startswith("/"))
    listed = {
        file.path: file.content for file in change.spec.files_of(host.address) if f"{file.path}/".startswith(starts)
    }
    return RehearsedKubelet(
        version=str(version),
        program=_upload(uploads, f"kubelet-{version}", tool(change.spec, "kubelet", host.facts.arch, version)),
        flags=[f"--{name}={value}" for name, value in flags],
        files=listed | {dict(flags).get("config", KUBELET_CONFIG): dump(config)},
        reads=["/var/lib/kubelet/pki", "/etc/kubernetes/pki/ca.crt", *(p for p in named if p.startswith("/"))],
        cgroup_v2=host.facts.cgroup_v2,
    )


def _settings(config: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    for name, value in config.items():
        if isinstance(value, Mapping):
            yield from _settings(value)
        elif isinstance(value, str):
            yield name, value
