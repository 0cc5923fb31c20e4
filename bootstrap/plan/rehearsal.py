"""The rehearsal: each release on the way is tried in a sandbox, its control plane on one host, its kubelet on all."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from bootstrap.artifacts.needs import Image, tool
from bootstrap.checks.change import Change
from bootstrap.checks.host.kubelet_command import configured_flags
from bootstrap.checks.settings.difference import after_hop, difference
from bootstrap.checks.settings.kubelet_flags import Flags, flag_edits
from bootstrap.checks.settings.parts import FLAGS_FILE
from bootstrap.checks.settings.patches import patches_folder
from bootstrap.config.dump import dump
from bootstrap.config.kubeadm import kubelet_configuration
from bootstrap.config.settings import nested
from bootstrap.core.versions import Minor, Version
from bootstrap.plan import binaries, kubeadm
from bootstrap.plan.late import ImageArchive
from bootstrap.plan.stage import CLEARED_BY_KUBEADM
from bootstrap.plan.steps import Step, step
from bootstrap.probe.host import KUBELET_CONFIG
from bootstrap.probe.roster import Host

FOLDER = "/var/lib/kubewright-rehearsal"
MIB = 1 << 20
# They name a folder that the sandbox hides.
LOCKING = ("lock-file", "exit-on-lock-contention")
NAMING_FILES = ("kubeconfig", "config-dir", "cert-dir", "-file", "File")
Pairs = list[tuple[str, str]]


def rehearsal(change: Change) -> Iterator[Step]:
    lead = stand_in_host(change)
    hops = [stop for stop in change.stops if change.control_planes_behind(stop)]
    moving = {stop: {host for batch in change.batches(stop) for host in batch} for stop in change.stops}
    edits = {stop: dict(flag_edits(change, stop)) for stop in change.stops}

    configured = dict(_configured(change))

    def variables(host: Host) -> dict[str, Any] | None:
        kubelets = {stop: _flags(host, edits[stop].get(host, {})) for stop in change.stops if host in moving[stop]}
        control_planes = hops if host is lead else []
        return _variables(configured, host, kubelets, control_planes) if kubelets or control_planes else None

    yield from step("rehearse", f"Rehearse the way to {change.target}", "rehearse", change.roster.members, variables)


def stand_in_host(change: Change) -> Host | None:
    """A healthy member of a stacked etcd; a follower if there is one, since the leader's disk holds up every write."""
    members = {host: host.facts.etcd for host in change.roster.control_planes if host.facts.static_pod("etcd")}
    leads = {host: etcd.id == etcd.leader for host, etcd in members.items() if etcd and etcd.healthy}
    return min(leads, key=leads.__getitem__, default=None)


def _configured(change: Change) -> Iterator[tuple[Version, Change]]:
    """The file is written for the target: a release on the way gets the settings that the run will have given it."""
    now = difference(change)
    for stop in change.stops:
        now = after_hop(change, now, stop) if now and stop in change.hops else now
        settings = now.after if now and stop < change.target else {}
        documents = {**change.spec.documents, **{kind: nested(each) for kind, each in settings.items()}}
        yield stop, replace(change, spec=replace(change.spec, documents=documents))


def _variables(
    configured: Mapping[Version, Change], host: Host, kubelets: Mapping[Version, Pairs], control_planes: list[Version]
) -> dict[str, Any]:
    uploads: dict[str, object] = {}
    order: dict[str, Any] = {
        "kubelets": [_kubelet(configured[stop], host, stop, flags, uploads) for stop, flags in kubelets.items()],
        "control_planes": [_control_plane(configured[stop], host, stop, uploads) for stop in control_planes],
        "etcd_tools": None,
    }
    disk, memory = (100 + 250 * len(kubelets)) * MIB, 256 * MIB
    if control_planes and host.facts.etcd:
        (tools,) = binaries.etcd_tools_file(host).values()
        order["etcd_tools"] = _upload(uploads, "etcd-tools", tools)
        # One release is unpacked at a time. The snapshot lies beside its restored copy, which is then read into caches.
        disk += (1000 + 400 * len(control_planes)) * MIB + 3 * host.facts.etcd.size
        memory = 768 * MIB + 6 * host.facts.etcd.size_in_use
    return {
        "folder": FOLDER,
        "room": {"disk": disk, "memory": memory},
        "uploads": [{"source": source, "path": path} for path, source in uploads.items()],
        "order": order | {"memory": memory, "seconds": 60 * len(kubelets) + 900 * len(control_planes)},
    }


def _upload(uploads: dict[str, object], name: str, source: object) -> str:
    uploads[path := f"{FOLDER}/work/{name}"] = source
    return path


def _control_plane(change: Change, host: Host, version: Version, uploads: dict[str, object]) -> dict[str, Any]:
    release, arch = change.images(version), host.facts.arch
    images = {
        "etcd": release.etcd,
        "kube-apiserver": release.apiserver,
        "kube-controller-manager": release.controller_manager,
        "kube-scheduler": release.scheduler,
    }
    archive = ImageArchive(frozenset(Image(name, arch) for name in release.control_plane))
    patches = patches_folder(change.spec, host)
    return {
        "version": str(version),
        "images": images,
        "archive": _upload(uploads, f"images-{version}", archive),
        "kubeadm": _upload(uploads, f"kubeadm-{version}", tool(change.spec, "kubeadm", arch, version)),
        "config": kubeadm.phase_config(change, host, version),
        "flags": [f"--experimental-patches={patches}"] if patches and version.branch < Minor(1, 22) else [],
        "reads": [path for path in (patches, change.configuration(version).get("certificatesDir")) if path],
    }


def _flags(host: Host, edits: Flags) -> Pairs:
    """Those of the kubelet's next start, once the run has edited kubeadm's file of them."""
    kept = [
        (name, value)
        for name, value, file in configured_flags(host.facts)
        if name not in LOCKING and not (file == FLAGS_FILE and (name in CLEARED_BY_KUBEADM or name in edits))
    ]
    return [*((name, value) for name, values in edits.items() for value in values), *kept]


def _kubelet(change: Change, host: Host, version: Version, flags: Pairs, uploads: dict[str, object]) -> dict[str, Any]:
    found = host.facts.kubelet
    if host.facts.cgroup_v2 and version.branch >= Minor(1, 31):
        # With the cgroups hidden, it takes the host for one with v1.
        flags = [*flags, ("fail-cgroupv1", "false")]
    # The run takes a stored gate that the file no longer has off the hosts.
    stored = change.facts.cluster.kubelet_configuration.get("featureGates") if change.facts.cluster else None
    kept = {
        key: value for key, value in (found.config if found else {}).items() if (key, value) != ("featureGates", stored)
    }
    config = kept | kubelet_configuration(change.spec)
    named = [value for name, value in (*flags, *_settings(config)) if name.endswith(NAMING_FILES)]
    return {
        "version": str(version),
        "program": _upload(uploads, f"kubelet-{version}", tool(change.spec, "kubelet", host.facts.arch, version)),
        "flags": [f"--{name}={value}" for name, value in flags],
        "files": {dict(flags).get("config", KUBELET_CONFIG): dump(config)},
        "reads": ["/var/lib/kubelet/pki", "/etc/kubernetes/pki/ca.crt", *(p for p in named if p.startswith("/"))],
        "cgroup_v2": host.facts.cgroup_v2,
    }


def _settings(config: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    for name, value in config.items():
        if isinstance(value, Mapping):
            yield from _settings(value)
        elif isinstance(value, str):
            yield name, value
