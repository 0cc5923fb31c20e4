"""The files, kernel parameters, modules and packages that the config gives a host, and what it lacks of them."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

from bootstrap.config.pools import modules_of, packages_of, sysctls_of
from bootstrap.config.spec import ListedFile, Spec
from bootstrap.model.affected_hosts import in_cluster
from bootstrap.model.change import Change
from bootstrap.model.roster import COMPONENTS, Host
from bootstrap.model.settings.patches import pool_patch
from bootstrap.model.virtual_ip import interface_for, is_new
from bootstrap.probe.host import SettingsFacts

# The last of its folder, so that it wins at boot as it does now.
SYSCTLS = "/etc/sysctl.d/99-zz-kubewright.conf"
MODULES = "/etc/modules-load.d/kubewright-site.conf"
_HEADER = "# Written by Kubewright.\n"


@dataclass(frozen=True)
class Pending:
    now: SettingsFacts
    files: list[ListedFile]
    """Those to write, or only to record as Kubewright's."""
    leaving: list[str]
    sysctls: dict[str, str]

    def changes(self, file: ListedFile) -> bool:
        """Whether its content does."""
        there = self.now.files.get(file.path)
        return not there or there.sha256 != hashlib.sha256(file.content.encode()).hexdigest()


def wanted_files(spec: Spec, host: Host) -> Iterator[ListedFile]:
    yield from spec.files_of(host.address)
    if sysctls := sysctls_of(spec.cluster, host.entry):
        yield ListedFile(SYSCTLS, _HEADER + "".join(f"{key} = {value}\n" for key, value in sysctls.items()))
    if modules := modules_of(spec.cluster, host.entry):
        yield ListedFile(MODULES, _HEADER + "".join(f"{name}\n" for name in modules))
    if patch := pool_patch(spec, host):
        yield patch


def questions(change: Change) -> dict[str, list[Any]]:
    """For the probe. A host that has none of this, and never had, is not asked."""
    asked, cluster = {}, change.spec.cluster
    address = cluster.virtual_ip if is_new(change) else None
    for host in in_cluster(change):
        paths = {file.path: file.secret for file in wanted_files(change.spec, host)}
        packages = packages_of(cluster, host.entry)
        backup = [cluster.backup.schedule, cluster.backup.folder] * bool(host.control_plane and cluster.backup.schedule)
        link = interface_for(host, address) if address and host.control_plane else None
        if paths or packages or backup or link or host.facts.state.listed:
            sysctls = list(sysctls_of(cluster, host.entry))
            asked[host.address] = [paths, sysctls, modules_of(cluster, host.entry), packages, backup]
            asked[host.address] += [[address, link]] * bool(link)
    return asked


def pending(change: Change, host: Host) -> Pending:
    """A host that gave no answer lacks everything."""
    cluster, now = change.spec.cluster, change.facts.host_settings.get(host.address)
    if not isinstance(now, SettingsFacts):
        packages = packages_of(cluster, host.entry)
        now = SettingsFacts(unloaded=modules_of(cluster, host.entry), lacks_packages=bool(packages))
    wanted = {file.path: file for file in wanted_files(change.spec, host)}
    sysctls = sysctls_of(cluster, host.entry)
    left = Pending(
        now,
        [],
        [path for path in now.listed if path not in wanted],
        {key: value for key, value in sysctls.items() if now.sysctls.get(key) != " ".join(value.split())},
    )
    for path, file in wanted.items():
        if left.changes(file) or now.files[path].mode != file.mode or path not in now.listed:
            left.files.append(file)
    return left


def readers(host: Host, path: str) -> list[str]:
    """The components on this member whose flags or volumes name the file now."""
    return [name for name in ("etcd", *COMPONENTS) if not host.joins and path in _named(host, name)]


def _named(host: Host, component: str) -> Iterator[str]:
    if not (pod := host.facts.static_pod(component)):
        return
    spec = pod.manifest["spec"]
    sources = {volume.get("name"): (volume.get("hostPath") or {}).get("path") for volume in spec.get("volumes") or ()}
    for mount in spec["containers"][0].get("volumeMounts") or ():
        if source := sources.get(mount.get("name")):
            yield source
            for value in (PurePosixPath(value) for _, value in pod.flags):
                if value.is_relative_to(mount["mountPath"]):
                    yield str(source / value.relative_to(mount["mountPath"]))
