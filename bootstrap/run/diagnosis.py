"""A failed step as a diagnosis: the cause, the log line that matters, the cluster's state, and the next move."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from bootstrap.artifacts.pull_errors import pull_failure
from bootstrap.plan.steps import Plan, Step
from bootstrap.run.events import Failed

RESUME = "run the same command again; it plans only what is left"
# The kubelet and the components give up in one of these forms; etcd logs JSON.
FATAL = re.compile(
    r'"command failed" err=.+|\bError: .+|\bF\d{4} [^\]]*\] .+|\bpanic: .+|"level":"(?:fatal|panic)".+'
    r"|flag provided but not defined.+|plugin/loop: .+|\[ALERT\].+|Failed to start ContainerManager.+"
)
# A component fails when one before it in this list does, so the first with a fatal line has the cause.
ORDER = (
    "kubelet",
    "etcd",
    "kube-apiserver",
    "kube-controller-manager",
    "kube-scheduler",
    "haproxy",
    "kube-proxy",
    "coredns",
)
FIXES = (
    (r"disruption budget", "give the workload more replicas, or relax the budget"),
    (r"no space left on device", "free space on the host"),
    (
        r"unknown flag|flag provided but not defined",
        "remove that flag from the config file, or from the kubelet's unit",
    ),
    (r"feature gate", "remove that gate from the config file"),
    (r"invalid argument|invalid value|is not a valid", "correct that value in the config file"),
    (r"no such file or directory", "put that file on the host, and mount it with extraVolumes if a component reads it"),
    (r"cannot reach a pod", "let the network between the nodes carry pod addresses, or use a CNI with an overlay"),
    (
        r"refuse the API's Service",
        "in nftables mode, run `nft delete table ip kube-proxy` on the host; delete the host's kube-proxy pod",
    ),
    (r"certificate has expired", "kubewright certs --renew"),
)
UNCHANGED = re.compile("put back|takes pods again|error execution phase preflight")
STATES = {
    "stage": "Only staged files were added",
    "images": "Only images were added",
    "backup": "The backup changed nothing",
    "proof": "Every change was made, but the cluster is not proven",
}


@dataclass(frozen=True)
class Symptom:
    message: str
    evidence: Mapping[str, str] = field(default_factory=dict)
    unreachable: bool = False
    fix: str | None = None


def diagnose(plan: Plan, step: Step, host: str, symptom: Symptom, log: Path) -> Failed:
    cause, evidence, fix = symptom.message, line_that_matters(symptom.evidence), symptom.fix
    if pulled := re.match(r"cannot pull (\S+): (.*)", cause, re.DOTALL):
        finding = pull_failure(pulled.group(1), host, pulled.group(2))
        cause, fix = finding.message, finding.fix
    elif symptom.unreachable:
        cause, fix = f"the connection was lost: {cause}", "wait until the host answers over SSH"
    if evidence.partition(": ")[2][-60:] in cause:
        evidence = ""
    fix = fix or next((fix for pattern, fix in FIXES if re.search(pattern, f"{cause} {evidence}")), "read the log")
    done = plan.steps.index(step)
    state = f"{STATES.get(step.playbook, 'The step may be half done')}; {done} of {len(plan.steps)} steps had finished"
    if UNCHANGED.search(cause) and "nor did" not in cause:
        state = f"{host} is as it was before this step; {done} of {len(plan.steps)} steps had finished"
    return Failed(step.id, host, cause, evidence, state, f"{fix}; then {RESUME}", str(log))


def line_that_matters(evidence: Mapping[str, str]) -> str:
    for name in ORDER:
        lines = evidence.get(name, "").strip().splitlines()
        # A line that a healthy restart has followed is history.
        if fatal := [found.group() for line in lines[-12:] if (found := FATAL.search(line))]:
            return f"{name}: {fatal[-1][:400]}"
    return ""
