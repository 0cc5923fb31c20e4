"""What the kubelet refuses at its start. kubeadm passes its configuration and flags on unchecked."""

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from bootstrap.checks.config.flags import cipher_findings
from bootstrap.checks.config.kubelet_settings import KUBELET, KubeletSettings, kubelet_settings
from bootstrap.checks.config.limits import limit_findings, unless_patched
from bootstrap.config.faults import closest, shown
from bootstrap.config.spec import Spec
from bootstrap.config.tables import choices, structures
from bootstrap.config.values import FORMS, amount, nanoseconds
from bootstrap.core.findings import Finding, finding
from bootstrap.core.versions import Minor
from bootstrap.knowledge import behaviours

_SIGNALS = (
    *(f"{resource}.available" for resource in ("memory", "allocatableMemory", "pid")),
    *(f"{disk}fs.{measure}" for disk in ("node", "image", "container") for measure in ("available", "inodesFree")),
)
_KEYS = {
    **dict.fromkeys(("evictionHard", "evictionSoft", "evictionSoftGracePeriod", "evictionMinimumReclaim"), _SIGNALS),
    **dict.fromkeys(("kubeReserved", "systemReserved"), ("cpu", "memory", "ephemeral-storage", "pid")),
}
_KUBERNETES_LABEL = re.compile(r"([^/]*\.)?(kubernetes|k8s)\.io/.*")
_KUBELETS_LABEL = re.compile(
    r"([^/]*\.)?(kubelet|node)\.kubernetes\.io/.*|kubernetes\.io/(hostname|os|arch)"
    r"|beta\.kubernetes\.io/(os|arch|instance-type)|(topology|failure-domain\.beta)\.kubernetes\.io/(region|zone)"
)
_TAINT = re.compile(r"([^=:]*)(?:=([^=:]*))?:(NoSchedule|PreferNoSchedule|NoExecute)")


def kubelet_findings(spec: Spec, minor: Minor) -> list[Finding]:
    findings: list[Finding] = []
    for kubelet in kubelet_settings(spec):
        findings += [*_labels_and_taints(kubelet), *_flag_values(kubelet), *_thresholds_and_reservations(kubelet)]
        if "tlsCipherSuites" not in kubelet.overrides:
            suites = kubelet.config.get("tlsCipherSuites", ())
            findings += cipher_findings("kubelet", suites, minor, kubelet.at("tlsCipherSuites"))
        patchable = [
            *limit_findings("kubelet", kubelet.config, minor, kubelet.at),
            *(
                finding("config-conflict", f"the kubelet will not start: {cause}", fix, **kubelet.at(*name.split("/")))
                for rules in (_images, _cgroups, _resource_managers, _others)
                for name, cause, fix in rules(kubelet.config, minor)
            ),
        ]
        findings += (unless_patched(spec, problem) for problem in patchable)
    return list(dict.fromkeys(findings))


def _refused(cause: str, fix: str, place: dict[str, Any]) -> Finding:
    return finding("config-value-refused", f"the kubelet will not start: {cause}", fix, **place)


def _labels_and_taints(kubelet: KubeletSettings) -> Iterator[Finding]:
    for flag in kubelet.flags:
        for entry in flag.entries if flag.name == "node-labels" else ():
            key, _, value = (part.strip() for part in entry.partition("="))
            if not (FORMS["labelKey"].fits(key) and FORMS["labelValue"].fits(value)):
                fix = f"write KEY=VALUE; for each, {FORMS['labelValue'].fix}"
                yield _refused(f"`{shown(entry)}` in --node-labels is not a label", fix, flag.at_value)
            elif _KUBERNETES_LABEL.fullmatch(key) and not _KUBELETS_LABEL.fullmatch(key):
                fix = "move it to `labels` in the host's entry in Cluster, which sets it through the API"
                yield _refused(f"it may not give its own node the label {shown(key)}", fix, flag.at_value)
        for entry in flag.entries if flag.name == "register-with-taints" else ():
            taint = _TAINT.fullmatch(entry)
            if not (taint and FORMS["labelKey"].fits(taint[1]) and FORMS["labelValue"].fits(taint[2] or "")):
                cause = f"`{shown(entry)}` in --register-with-taints is not a taint"
                yield _refused(cause, "write it like dedicated=gpu:NoSchedule", flag.at_value)


def _flag_values(kubelet: KubeletSettings) -> Iterator[Finding]:
    """A flag that takes any text is still held to the choices or the form of its field."""
    for name, flag in kubelet.overrides.items():
        type_ = structures()[KUBELET][name].type
        allowed = list(choices(type_.strip("[]")))
        for text in flag.entries if allowed and name != "tlsMinVersion" else ():
            if text not in allowed:
                yield _refused(f"--{flag.name} does not take `{shown(text)}`", _one_of(text, allowed), flag.at_value)
        if type_ in ("size", "cpus") and flag.value and not FORMS[type_].fits(flag.value):
            cause = f"--{flag.name} takes {FORMS[type_].name}, not `{shown(flag.value)}`"
            yield _refused(cause, FORMS[type_].fix, flag.at_value)


def _one_of(text: str, known: list[str]) -> str:
    guess = closest(text, known, 0.8)
    return f"did you mean `{guess}`?" if guess else f"use one of: {', '.join(known)}"


def _thresholds_and_reservations(kubelet: KubeletSettings) -> Iterator[Finding]:
    for name, keys in _KEYS.items():
        for key, text in kubelet.config.get(name, {}).items():
            if key not in keys:
                yield _refused(f"`{name}` has no key `{shown(key)}`", _one_of(key, list(keys)), kubelet.at(name, key))
            elif wanted := _wanted_instead(name, text or ""):
                cause = f"{key} in `{name}` cannot be `{shown(text or '')}`"
                yield _refused(cause, f"write {wanted}", kubelet.at(name, key))


def _wanted_instead(name: str, text: str) -> str | None:
    if name == "evictionSoftGracePeriod":
        return None if FORMS["duration"].fits(text) and nanoseconds(text) >= 0 else "a duration, such as 1m30s"
    quantity = amount(text)
    if name.endswith("Reserved"):
        return None if quantity is not None and quantity >= 0 else "a quantity, such as 500m or 512Mi"
    percent = Decimal(text[:-1]) if re.fullmatch(r"\+?([0-9]+\.?[0-9]*|\.[0-9]+)%", text) else None
    if name == "evictionMinimumReclaim":
        return None if percent or (quantity is not None and quantity >= 0) else "a quantity such as 500Mi, or over 0%"
    fits = (percent is not None and percent <= 100) or (quantity is not None and quantity > 0)
    return None if fits else 'a quantity above zero such as 500Mi, or a share from "0%" to "100%"'


Conflicts = Iterator[tuple[str, str, str]]
"""The field to point at (or FIELD/KEY), the cause and the fix."""


def _images(config: dict[str, Any], minor: Minor) -> Conflicts:
    low, high = config.get("imageGCLowThresholdPercent", 80), config.get("imageGCHighThresholdPercent", 85)
    if not 0 <= low < high <= 100:
        yield (
            f"imageGC{'Low' if 'imageGCLowThresholdPercent' in config else 'High'}ThresholdPercent",
            f"image collection's low threshold is {low}% and its high one {high}%",
            "set imageGCLowThresholdPercent below imageGCHighThresholdPercent, both from 0 to 100",
        )
    if 0 < _time(config, "imageMaximumGCAge") <= (_time(config, "imageMinimumGCAge") or nanoseconds("2m")):
        yield "imageMaximumGCAge", "`imageMaximumGCAge` is not above `imageMinimumGCAge`, by default 2m", "raise it"
    if config.get("serializeImagePulls") and config.get("maxParallelImagePulls", 1) > 1:
        cause = "`maxParallelImagePulls` is above 1 while pulls are serialized"
        yield "maxParallelImagePulls", cause, "set serializeImagePulls: false"
    allowlist, policy = "preloadedImagesVerificationAllowlist", "imagePullCredentialsVerificationPolicy"
    if config.get(allowlist) and config.get(policy) != "NeverVerifyAllowlistedImages":
        yield allowlist, f"`{allowlist}` needs its policy", f"set {policy}: NeverVerifyAllowlistedImages"


def _cgroups(config: dict[str, Any], minor: Minor) -> Conflicts:
    name = "enforceNodeAllocatable"
    enforced = config.get(name, ["pods"])
    for owner in ("system", "kube"):
        named = {f"{owner}-reserved", f"{owner}-reserved-compressible"} & set(enforced)
        if named and not config.get(f"{owner}ReservedCgroup"):
            fix = f"set `{owner}ReservedCgroup` to a cgroup that every node has, or remove {min(named)}"
            yield name, f"it is to enforce {min(named)}, and is not told on which cgroup", fix
        if len(named) == 2:
            yield name, f"`{name}` has both {' and '.join(sorted(named))}", "remove one of the two"
        if config.get("reservedSystemCPUs") and config.get(f"{owner}ReservedCgroup"):
            yield (
                "reservedSystemCPUs",
                f"`reservedSystemCPUs` rules out `{owner}ReservedCgroup`",
                "remove one of the two",
            )
    if "none" in enforced and len(enforced) > 1:
        yield name, f"`{name}` has `none` beside other entries", "remove `none`, or all the others"
    elif len(set(enforced)) < len(enforced) and minor in behaviours.KUBELET_REFUSES_REPEATED_ENFORCEMENT:
        yield name, f"`{name}` has an entry twice", "remove the second"
    if config.get("cgroupsPerQOS") is False and set(enforced) - {"none"}:
        yield "cgroupsPerQOS", "without `cgroupsPerQOS` it cannot enforce what is allocatable", f"set {name}: []"
    if config.get("systemCgroups") and not config.get("cgroupRoot"):
        yield "systemCgroups", "`systemCgroups` needs `cgroupRoot`", "set cgroupRoot: /"


def _resource_managers(config: dict[str, Any], minor: Minor) -> Conflicts:
    def reserved(resource: str) -> Decimal:
        amounts = (amount(config.get(name, {}).get(resource)) for name in ("kubeReserved", "systemReserved"))
        return sum(filter(None, amounts), Decimal())

    static = config.get("cpuManagerPolicy") == "static"
    if static and not reserved("cpu") and not config.get("reservedSystemCPUs"):
        fix = "add kubeReserved: {cpu: 500m}, or `reservedSystemCPUs`"
        yield "cpuManagerPolicy", "the static CPU manager policy needs some CPU to be reserved", fix
    if not static and config.get("cpuManagerPolicyOptions"):
        yield (
            "cpuManagerPolicyOptions",
            "only the static CPU manager policy takes options",
            "set cpuManagerPolicy: static",
        )
    if config.get("memoryManagerPolicy") != "Static":
        return
    nodes = config.get("reservedMemory", ())
    # Without `evictionHard`, the kubelet keeps 100Mi free. With it, only what it says, unless told to merge.
    merged = "evictionHard" not in config or config.get("mergeDefaultEvictionSettings")
    free = amount(config.get("evictionHard", {}).get("memory.available", "100Mi" if merged else "0"))
    if not nodes:
        yield (
            "memoryManagerPolicy",
            "the Static memory manager policy needs `reservedMemory`",
            "add it, for NUMA node 0",
        )
    elif free is not None and all(isinstance(node, dict) for node in nodes):
        total = sum(amount(node.get("limits", {}).get("memory")) or 0 for node in nodes)
        if total != (needed := reserved("memory") + free):
            cause = "`reservedMemory` does not add up to `kubeReserved`, `systemReserved` and `evictionHard`"
            yield "reservedMemory", cause, f"make its memory limits total {needed / 2**20:f}Mi"


def _others(config: dict[str, Any], minor: Minor) -> Conflicts:
    for signal, threshold in config.get("evictionSoft", {}).items():
        if (
            signal in _SIGNALS
            and signal not in config.get("evictionSoftGracePeriod", {})
            and threshold not in ("0%", "100%")
        ):
            cause = f"the soft eviction threshold {signal} has no grace period"
            yield f"evictionSoft/{signal}", cause, f"add evictionSoftGracePeriod: {{{signal}: 1m}}"
    whole, critical = "shutdownGracePeriod", "shutdownGracePeriodCriticalPods"
    if _time(config, critical) > _time(config, whole) >= 0:
        yield critical, f"`{critical}` is longer than `{whole}`, which it is part of", f"raise `{whole}`"
    for name in (name for name in (whole, critical) if 0 < _time(config, name) < nanoseconds("1s")):
        yield name, f"`{name}` is under a second", "write 0s, or 1s or more"
    if config.get("shutdownGracePeriodByPodPriority") and _time(config, whole):
        yield whole, f"`shutdownGracePeriodByPodPriority` rules out `{whole}`", "remove one of the two"
    if config.get("enableSystemLogQuery") and config.get("enableSystemLogHandler") is False:
        yield "enableSystemLogQuery", "`enableSystemLogQuery` needs `enableSystemLogHandler`", "set both to true"
    if config.get("userNamespaces", {}).get("idsPerPod", 0) % 65536:
        yield "userNamespaces", "`idsPerPod` is not a multiple of 65536", "write 65536, or a multiple of it"
    if config.get("memoryThrottlingFactor") == 0:
        yield "memoryThrottlingFactor", "`memoryThrottlingFactor` is 0", "write a number above 0, up to 1"
    if config.get("runOnce") and minor in behaviours.KUBELET_REFUSES_RUN_ONCE:
        yield "runOnce", "it no longer has the `runOnce` mode", "remove it"
    if any(isinstance(taint, dict) and "timeAdded" in taint for taint in config.get("registerWithTaints", ())):
        yield "registerWithTaints", "a taint in `registerWithTaints` has `timeAdded`", "remove `timeAdded`"


def _time(config: dict[str, Any], name: str) -> int:
    return nanoseconds(config.get(name, "0"))
