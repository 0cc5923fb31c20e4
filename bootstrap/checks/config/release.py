"""What in a config file one release of Kubernetes does not take."""

from collections.abc import Iterator

from bootstrap.config.convert import V1BETA3_REMOVED, V1BETA4_SINCE
from bootstrap.config.faults import dotted
from bootstrap.config.flags import flag_lists
from bootstrap.config.kinds import TO_V1BETA4, V1BETA3
from bootstrap.config.spec import Spec
from bootstrap.config.tables import Span, choices, used_fields
from bootstrap.core.findings import Finding, blocker, warning
from bootstrap.core.versions import Minor, Version
from bootstrap.knowledge.base import Knowledge
from bootstrap.knowledge.settings import setting_faults
from bootstrap.scan import scan_addons

_GATES = {"ClusterConfiguration": "kubeadm", "KubeletConfiguration": "kubelet", "KubeProxyConfiguration": "kube-proxy"}
ETCD_TAG = ("ClusterConfiguration", "etcd", "local", "imageTag")
_OLDEST_ETCD = {Minor(1, 31): Version(3, 5, 11), Minor(1, 36): Version(3, 6, 0)}


def release_findings(spec: Spec, version: Version, knowledge: Knowledge) -> Iterator[Finding]:
    minor = version.branch
    for kind, api_version in spec.api_versions.items():
        if api_version == V1BETA3 and minor >= V1BETA3_REMOVED:
            message = f"Kubernetes {minor} no longer has {V1BETA3}"
            yield blocker("config-api-removed", message, TO_V1BETA4, **spec.at(kind, "apiVersion"))
    yield from _fields(spec, minor)
    if minor < V1BETA4_SINCE:
        yield from _lost_in_v1beta3(spec, minor)
    yield from _settings(spec, version, knowledge)
    yield from _pinned_etcd(spec, version)
    if spec.get("KubeProxyConfiguration", "mode") == "ipvs" and minor >= Minor(1, 35):
        message, fix = "kube-proxy's ipvs mode is deprecated since 1.35", "use nftables, or iptables on old kernels"
        yield warning("config-proxy-mode-deprecated", message, fix, **spec.at("KubeProxyConfiguration", "mode"))
    yield from scan_addons(spec, minor, knowledge)


def _fields(spec: Spec, minor: Minor) -> Iterator[Finding]:
    for kind, document in spec.documents.items():
        for path, field, value in used_fields(document, kind):
            options = choices(field.type)
            what, span, fix = dotted(path), field.span, "remove it"
            if minor in span and options:
                what, span = f"{what}: {value}", options.get(value, Span())
                fix = f"use one of: {', '.join(name for name, each in options.items() if minor in each)}"
            if span.since and minor < span.since:
                message = f"Kubernetes {minor} does not have `{what}`: it came in {span.since}"
                yield blocker("config-field-too-new", message, f"until then, {fix}", **spec.at(kind, *path))
            elif minor not in span:
                message = f"Kubernetes {minor} does not have `{what}`: {span.removed} removed it"
                yield blocker("config-field-removed", message, fix, **spec.at(kind, *path))


def _lost_in_v1beta3(spec: Spec, minor: Minor) -> Iterator[Finding]:
    for kind, document in spec.documents.items():
        for path, field, _ in used_fields(document, kind):
            if not field.is_in("v1beta3") and (kind, path) in spec.lines:
                message = f"kubeadm {minor} reads v1beta3, which has no `{dotted(path)}`, so it is left out"
                fix = f"remove it, or upgrade to {V1BETA4_SINCE} first"
                yield warning("config-field-left-out", message, fix, **spec.at(kind, *path))
    for given in flag_lists(spec):
        seen: set[str] = set()
        for index, (name, _) in enumerate(given.flags):
            if name in seen:
                message = f"kubeadm {minor} can pass --{name} only once, so the earlier value would be lost"
                fix = f"keep one, or upgrade to {V1BETA4_SINCE} first"
                yield blocker("config-flag-repeated", message, fix, **given.at(index, "name"))
            seen.add(name)


def _settings(spec: Spec, version: Version, knowledge: Knowledge) -> Iterator[Finding]:
    etcd = Version.search(spec.get(*ETCD_TAG, default=""))
    for given in flag_lists(spec):
        for index, flag in enumerate(given.flags):
            for fault in setting_faults(knowledge, given.component, [flag], {}, version, etcd=etcd):
                yield fault.finding(**given.at(index, "name" if fault.unplaced.id.startswith("flag-") else "value"))
    for kind, component in _GATES.items():
        for gate, enabled in spec.get(kind, "featureGates", default={}).items():
            for fault in setting_faults(knowledge, component, [], {gate: enabled}, version):
                yield fault.finding(**spec.at(kind, "featureGates", gate))


def _pinned_etcd(spec: Spec, version: Version) -> Iterator[Finding]:
    if not (tag := spec.get(*ETCD_TAG)):
        return
    needed = max((etcd for since, etcd in _OLDEST_ETCD.items() if since <= version.branch), default=None)
    if needed and (pinned := Version.search(tag)) and pinned < needed:
        message = f"etcd is pinned to {tag}, and kubeadm {version.branch} needs {needed} or newer"
        yield blocker("config-etcd-too-old", message, "remove `imageTag`, or raise it", **spec.at(*ETCD_TAG))
    else:
        message = f"etcd is pinned to {tag}: upgrades will leave it there while kubeadm's flags for it move on"
        fix = "remove `imageTag` unless you need this very version"
        yield warning("config-etcd-pinned", message, fix, **spec.at(*ETCD_TAG))
