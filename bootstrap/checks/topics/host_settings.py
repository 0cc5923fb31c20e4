"""What hosts say of the config's `files`, `sysctls`, `kernelModules` and `packages`, and what pools need."""

from collections.abc import Iterator
from pathlib import PurePosixPath

from bootstrap.checks.registry import check
from bootstrap.checks.topics.component_files import starts
from bootstrap.config.flags import flag_lists
from bootstrap.config.pools import pool_of
from bootstrap.config.settings import KUBELET
from bootstrap.core.documents import mapping_in
from bootstrap.core.findings import Finding, finding
from bootstrap.knowledge import behaviours
from bootstrap.model.affected_hosts import in_cluster
from bootstrap.model.change import Change
from bootstrap.model.encryption import config_in_force
from bootstrap.model.host_settings import pending, readers
from bootstrap.model.settings.difference import difference
from bootstrap.model.settings.patches import POOL_PATCH, patches_folder
from bootstrap.probe.host import Unknown
from bootstrap.probe.named_files import component_files
from playbooks.module_utils.kw_scheduled_backup import SETTINGS


@check
def hosts_take_their_settings(change: Change) -> Iterator[Finding]:
    """A package may bring a module, and a module a parameter. That cannot be known before the run."""
    for host in in_cluster(change):
        if isinstance(answer := change.facts.host_settings.get(host.address), Unknown):
            message = f"its files, kernel parameters and packages could not be read: {answer.reason}"
            yield finding("host-unreadable", message, "try again", host=host.address)
        left = pending(change, host)
        now, paths = left.now, {*left.leaving, *(file.path for file in left.files)}
        for name, cause in now.refusals.items():
            may_come = False
            if not name:
                what, fix = "install `packages`", "correct the names, or the host's repositories and their lists"
            elif name.startswith("backup."):
                what, fix = f"take `{name}`", "correct it in the Cluster document, or make room"
                # A schedule that is set up already, and has run out of room, must not hold up an upgrade.
                settings = mapping_in(host.facts.files.get(str(SETTINGS), ""))
                may_come = name == "backup.folder" and settings.get("folder") == change.spec.cluster.backup.folder
            elif name in paths:
                what, fix = f"write {name}", "choose another path, or make this one writable"
            elif name in now.unloaded:
                what, fix = f"load the module {name}", "correct its name, or add the package that has it to `packages`"
                may_come = now.lacks_packages
            elif name in left.sysctls:
                what, fix = f"set {name}", "correct its name, or add the module that has it to `kernelModules`"
                by_bridge = host.joins and name.startswith("net.bridge.")
                may_come = now.sysctls.get(name) is None and bool(now.unloaded or by_bridge)
            else:
                continue
            message = f"it cannot {what}{' yet' * may_come}: {cause}"
            yield finding("host-setting-refused", message, fix, host=host.address, harmless=may_come)


@check
def leaving_files_are_not_in_use(change: Change) -> Iterator[Finding]:
    spec = change.spec
    for host in in_cluster(change):
        for path in pending(change, host).leaving:
            lists = (listed for listed in flag_lists(spec) if host.control_plane or listed.component == "kubelet")
            users = [listed.component for listed in lists if path in dict(listed.flags).values()]
            users += [file.component for file in component_files(spec) if host.control_plane and file.path == path]
            users += [name for name in readers(host, path) if not starts(change, host, name)]
            kubelet = {**spec.documents.get(KUBELET, {}), **pool_of(spec.cluster, host.entry).kubelet}
            users += ["kubelet"] * (path in kubelet.values())
            if users:
                message = f"{path} has left `files`, but {users[0]} is still told to read it"
                fix = "remove the flag or setting that names it too, or list the file again"
                yield finding("file-in-use", message, fix, host=host.address)


@check
def stored_secrets_keep_their_keys(change: Change) -> Iterator[Finding]:
    """The file on the host is a secret, so its keys are not read. The API server starts well without them."""
    for host in change.roster.members:
        if not (flag := config_in_force(host)):
            continue
        left = pending(change, host)
        for path in (*left.leaving, *(file.path for file in left.files if left.changes(file))):
            if PurePosixPath(path).name == PurePosixPath(flag).name and "kube-apiserver" in readers(host, path):
                fate = "removed" if path in left.leaving else "replaced"
                message = f"{path} would be {fate}, and what is stored under a key that goes can never be read again"
                fix = "keep each old key until every Secret has been written anew; then add --ignore encryption-changed"
                yield finding("encryption-changed", message, fix, host=host.address)


@check
def changed_patches_wait_for_kubeadm(change: Change) -> Iterator[Finding]:
    for host in () if change.upgrading else change.roster.members:
        if folder := patches_folder(change.spec, host):
            left = pending(change, host)
            for path in (*left.leaving, *(file.path for file in left.files if left.changes(file))):
                if PurePosixPath(path).parent == PurePosixPath(folder) and not path.endswith(POOL_PATCH):
                    message = f"the change of {path} takes effect only when kubeadm next writes what it patches"
                    yield finding("patch-not-applied-yet", message, "the next upgrade applies it", host=host.address)


@check
def pools_can_set_their_kubelets(change: Change) -> Iterator[Finding]:
    now = difference(change)
    for host in (host for host in in_cluster(change) if pool_of(change.spec.cluster, host.entry).kubelet):
        place = change.spec.at("Cluster", "pools", host.entry.pool or "", "kubelet")
        if change.version not in behaviours.KUBEADM_PATCHES_KUBELET:
            message = f"kubeadm {change.version.branch} cannot keep a pool's kubelet settings"
            yield finding("pool-kubelet-unsupported", message, "upgrade first, and add them then", **place)
        elif now and not host.joins and not any(part.kind == KUBELET for part in now.parts_of(host)):
            message = f"the kubelet on {host.name} does not read the config that kubeadm writes"
            yield finding("pool-kubelet-unsupported", message, "take the host out of the pool", **place)
