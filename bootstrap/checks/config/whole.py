"""What is well-formed in a config file, but cannot give a working cluster."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import date

from bootstrap.checks.config.hosts import host_findings
from bootstrap.checks.config.network import network_findings
from bootstrap.checks.config.phases import phase_findings
from bootstrap.checks.config.release import release_findings
from bootstrap.config.convert import V1BETA4_SINCE
from bootstrap.config.spec import Spec
from bootstrap.config.values import VERSION_LABEL
from bootstrap.core.findings import Finding, Severity, blocker, waive, warning
from bootstrap.core.versions import Minor, Version
from bootstrap.knowledge.base import Knowledge
from bootstrap.knowledge.support import newer_than_data

_KUBELET = "KubeletConfiguration"


def check_spec(spec: Spec, version: Version | None, knowledge: Knowledge, today: date | None = None) -> list[Finding]:
    """`version` is the one that will run, or None while it is still open."""
    findings = [*network_findings(spec), *host_findings(spec), *_contradictions(spec), *_kubelet_contradictions(spec)]
    findings += phase_findings(spec)
    if version is None:
        return [*findings, *_unpinned(spec, knowledge)]
    return [*findings, *_support(spec, version, knowledge, today), *release_findings(spec, version, knowledge)]


def findings_without_hosts(
    spec: Spec, read: Iterable[Finding], knowledge: Knowledge, waivers: Iterable[str] = ()
) -> list[Finding]:
    """In the order of the file's lines. `read` is what reading the file found."""
    found = [*spec.findings, *check_spec(spec, spec.version, knowledge)]
    if spec.version and spec.version.branch <= knowledge.newest_minor:
        found += (replace(each, file=str(spec.path)) for each in newer_than_data(knowledge, spec.version))
    # No waiver lifts a fault that keeps the file from being read.
    findings = [finding for finding in read if finding.severity is Severity.BLOCKER]
    findings += waive(found, [*waivers, *(spec.declared_cluster.ignore if spec.declared_cluster else ())])
    return sorted(findings, key=lambda finding: finding.line or 0)


def _unpinned(spec: Spec, knowledge: Knowledge) -> Iterator[Finding]:
    label = VERSION_LABEL.fullmatch(spec.version_text or "")
    minor = Minor(1, int(label["minor"])) if label and label["minor"] else None
    likely = _newest(minor or knowledge.newest_minor, knowledge)
    if label:
        yield warning(
            "config-version-unpinned",
            f"`{label[0]}` is a label, not a version: online it means the newest release of the day; "
            "offline, the bundle's version or else the installed kubeadm's",
            f"pin it: kubernetesVersion: {likely.tag}",
            **spec.at("ClusterConfiguration", "kubernetesVersion"),
        )
    # With the minor open, only what also fails on the oldest release that can be installed is sure to fail.
    oldest = release_findings(spec, _newest(minor or V1BETA4_SINCE, knowledge), knowledge)
    certain = {(finding.id, finding.line) for finding in oldest if finding.severity is Severity.BLOCKER}
    for finding in release_findings(spec, likely, knowledge):
        doubtful = finding.severity is Severity.BLOCKER and (finding.id, finding.line) not in certain
        yield replace(finding, severity=Severity.WARNING) if doubtful else finding


def _newest(minor: Minor, knowledge: Knowledge) -> Version:
    return knowledge.newest_patch(minor) or Version(*minor, 0)


def _support(spec: Spec, version: Version, knowledge: Knowledge, today: date | None) -> Iterator[Finding]:
    """These are about the release, which need not be the one on any line of the file."""
    file, minor = str(spec.path), version.branch
    if minor < Minor(1, 19):
        fix = f"check the number; the newest release is {_newest(knowledge.newest_minor, knowledge)}"
        yield blocker("config-version-too-old", f"Kubewright works from 1.19, not {minor}", fix, file=file)
    elif minor > knowledge.newest_minor:
        message = f"{minor} is newer than the data of {knowledge.date}, so its fields, flags and gates are not known"
        yield warning("config-version-unknown", message, "check the number, or: kubewright knowledge update", file=file)
    elif (end := knowledge.end_of_life(minor)) and end < (today or date.today()):
        message = f"Kubernetes {minor} reached its end of life on {end}, and gets no more security fixes"
        yield warning("config-version-end-of-life", message, f"plan to move to {minor.plus(1)} or later", file=file)


def _contradictions(spec: Spec) -> Iterator[Finding]:
    for kind in ("InitConfiguration", "JoinConfiguration"):
        if spec.declared_cluster and spec.get(kind, "dryRun"):
            message = "with `dryRun`, kubeadm would report success and change nothing"
            yield blocker("config-dry-run", message, "remove it, and use --dry-run", **spec.at(kind, "dryRun"))
    etcd = spec.get("ClusterConfiguration", "etcd", default={})
    place = spec.at("ClusterConfiguration", "etcd", "external")
    if "local" in etcd and "external" in etcd:
        yield blocker("config-conflict", "etcd is both `local` and `external`", "remove one of the two", **place)
    external = etcd.get("external", {})
    if (external.get("certFile") or external.get("keyFile")) and not all(
        external.get(name) for name in ("caFile", "certFile", "keyFile")
    ):
        message = "a client certificate for external etcd needs `caFile`, `certFile` and `keyFile` together"
        yield blocker("config-conflict", message, "add what is missing", **place)


def _kubelet_contradictions(spec: Spec) -> Iterator[Finding]:
    """kubeadm passes these on unchecked, and the kubelet then exits."""
    low = spec.get(_KUBELET, "imageGCLowThresholdPercent", default=80)
    high = spec.get(_KUBELET, "imageGCHighThresholdPercent", default=85)
    if not 0 <= low < high <= 100:
        written = "Low" if (_KUBELET, ("imageGCLowThresholdPercent",)) in spec.lines else "High"
        yield blocker(
            "config-conflict",
            f"the kubelet will not start with image collection's low threshold at {low}% and its high one at {high}%",
            "set imageGCLowThresholdPercent below imageGCHighThresholdPercent, both from 0 to 100",
            **spec.at(_KUBELET, f"imageGC{written}ThresholdPercent"),
        )
    if spec.get(_KUBELET, "serializeImagePulls") and spec.get(_KUBELET, "maxParallelImagePulls", default=1) > 1:
        message = "the kubelet will not start with `maxParallelImagePulls` above 1 while pulls are serialized"
        fix = "set serializeImagePulls: false"
        yield blocker("config-conflict", message, fix, **spec.at(_KUBELET, "maxParallelImagePulls"))
    periods = spec.get(_KUBELET, "evictionSoftGracePeriod", default={})
    for signal, threshold in spec.get(_KUBELET, "evictionSoft", default={}).items():
        if signal not in periods and threshold not in ("0%", "100%"):
            message = f"the kubelet will not start: the soft eviction threshold {signal} has no grace period"
            fix = f"add evictionSoftGracePeriod: {{{signal}: 1m}}"
            yield blocker("config-conflict", message, fix, **spec.at(_KUBELET, "evictionSoft", signal))
