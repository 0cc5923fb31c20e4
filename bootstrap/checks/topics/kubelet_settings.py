"""What is in force on each kubelet, against every release at which that kubelet will start."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from bootstrap.checks.affected import in_cluster, joins
from bootstrap.checks.change import Change
from bootstrap.checks.course import kubelet_stops
from bootstrap.checks.host.kubelet_command import RESTART, Flag, configured_flags, deletion, host_files
from bootstrap.checks.in_force import config_faults, flag_faults
from bootstrap.checks.registry import check
from bootstrap.checks.settings.kubelet_flags import flag_edits
from bootstrap.checks.settings.parts import FLAGS_FILE
from bootstrap.config.kubeadm import kubelet_configuration
from bootstrap.core.documents import mapping_in
from bootstrap.core.findings import Finding
from bootstrap.core.versions import Minor, Version
from bootstrap.knowledge.settings import SettingFault
from bootstrap.probe.host import KUBELET_CONFIG
from bootstrap.probe.roster import Host

# The one minor whose kubeadm takes the flag out of its file.
CLEARED_IN = {"container-runtime": Minor(1, 26), "pod-infra-container-image": Minor(1, 35)}


@check
def flags_are_still_taken(change: Change) -> Iterator[Finding]:
    # The plan sets these as the file has them, and the file has a check of its own.
    edits = dict(flag_edits(change))
    for host in in_cluster(change):
        stops, configured = (
            [change.target] if joins(host) else kubelet_stops(change, host),
            configured_flags(host.facts),
        )
        running = host.facts.kubelet.flags if host.facts.kubelet else ()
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


def _cleared(name: str, stops: list[Version]) -> bool:
    return name not in CLEARED_IN or any(stop.branch == CLEARED_IN[name] for stop in stops)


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
    for host in change.roster.members:
        stops = kubelet_stops(change, host)
        # What kubeadm's file has from the ConfigMap is told there, once.
        shared = list(config_faults(change, "kubelet", stored, stops))
        for path, config in _config_files(host):
            for finding in config_faults(change, "kubelet", config, stops):
                if path != KUBELET_CONFIG or finding not in shared:
                    yield replace(finding, host=host.address, file=path)


def _config_files(host: Host) -> Iterator[tuple[str, Mapping[str, Any]]]:
    running = host.facts.kubelet.flags if host.facts.kubelet else ()
    flags = dict(running) | {flag.name: flag.value for flag in configured_flags(host.facts)}
    folder = f"{flags['config-dir'].rstrip('/')}/" if flags.get("config-dir") else None
    for path, text in host_files(host.facts).items():
        if path == flags.get("config", KUBELET_CONFIG) or (
            folder and path.startswith(folder) and path.endswith(".conf")
        ):
            yield path, mapping_in(text)


@check
def waiting_kubelets_could_restart(change: Change) -> Iterator[Finding]:
    """A worker that waits gets the new config all the same, and its old kubelet would exit on it after a reboot."""
    for host in filter(change.waits, change.roster.members):
        if not (old := host.kubelet_version) or old >= change.target:
            continue
        for finding in config_faults(change, "kubelet", kubelet_configuration(change.spec), [old]):
            yield Finding(
                "waiting-kubelet-unstartable",
                finding.severity,
                f"its kubelet stays at {old}, and gets the new config: {finding.message}",
                f"add {host.name} to --nodes, or make that setting once every kubelet is upgraded",
                host=host.address,
            )
