"""Taking Kubernetes off hosts: what Kubewright put there, and nothing else."""

from collections.abc import Iterator, Sequence
from typing import Any

from bootstrap.config.dump import dump
from bootstrap.config.spec import Spec
from bootstrap.core.findings import Finding, blocker
from bootstrap.core.versions import Minor
from bootstrap.plan.backup import etcd_folder
from bootstrap.plan.goals import Reset
from bootstrap.plan.steps import Plan, Step, step
from bootstrap.probe.facts import Facts
from bootstrap.probe.host import STATE
from bootstrap.probe.roster import Host, Roster, Standing


def plan_reset(spec: Spec, facts: Facts, roster: Roster) -> Plan:
    touched = [host for host in roster.hosts if STATE in host.facts.files or host.standing is Standing.MEMBER]
    return Plan(
        Reset(),
        f"Destroy the cluster {spec.cluster.name}, with all its data",
        findings=(*facts.failures, *_not_ours(touched), *_other_clusters(roster, touched)),
        steps=tuple(reset_hosts(spec, touched)),
        current=roster.version,
    )


def reset_hosts(spec: Spec, hosts: Sequence[Host]) -> Iterator[Step]:
    def variables(host: Host) -> dict[str, Any]:
        return {"reset": kubeadm_reset(spec, host) | {"everything": True}}

    def details(host: Host) -> list[str]:
        runs = ["kubeadm reset: its pods stop, and its keys and etcd data are deleted"] * _holds_ours(host)
        return [*runs, "remove Kubewright's programs, images, routes and rules; put back the files that it edited"]

    yield from step("reset", "Reset hosts", "reset", hosts, variables, details)


def kubeadm_reset(spec: Spec, host: Host) -> dict[str, Any]:
    """Arguments of `kw_reset`. kubeadm is kept from the API, which may be gone, and so leaves etcd's data to that."""
    found: dict[str, Any] = {"runtime": host.endpoint, "argv": None}
    if not (host.facts.kubeadm and _holds_ours(host)):
        return found
    argv, skipped = [host.facts.tools["kubeadm"], "reset", "--kubeconfig=/nonexistent"], "remove-etcd-member"
    folder = etcd_folder(host) or spec.get("ClusterConfiguration", "etcd", "local", "dataDir", default="/var/lib/etcd")
    stacked = host.control_plane and not spec.get("ClusterConfiguration", "etcd", "external")
    found["etcd_data"] = f"{folder}/member" if stacked else None
    if (given := spec.documents.get("ResetConfiguration")) and host.facts.kubeadm.branch >= Minor(1, 31):
        own = {"force": True, "criSocket": host.endpoint, "skipPhases": [*given.get("skipPhases", ()), skipped]}
        return found | {"argv": argv, "config": dump({**given, **own})}
    return found | {"argv": [*argv, "--force", f"--cri-socket={host.kubeadm_socket}", f"--skip-phases={skipped}"]}


def _holds_ours(host: Host) -> bool:
    """A host that Kubewright only staged files on, or prepared, may have gone to another cluster since."""
    made = host.facts.state.finished & {"init", "join"}
    return host.standing in (Standing.MEMBER, Standing.UNFINISHED) or bool(made)


def _other_clusters(roster: Roster, hosts: Sequence[Host]) -> Iterator[Finding]:
    """A reset would destroy a node of another cluster that the file lists by mistake."""
    for host in hosts:
        if roster.ca_hash and host.facts.ca_hash not in (None, roster.ca_hash):
            message = "it has another CA than this cluster's control planes, so it belongs to another cluster"
            yield blocker("reset-other-cluster", message, "take it out of the file", host=host.address)


def _not_ours(hosts: Sequence[Host]) -> Iterator[Finding]:
    """A reset would destroy a cluster that Kubewright did not build."""
    for host in hosts:
        if not host.managed:
            yield blocker(
                "reset-not-ours",
                "Kubewright did not make this node, and a reset would run `kubeadm reset` on it",
                "if that is meant, add --ignore reset-not-ours",
                host=host.address,
            )
