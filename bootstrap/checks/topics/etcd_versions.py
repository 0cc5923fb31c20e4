"""etcd's version through the hops."""

from collections.abc import Iterator

from bootstrap.checks.change import Change
from bootstrap.checks.config.release import ETCD_TAG
from bootstrap.checks.course import etcd_moves
from bootstrap.checks.registry import check
from bootstrap.core.findings import Finding, blocker
from bootstrap.knowledge.notes import requirements


@check
def etcd_is_ready_for_its_next_minor(change: Change) -> Iterator[Finding]:
    """etcd moves one minor at a time, and from too old a patch removed members return and it does not start."""
    for stop, before, after in etcd_moves(change):
        if after.branch == before.branch:
            continue
        needs = (requirements(change.knowledge, minor) for minor in change.knowledge.minors())
        floor = next((each.etcd_before for each in needs if each.etcd == after.branch and each.etcd_before), None)
        if after.branch > before.branch.plus(1):
            message = f"{stop} would take etcd from {before} to {after}, and etcd cannot skip a minor"
            fix = f"first pin etcd.local.imageTag to a release of {before.branch.plus(1)}, and run `kubewright apply`"
        elif floor and before < floor:
            message = (
                f"{stop} takes etcd from {before} to {after}, and etcd wants every member at {floor} or later first"
            )
            first = (
                "run `kubewright apply`"
                if stop.branch <= change.version.branch.plus(1)
                else f"upgrade to {stop.branch.plus(-1)}"
            )
            fix = f"set etcd.local.imageTag: {floor}-0, {first}, and remove the tag again"
        else:
            continue
        yield blocker("etcd-minor-unsafe", message, fix, **change.spec.at(*ETCD_TAG))


@check
def etcd_is_new_enough(change: Change) -> Iterator[Finding]:
    """kubeadm's flags and probes, and the API server's requests, are ones that an older etcd lacks."""
    # The file's own check judges a pinned tag.
    for stop, _, after in [] if change.spec.get(*ETCD_TAG) else etcd_moves(change):
        if (needed := requirements(change.knowledge, stop.branch).etcd_minimum) and after < needed:
            message = f"etcd would stay at {after}, and Kubernetes {stop.branch} needs {needed} or newer"
            yield blocker("etcd-too-old", message, f"upgrade etcd to {needed} or newer first")
            return
