"""The control planes that a rehearsal starts. One has the cluster's data, or makes it; the others try their files."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from bootstrap.artifacts.needs import image_name
from bootstrap.config.hardening import encrypts_secrets
from bootstrap.core.versions import Version
from bootstrap.model.affected_hosts import stacks_etcd
from bootstrap.model.backup import rehearsal_host
from bootstrap.model.change import Change
from bootstrap.model.effective_settings import kubelet_config
from bootstrap.model.encryption import reads_our_keys
from bootstrap.model.host.kubelet_command import host_files
from bootstrap.model.host_settings import wanted_files
from bootstrap.model.roster import Host, Standing
from bootstrap.model.settings.difference import difference
from bootstrap.model.settings.kubeadm_defaults import SECTIONS
from bootstrap.model.settings.patches import files_after, patches_folder
from bootstrap.model.upgrade_progress import control_plane_stops
from bootstrap.plan import kubeadm
from bootstrap.plan.api_writes import addon_writes, proof_writes
from bootstrap.plan.rehearsal_scope import Input, Scope
from bootstrap.plan.rehearsal_uploads import Uploads
from bootstrap.probe.api_requests import Request
from playbooks.module_utils.kw_inputs import Argv, FirstStart, RehearsedControlPlane

MANIFESTS = (("control-plane", "all"), ("etcd", "local"))
CERTIFICATES = """
ca apiserver apiserver-kubelet-client apiserver-etcd-client front-proxy-ca front-proxy-client
etcd/ca etcd/server etcd/peer etcd/healthcheck-client
"""
KUBECONFIGS = ("admin", "super-admin", "kubelet", "controller-manager", "scheduler")
POD_LABELS = {"kube-proxy": "kube-proxy", "coredns": "kube-dns"}


def is_needed(scope: Scope) -> bool:
    """Whether the plan starts a control plane anew, or has a host join one."""
    return bool(control_plane_stops(scope.change) or scope.all_reconfigured or scope.change.roster.joining)


def main_host(scope: Scope) -> Host | None:
    """The one on which the cluster is copied, or made."""
    change = scope.change
    if not is_needed(scope) or why_no_copy(change):
        return None
    return change.roster.joining[0] if change.installing else rehearsal_host(change)


def why_no_copy(change: Change) -> str | None:
    if not stacks_etcd(change):
        return "its etcd is external"
    if any(map(reads_our_keys, change.roster.control_planes)) and not encrypts_secrets(change.spec):
        return "its Secrets can be read without their key only once the run has decrypted them"
    return None if change.installing or rehearsal_host(change) else "no control plane has a healthy etcd member"


def writes(scope: Scope) -> list[Request]:
    """Those that no API server with these flags has judged yet."""
    change = scope.change
    if not (change.installing or "kube-apiserver" in scope.all_reconfigured):
        return []
    return [*(addon_writes(change) if change.installing else ()), *proof_writes(change, scope.steps)]


def control_planes(scope: Scope, uploads: Uploads, main: Host | None) -> list[RehearsedControlPlane]:
    change, host = scope.change, uploads.host
    stacked = stacks_etcd(change) and (host.joins or host.facts.static_pod("etcd"))
    tasks = list(_starts(scope, uploads, host is main)) if host.control_plane and stacked else []
    if host is not main or not tasks:
        return tasks
    reads_back = bool(control_plane_stops(change) or scope.all_reconfigured & {"etcd", "kube-apiserver"})
    *before, last = (replace(task, read_back=reads_back) for task in tasks)
    joins = len(change.roster.joining) > change.installing
    return [*before, replace(last, join=joins, writes=[request.to_json() for request in writes(scope)])]


def _starts(scope: Scope, uploads: Uploads, is_main: bool) -> Iterator[RehearsedControlPlane]:
    change, host = scope.change, uploads.host
    if host.joins:
        yield _new(scope, uploads)
    elif versions := control_plane_stops(change):
        for version in versions if is_main else versions[-1:]:
            stop = scope.stops[version].change
            config = kubeadm.phase_config(stop, host, version)
            yield _task(stop, uploads, version, _images(stop, version), config, _manifest_phases(stop, host, version))
    elif is_main or scope.reconfigured(host):
        yield _reconfigured(scope, uploads)


def _new(scope: Scope, uploads: Uploads) -> RehearsedControlPlane:
    change, host, version = scope.change, uploads.host, scope.change.target
    phases = [["certs", "all"], ["kubeconfig", "all"], *_manifest_phases(change, host, version)]
    first = _first_start(change, host) if scope.is_first(host) else None
    coredns = [first.coredns] if first and first.coredns else []
    task = _task(change, uploads, version, _images(change, version), scope.config_as_new(host), phases, coredns)
    if first and host.standing is Standing.BARE:
        # `kubeadm init` keeps the keys that the operator has put there.
        return replace(task, first_start=first)
    keys = [f"{task.pki}/{name}.{suffix}" for name in CERTIFICATES.split() for suffix in ("crt", "key")]
    keys += [f"{task.pki}/sa.key", f"{task.pki}/sa.pub", *(f"/etc/kubernetes/{name}.conf" for name in KUBECONFIGS)]
    return replace(task, first_start=first, removed=[*task.removed, *keys])


def _first_start(change: Change, host: Host) -> FirstStart:
    spec, addons = change.spec, [name for name in POD_LABELS if change.spec.installs(name)]
    phases = [["upload-config", "all"], ["bootstrap-token", "--skip-token-print"]]
    phases = [*(phase for phase in phases if not spec.skips(phase[0])), *(["addon", name] for name in addons)]
    resolver = kubelet_config(change, host).get("resolvConf") or host.facts.resolver_file
    text = {**host_files(host.facts), **files_after(spec, host)}.get(resolver, "")
    coredns = change.images(change.target).coredns if "coredns" in addons else None
    return FirstStart(host.name, phases, {name: POD_LABELS[name] for name in addons}, coredns, text)


def _reconfigured(scope: Scope, uploads: Uploads) -> RehearsedControlPlane:
    """Only the manifests and the certificates that the run writes are written."""
    change, host, now = scope.change, uploads.host, difference(scope.change)
    images = {name: image_name(pod.image) for name in SECTIONS if (pod := host.facts.static_pod(name))}
    images |= {part.name: image for part, image in (now.new_images if now else {}).items() if part.host is host}
    given: Input = next(iter(scope.inputs(host, "control_plane")), {})
    issued = (given.get("certificates") or {}).get("names", ())
    phases = [["certs", name.replace("/", "-")] for name in issued]
    phases += [manifest["phase"] for manifest in given.get("manifests", ())]
    task = _task(change, uploads, change.version, images, given.get("config", ""), phases)
    old = [f"{task.pki}/{name}.{suffix}" for name in issued for suffix in ("crt", "key")]
    return replace(task, removed=[*task.removed, *old])


def _images(change: Change, version: Version) -> dict[str, str]:
    release = change.images(version)
    names = (release.etcd or "", release.apiserver, release.controller_manager, release.scheduler)
    return dict(zip(SECTIONS, names, strict=True))


def _manifest_phases(change: Change, host: Host, version: Version) -> list[Argv]:
    return [[*phase, *kubeadm.patches_flags(patches_folder(change.spec, host), version)] for phase in MANIFESTS]


def _task(
    change: Change,
    uploads: Uploads,
    version: Version,
    images: Mapping[str, str],
    config: str,
    phases: Sequence[Argv],
    more_images: Sequence[str] = (),
) -> RehearsedControlPlane:
    spec, host = change.spec, uploads.host
    files = {file.path: file.content for file in wanted_files(spec, host)}
    return RehearsedControlPlane(
        version=str(version),
        images=images,
        archive=uploads.images(f"images-{version}", *images.values(), *more_images),
        kubeadm=uploads.program(spec, "kubeadm", version) if phases else "",
        config=config,
        phases=phases,
        pki=(change.configuration(version).get("certificatesDir") or "/etc/kubernetes/pki").rstrip("/"),
        reads=[folder for folder in [patches_folder(spec, host)] if folder],
        files=files,
        removed=sorted(host.facts.state.listed - files.keys()),
        kubectl=uploads.program(spec, "kubectl", version),
        encrypts=encrypts_secrets(spec),
    )
