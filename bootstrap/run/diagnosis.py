"""A failed step as a diagnosis: the cause, the log line that matters, the cluster's state, and the next move."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from bootstrap.artifacts.pull_errors import pull_failure
from bootstrap.plan.plays import BackupPlay, ImagesPlay, ProofPlay, RegistryPlay, StagePlay
from bootstrap.plan.steps import Plan, Step
from bootstrap.run.events import Failed
from playbooks.module_utils.kw_contract import FailureCode, HostState, TaskOutcome

RESUME = "run the same command again; it plans only what is left"
FIXES = {
    FailureCode.OTHER: "read the log",
    FailureCode.DISRUPTION_BUDGET: "give the workload more replicas, or relax the budget",
    FailureCode.DISK_FULL: "free space on the host",
    FailureCode.UNKNOWN_FLAG: "remove that flag from the config file, or from the kubelet's unit",
    FailureCode.FEATURE_GATE: "remove that gate from the config file",
    FailureCode.INVALID_VALUE: "correct that value in the config file",
    FailureCode.MISSING_FILE: "put that file on the host, and mount it with extraVolumes if a component reads it",
    FailureCode.CERTIFICATE_EXPIRED: "kubewright certs --renew",
    FailureCode.IMAGE_PULL: "let the host reach that registry",
    FailureCode.KUBEADM_TIMEOUT: (
        "read /var/lib/kubewright/kubeadm.log on the host; if kubeadm is stuck, run `systemctl stop kubewright-kubeadm`"
    ),
    FailureCode.POD_UNREACHABLE: "let the network between the nodes carry pod addresses, or use a CNI with an overlay",
    FailureCode.API_SERVICE_REFUSED: (
        "in nftables mode, run `nft delete table ip kube-proxy` on the host; delete the host's kube-proxy pod"
    ),
    FailureCode.CONNECTION_LOST: "wait until the host answers over SSH",
    FailureCode.COMMAND: "fix what its output names",
    FailureCode.GATE: "wait until the condition holds, or raise its timeoutSeconds",
    FailureCode.NOT_BACK: "look at the host's console, and wait until it answers over SSH",
}
PLAYBOOK_STATES = {
    RegistryPlay.playbook(): "Nothing was changed",
    StagePlay.playbook(): "Only staged files were added",
    ImagesPlay.playbook(): "Only images were added",
    BackupPlay.playbook(): "The backup changed nothing",
    ProofPlay.playbook(): "Every change was made, but the cluster is not proven",
}
HOST_STATES = {
    HostState.UNCHANGED: "The task that failed changed nothing on {host}",
    HostState.ROLLED_BACK: "The task that failed was rolled back on {host}",
    # In a removal, the host is the control plane that ran the drain. The cause names the node.
    HostState.PARTLY_DRAINED: "Some pods of the drained node may have been evicted",
}


@dataclass(frozen=True)
class Symptom:
    message: str
    outcome: TaskOutcome = TaskOutcome()  # noqa: RUF009
    earlier_tasks: Sequence[str] = ()
    """Those of the same step that had finished for this host."""
    fix: str | None = None


def diagnose(plan: Plan, step: Step, host: str, symptom: Symptom, log: Path) -> Failed:
    outcome = symptom.outcome
    cause, evidence, fix = symptom.message, outcome.log_line[:420], symptom.fix or FIXES[outcome.code]
    if outcome.code is FailureCode.IMAGE_PULL:
        finding = pull_failure(outcome.image, host, cause)
        cause, fix = finding.message, finding.fix or fix
    elif outcome.code is FailureCode.CONNECTION_LOST:
        cause = f"the connection was lost: {cause}"
    if evidence.partition(": ")[2][-60:] in cause:
        evidence = ""
    left = _roll_state(plan, step, host, symptom) or _state(step, host, symptom)
    state = f"{left}; {plan.steps.index(step)} of {len(plan.steps)} steps had finished"
    return Failed(step.id, host, cause, evidence, state, f"{fix}; then {RESUME}", str(log))


def _roll_state(plan: Plan, step: Step, host: str, symptom: Symptom) -> str | None:
    """For the failures after which a roll does not uncordon the node."""
    if symptom.outcome.code is FailureCode.GATE:
        return "No further node was drained"
    earlier = (other for other in plan.steps[: plan.steps.index(step)] if step.batch and other.batch == step.batch)
    drained = any("drain" in other.variables.get(host, {}) for other in earlier)
    given = step.variables.get(host, {})
    if symptom.outcome.code is FailureCode.COMMAND or "wait_node" not in given:
        if drained or ("drain" in given and "Drain the node" in symptom.earlier_tasks):
            return f"{host} stays cordoned"
        return f"{host} was not drained" if symptom.outcome.code is FailureCode.COMMAND else None
    return f"{host} may still be cordoned" if drained else None


def _state(step: Step, host: str, symptom: Symptom) -> str:
    left = symptom.outcome.host_state
    if left is HostState.UNKNOWN:
        return PLAYBOOK_STATES.get(step.playbook, "The step may be half done")
    if symptom.earlier_tasks:
        earlier = ", ".join(f'"{task}"' for task in symptom.earlier_tasks)
        return f"{HOST_STATES[left].format(host=host)}, after this step had done {earlier}"
    if left is HostState.PARTLY_DRAINED:
        return HOST_STATES[left]
    return f"{host} is as it was before this step"
