"""What is in force on each kubelet, against every release at which that kubelet will start."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from typing import Any

from bootstrap.checks.registry import check
from bootstrap.checks.removed_settings import config_faults, flag_faults
from bootstrap.checks.starting_kubelets import starting_kubelets
from bootstrap.config.kubeadm import kubelet_configuration
from bootstrap.config.settings import KUBELET, Key, flatten
from bootstrap.core.documents import mapping_in
from bootstrap.core.findings import Finding, Severity, finding
from bootstrap.core.versions import Version
from bootstrap.knowledge import behaviours
from bootstrap.knowledge.settings import SettingFault
from bootstrap.model.affected_hosts import in_cluster
from bootstrap.model.change import Change
from bootstrap.model.effective_settings import kubelet_flags
from bootstrap.model.host.kubelet_command import (
    RESTART,
    Flag,
    configured_flags,
    deletion,
    host_files,
    reads_kubeadms_flags,
    stray_words,
)
from bootstrap.model.roster import Host
from bootstrap.model.settings.difference import difference
from bootstrap.model.settings.diffs import named
from bootstrap.model.settings.host_files import FLAGS_FILE
from bootstrap.model.settings.kubelet_flags import flag_edits
from bootstrap.model.upgrade_progress import kubelet_stops
from bootstrap.probe.host import KUBELET_CONFIG


@check
def flags_are_still_taken(change: Change) -> Iterator[Finding]:
    # The plan sets these as the file has them, and the file has a check of its own.
    edits = dict(flag_edits(change))
    for host in in_cluster(change):
        stops, configured = (
            [change.target] if host.joins else kubelet_stops(change, host),
            configured_flags(host.facts),
        )
        running = host.facts.kubelet_flags
        for flag in configured:
            if flag.file == FLAGS_FILE and flag.name in edits.get(host, ()):
                continue
            for fault in flag_faults(change, "kubelet", flag.name, flag.value, stops):
                if not (fault.written_by_kubeadm and flag.file == FLAGS_FILE and _cleared(flag.name, stops)):
                    fix = _removal(host, flag, fault, restart=(flag.name, flag.value) in running)
                    yield fault.finding(host=host.address, file=flag.file, fix=fix or fault.unplaced.fix)
        for name, value in sorted(set(running) - {(flag.name, flag.value) for flag in configured}):
            for fault in flag_faults(change, "kubelet", name, value, stops):
                # kubeadm clears its file before the kubelet restarts, which on a worker that waits is much later.
                if not fault.written_by_kubeadm:
                    message = f"{fault.unplaced.message}; the running kubelet has it, but no unit or environment file"
                    yield fault.finding(host=host.address, message=message, fix=RESTART)


@check
def every_word_is_a_flags(change: Change) -> Iterator[Finding]:
    starting = {kubelet.host for kubelet in starting_kubelets(change)}
    for host in (host for host in in_cluster(change) if host in starting or kubelet_stops(change, host)):
        for word, path in stray_words(host.facts):
            message = f"its kubelet will not start: `{word}` follows a space, and belongs to no flag"
            yield finding("flag-bad-value", message, "remove that space", host=host.address, file=path)


def _cleared(name: str, stops: list[Version]) -> bool:
    clearing = behaviours.KUBEADM_CLEARS_KUBELET_FLAG.get(name)
    return clearing is None or any(stop in clearing for stop in stops)


def _removal(host: Host, flag: Flag, fault: SettingFault, *, restart: bool) -> str | None:
    """A command, where the flag has no successor to be set in its place."""
    whole = not fault.gate or re.fullmatch(rf"{re.escape(fault.gate)}=\w+", flag.value)
    replaced = ", and use " in fault.unplaced.fix and not fault.written_by_kubeadm
    if fault.unplaced.id not in ("flag-removed", "gate-removed", "gate-locked") or not whole or replaced:
        return None
    return deletion(host.facts, flag, restart=restart)


@check
def config_files_are_still_taken(change: Change) -> Iterator[Finding]:
    stored = change.facts.cluster.kubelet_configuration if change.facts.cluster else {}

    @cache
    def problems(path: str, text: str, *stops: Version) -> list[Finding]:
        # What kubeadm's file has from the ConfigMap is told there, once.
        shared = list(config_faults(change, "kubelet", stored, stops)) if path == KUBELET_CONFIG else []
        return [fault for fault in config_faults(change, "kubelet", mapping_in(text), stops) if fault not in shared]

    for host in change.roster.members:
        for path, text in _config_files(host):
            for problem in problems(path, text, *kubelet_stops(change, host)):
                yield replace(problem, host=host.address, file=path)


def _config_files(host: Host) -> Iterator[tuple[str, str]]:
    running = host.facts.kubelet_flags
    flags = dict(running) | {flag.name: flag.value for flag in configured_flags(host.facts)}
    folder = f"{flags['config-dir'].rstrip('/')}/" if flags.get("config-dir") else None
    for path, text in host_files(host.facts).items():
        if path == flags.get("config", KUBELET_CONFIG) or (
            folder and path.startswith(folder) and path.endswith(".conf")
        ):
            yield path, text


@check
def kubelets_read_kubeadms_config(change: Change) -> Iterator[Finding]:
    """kubeadm and Kubewright write only kubeadm's file, so a kubelet that reads another never gets a new setting."""
    paths = {host: kubelet_flags(change, host).get("config", KUBELET_CONFIG) for host in change.roster.members}
    others = {host: path for host, path in paths.items() if path != KUBELET_CONFIG}
    if others and (now := difference(change)) and (keys := now.changed[KUBELET]):
        for host, path in others.items():
            if unmet := [key for key in keys if _setting(host, path, key) != now.after[KUBELET].get(key)]:
                message = (
                    f"its kubelet reads this file, so the change to {', '.join(map(named, unmet))} would not reach it"
                )
                fix = f"make that change in {path} and restart the kubelet; or start it with --config={KUBELET_CONFIG}"
                yield finding("kubelet-config-elsewhere", message, fix, host=host.address, file=path)


@check
def kubelets_read_kubeadms_flags(change: Change) -> Iterator[Finding]:
    """kubespray's unit leaves kubeadm's file of flags out, so an edit of that file would change nothing."""
    for host, edits in flag_edits(change):
        if not edits or reads_kubeadms_flags(host.facts):
            continue
        given = {(flag.name, flag.value) for flag in configured_flags(host.facts)}
        if unmet := [f"--{name}" for name, values in edits.items() if not given >= {(name, v) for v in values}]:
            message = f"its kubelet's unit does not read {FLAGS_FILE}, so {', '.join(unmet)} would not reach it"
            fix = "set that in the unit's own file, such as /etc/kubernetes/kubelet.env, and restart the kubelet"
            yield finding("kubelet-config-elsewhere", message, fix, host=host.address)


def _setting(host: Host, path: str, key: Key) -> Any:
    return flatten(KUBELET, mapping_in(host_files(host.facts).get(path, ""))).get(key)


@check
def waiting_kubelets_could_restart(change: Change) -> Iterator[Finding]:
    """A worker that waits gets the new config all the same, and its old kubelet would exit on it after a reboot."""
    for host in filter(change.waits, change.roster.members):
        if not (old := host.kubelet_version) or old >= change.target:
            continue
        for problem in config_faults(change, "kubelet", kubelet_configuration(change.spec), [old]):
            yield finding(
                "waiting-kubelet-unstartable",
                f"its kubelet stays at {old}, and gets the new config: {problem.message}",
                f"add {host.name} to --nodes, or make that setting once every kubelet is upgraded",
                host=host.address,
                harmless=problem.severity is not Severity.BLOCKER,
            )
