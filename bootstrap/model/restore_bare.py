"""A restore onto bare hosts, seen as an install of the new hosts beside the workers that are left."""

import re
from dataclasses import replace
from pathlib import PurePosixPath

from bootstrap.model.backup import OpenedBackup
from bootstrap.model.change import Change
from bootstrap.model.roster import Roster, make_roster
from bootstrap.probe.host import HostFacts
from playbooks.module_utils.kw_operations import Operation

# kubeadm makes these anew, for each host's own name and address.
_OF_THE_OLD_HOST = re.compile(
    r"/var/lib/kubelet/.*"
    r"|/etc/kubernetes/(admin|super-admin|kubelet|bootstrap-kubelet|controller-manager|scheduler)\.conf"
    r"|/etc/kubernetes/manifests/(etcd|kube-(apiserver|controller-manager|scheduler)|kubewright-kube-vip)\.yaml"
    r"|.*/(apiserver(-kubelet-client|-etcd-client)?|front-proxy-client|etcd/(server|peer|healthcheck-client))\.(crt|key)"
)


def has_only_bare_control_planes(roster: Roster) -> bool:
    """Or those that such a restore was building when it stopped. It then begins again."""
    hosts = [host for host in roster.hosts if host.control_plane]
    return all(host.joins or Operation.RESTORE_BARE in host.facts.state.begun for host in hosts) and bool(hosts)


def cluster_files(backup: OpenedBackup) -> list[str]:
    """Those of the backup's control plane that every control plane gets: the CAs, and the operator's own."""
    return [path for path in backup.files if not _OF_THE_OLD_HOST.fullmatch(path)]


def with_bare_control_planes(change: Change, backup: OpenedBackup) -> Change:
    """The members are the workers with the backup's CA. The control planes count as having the backup's files."""
    files = cluster_files(backup)
    paths = {str(folder) for path in map(PurePosixPath, files) for folder in (path, *path.parents)}

    def bare(host: HostFacts) -> HostFacts:
        if Operation.RESTORE_BARE in host.state.begun:
            # Its routes lead to the workers, which an install would take for the site's own networks.
            begun = host.state.begun - {Operation.RESTORE} | {Operation.JOIN}
            host = replace(host, state=replace(host.state, begun=begun), pod_routes=())
        return replace(host, paths=host.paths | paths)

    hosts = {host.address: bare(host.facts) if host.control_plane else host.facts for host in change.roster.hosts}
    facts = replace(change.facts, hosts=hosts, cluster=None, cluster_error=None)
    return replace(change, facts=facts, roster=make_roster(change.spec, facts, backup.ca_hash))


def as_install(change: Change) -> Change:
    """Without the members, for kubeadm's config and for the checks of an install."""
    hosts = tuple(host for host in change.roster.hosts if host not in change.roster.members)
    facts = replace(change.facts, hosts={host.address: host.facts for host in hosts})
    return replace(change, facts=facts, roster=Roster(hosts, None))
