"""Causes that leave no sound plan to run, and that therefore cannot be waived."""

from collections.abc import Iterator

from bootstrap.checks.change import Change
from bootstrap.core.findings import Finding, blocker
from bootstrap.probe.roster import Standing

STATE_FORMAT = 1


def unplannable(change: Change) -> Iterator[Finding]:
    """The hosts are in a state from which no sound plan can be made, so no waiver applies."""
    if change.roster.members and not change.facts.cluster:
        yield blocker(
            "api-unavailable",
            f"the cluster's API cannot be read: {change.facts.cluster_error or 'no host has an API server'}",
            "see `kubewright status`; `kubewright certs --renew` and `kubewright restore` work without the API",
        )
    for host in change.roster.hosts:
        found = host.facts
        if host.standing is Standing.FOREIGN:
            yield blocker(
                "host-leftovers",
                "it holds another cluster, or what is left of an init or join that Kubewright did not make;"
                " the fix destroys it",
                "kubeadm reset -f; cd /etc/kubernetes && rm -rf *.conf manifests/* pki /var/lib/etcd/member",
                host=host.address,
            )
        if host.ip is None:
            yield blocker(
                "address-missing",
                f"it has no address in the family of the service range {change.spec.service_subnet}",
                "give it one; or set networking.serviceSubnet and podSubnet to IPv6 ranges, with `network: none`",
                host=host.address,
            )
        if found.state.format > STATE_FORMAT:
            message = f"its state has format {found.state.format}, which a newer Kubewright wrote"
            yield blocker("state-too-new", message, "use that newer Kubewright", host=host.address)
        if host.runtime is None and (
            found.runtimes or host.standing is Standing.MEMBER or host.entry.runtime not in (None, "containerd")
        ):
            live = [name for name, runtime in found.runtimes.items() if runtime.cri]
            if len(live) > 1 and not host.entry.runtime:
                message, fix = (
                    f"{' and '.join(live)} both answer",
                    f"say which to use, as `runtime: {live[0]}` in the Cluster document",
                )
                yield blocker("runtime-ambiguous", message, fix, host=host.address)
            else:
                message = (
                    f"the runtime that it is to use, {host.entry.runtime or 'the one its kubelet names'}, is not there"
                )
                yield blocker(
                    "runtime-missing",
                    message,
                    "start that runtime, or correct `runtime:` in the Cluster document",
                    host=host.address,
                )
