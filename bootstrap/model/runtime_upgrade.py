"""Which members get a newer containerd, runc or CNI plugins. Only what Kubewright installed is ever replaced."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from bootstrap.artifacts.needs import tool
from bootstrap.core.memo import once_each
from bootstrap.core.versions import Version
from bootstrap.knowledge import behaviours
from bootstrap.knowledge.notes import requirements
from bootstrap.model.change import Change
from bootstrap.model.pod_network import CNI_BIN
from bootstrap.model.roster import Host
from playbooks.module_utils.kw_operations import Operation

CNI_PLUGIN = f"{CNI_BIN}/bridge"
"""Calico replaces `loopback` and others with its own builds, and leaves this one."""


@dataclass(frozen=True)
class Program:
    name: str
    """Its artifact's."""
    field: str
    """Under `versions`."""
    path: str
    version: Version | None
    ours: bool


def programs(host: Host) -> Iterator[Program]:
    facts = host.facts

    def program(name: str, field: str, path: str, version: Version | None) -> Program:
        return Program(name, field, path, version, path in facts.state.files)

    if host.runtime and host.runtime.name == "containerd":
        path = facts.tools.get("containerd") or "not on the PATH"
        yield program("containerd", "containerd", path, host.runtime.version)
        if "runc" in facts.tools:
            yield program("runc", "runc", facts.tools["runc"], facts.runc)
    if CNI_PLUGIN in facts.paths:
        yield program("cni-plugins", "cniPlugins", CNI_PLUGIN, facts.cni_plugins or _cni_archive(host))


def named_version(change: Change, program: Program) -> Version | None:
    """As written: an older bundle's versions stand in `cluster.versions` too."""
    return Version.search(str((change.spec.written_cluster.get("versions") or {}).get(program.field)))


def upgrades_of(change: Change, host: Host) -> dict[str, Version]:
    """The new versions, by the programs' names."""
    return _upgrades(change).get(host.address, {})


def runtime_batches(change: Change) -> list[tuple[Host, ...]]:
    return change.in_batches([host for host in change.roster.members if upgrades_of(change, host)])


def was_cut_short(host: Host) -> bool:
    """Its runtime may be down, and only the same task can finish the replacement or put the old one back."""
    return Operation.RUNTIME in map(Operation.parse, host.facts.state.begun)


def drains_nodes(change: Change) -> bool:
    return change.upgrading or any(_upgrades(change).values())


@once_each
def _upgrades(change: Change) -> dict[str, dict[str, Version]]:
    members = (host for host in change.roster.members if not change.waits(host))
    return {host.address: dict(_pending(change, host)) for host in members}


def _pending(change: Change, host: Host) -> Iterator[tuple[str, Version]]:
    for program in (program for program in programs(host) if program.ours):
        wanted = named_version(change, program)
        if program.name == "containerd" and program.version and _too_old(change, program.version):
            wanted = Version.parse(tool(change.spec, program.name, host.facts.arch, change.target).version)
        if wanted and (not program.version or program.version < wanted):
            yield program.name, wanted
        elif begun := max(_recorded(host.facts.state.begun, program.name), default=None):
            yield program.name, begun


def _too_old(change: Change, containerd: Version) -> bool:
    minor = change.target.branch
    minimum = requirements(change.knowledge, minor).containerd_minimum
    outdated = containerd.major == 1 and minor not in behaviours.CONTAINERD_1_TESTED
    return bool(change.hops and (outdated or (minimum and containerd < minimum)))


def _recorded(entries: Iterable[str], name: str) -> Iterator[Version]:
    start = Operation.RUNTIME.of(f"{name} ")
    return filter(None, (Version.search(entry) for entry in entries if entry.startswith(start)))


def _cni_archive(host: Host) -> Version | None:
    """Not every build tells its version. The package does, and so does the archive that Kubewright unpacked."""
    if package := host.facts.packages.get("kubernetes-cni"):
        return Version.search(package.version.partition("-")[0])
    if CNI_PLUGIN not in host.facts.state.files:
        return None
    staged = filter(None, (Version.search(path.partition("/tools/cni-plugins-")[2]) for path in host.facts.paths))
    # A newer archive may have been staged, and not yet unpacked.
    return max(_recorded(host.facts.state.finished, "cni-plugins"), default=min(staged, default=None))
