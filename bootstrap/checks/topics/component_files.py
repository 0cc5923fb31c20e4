"""Files that the control plane's flags and volumes name."""

from collections.abc import Iterator
from pathlib import PurePosixPath

from bootstrap.checks.registry import check
from bootstrap.config.hardening import ENCRYPTION, encrypts_secrets
from bootstrap.core.findings import Finding, finding
from bootstrap.model.affected_hosts import in_cluster
from bootstrap.model.change import Change
from bootstrap.model.roster import Host
from bootstrap.model.settings.difference import difference
from bootstrap.probe.named_files import component_files, external_etcd_files


@check
def named_files_exist(change: Change) -> Iterator[Finding]:
    """A component does not start on a control plane that lacks a file that it is given, such as an audit policy."""
    files = {(file.component, file.path): file for file in component_files(change.spec)}
    for host in (host for host in in_cluster(change) if host.control_plane):
        written = [PurePosixPath(file.path) for file in change.spec.files_of(host.address)]
        written += [PurePosixPath(ENCRYPTION)] * encrypts_secrets(change.spec)
        first = change.installing and host is change.roster.joining[0]
        for component, setting, path in (*files.values(), *(external_etcd_files(change.spec) if first else ())):
            if any(file.is_relative_to(path) for file in written):
                continue
            if path not in host.facts.paths and path not in host.facts.files and path not in host.facts.certificates:
                message = f"it has no {path}, which {component} needs for {setting}"
                fix = "list it in `files`, or copy it to every control plane"
                yield finding(
                    "component-file-missing",
                    message,
                    fix,
                    host=host.address,
                    harmless=not starts(change, host, component),
                )


def starts(change: Change, host: Host, component: str) -> bool:
    if host.joins or any(hop.runs_kubeadm_on(host) for hop in change.planned_hops):
        return True
    now = difference(change)
    return bool(now and any(part.name == component and now.is_rewritten(part) for part in now.parts_of(host)))
