"""Causes that leave no sound plan to run, and that therefore cannot be waived."""

from collections.abc import Iterator

from bootstrap.core.findings import Finding, finding
from bootstrap.core.text import masked
from bootstrap.model.change import Change
from bootstrap.model.roster import Host, Roster, Standing
from playbooks.module_utils.kw_operations import Operation

STATE_FORMAT = 1
NEEDED_TO_PLAN = ("addresses", "units", "kubelet", "kubelet_unit", "runtimes", "dpkg", "rpm")
"""Without one of these the plan would install over what the host has, or give it a wrong address."""


def unread_fact(host: Host, part: str) -> Finding:
    """A fault may hide in the part of a host that the probe could not read."""
    message = f"the probe could not read {part}, so what depends on it is unchecked: {masked(host.facts.unread[part])}"
    return finding("fact-unread", message, "fix that cause, and try again", host=host.address)


def newer_state(roster: Roster) -> Iterator[Finding]:
    """Whatever changes a host reads and rewrites its state.json."""
    for host in (host for host in roster.hosts if host.facts.state.format > STATE_FORMAT):
        message = f"its state has format {host.facts.state.format}, which a newer Kubewright wrote"
        yield finding("state-too-new", message, "use that newer Kubewright", host=host.address)


def unplannable(change: Change) -> Iterator[Finding]:
    """The hosts are in a state from which no sound plan can be made, so no waiver applies."""
    for host in change.roster.hosts:
        if {Operation.RESTORE, Operation.RESTORE_BARE} <= host.facts.state.begun:
            message = "a restore onto bare hosts stopped half-way, and this would build an empty cluster over it"
            yield finding("restore-unfinished", message, "run that `kubewright restore` again", host=host.address)
            return
    if change.roster.members and not change.facts.cluster:
        yield finding(
            "api-unavailable",
            f"the cluster's API cannot be read: {change.facts.cluster_error or 'no host has an API server'}",
            "see `kubewright status`; `kubewright certs --renew` and `kubewright restore` work without the API",
        )
    yield from newer_state(change.roster)
    for host in change.roster.hosts:
        facts = host.facts
        yield from (unread_fact(host, part) for part in NEEDED_TO_PLAN if part in facts.unread)
        if host.standing is Standing.FOREIGN:
            yield finding(
                "host-leftovers",
                "it holds another cluster, or what is left of an init or join that Kubewright did not make;"
                " the fix destroys it",
                "kubeadm reset -f; cd /etc/kubernetes && rm -rf *.conf manifests/* pki /var/lib/etcd/member",
                host=host.address,
            )
        if host.ip is None and "addresses" not in facts.unread:
            yield finding(
                "address-missing",
                f"it has no address in the family of the service range {change.spec.service_subnet}",
                "give it one; or set networking.serviceSubnet and podSubnet to IPv6 ranges, with `network: none`",
                host=host.address,
            )
        if (
            host.runtime is None
            and "runtimes" not in facts.unread
            and (facts.runtimes or host.standing is Standing.MEMBER or host.entry.runtime not in (None, "containerd"))
        ):
            live = [name for name, runtime in facts.runtimes.items() if runtime.cri]
            if len(live) > 1 and not host.entry.runtime:
                message, fix = (
                    f"{' and '.join(live)} both answer",
                    f"say which to use, as `runtime: {live[0]}` in the Cluster document",
                )
                yield finding("runtime-ambiguous", message, fix, host=host.address)
            else:
                message = (
                    f"the runtime that it is to use, {host.entry.runtime or 'the one its kubelet names'}, is not there"
                )
                yield finding(
                    "runtime-missing",
                    message,
                    "start that runtime, or correct `runtime:` in the Cluster document",
                    host=host.address,
                )
