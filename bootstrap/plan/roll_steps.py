"""The steps that come between the tasks of a roll: gates, hooks and the reboot."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields, replace

from bootstrap.config.cluster import Gate, Hook
from bootstrap.core.text import printable
from bootstrap.model.roster import Host
from bootstrap.plan.late import Delegate
from bootstrap.plan.plays import RollPlay
from bootstrap.plan.steps import Step, step
from playbooks.module_utils.kw_inputs import Reboot, ShellCommand

REBOOTS = {"always": "reboot", "if-needed": "reboot if the host asks for it"}
TASKS = [field.name for field in fields(RollPlay) if field.name != "delegate"]
CHANGES = {"configure", "replace_runtime", "kubelet", "command"}
"""In the playbook's order."""


def gate_steps(id: str, batch: Sequence[Host], gates: Sequence[Gate]) -> Iterator[Step]:
    """What waits for a node that an earlier run left drained would wait for ever."""
    if batch and not any(host.is_out for host in batch):
        for number, gate in enumerate(gates, 1):
            title = f"Before {_names(batch)}: wait until {gate}"
            yield Step(f"gate-{number}-{id}", title, "", {batch[0].address: {}}, on_controller=gate)


def hook_steps(id: str, batch: Sequence[Host], moment: str, hooks: Sequence[Hook]) -> Iterator[Step]:
    for number, hook in enumerate(hooks if batch else (), 1):
        name, title = f"{moment}-{number}-{id}", f"Run {moment} hook {number} for {_names(batch)}, on the {hook.run_on}"
        details = {host.address: [f"$ {printable(hook.run)}"] for host in batch}
        if hook.run_on == "controller":
            yield Step(name, title, "", {address: {} for address in details}, details, on_controller=hook)
        else:
            plays = {host.address: _on_node(host, f"the {moment} hook", hook).variables() for host in batch}
            yield Step(name, title, RollPlay.playbook(), plays, details)


def _on_node(host: Host, name: str, hook: Hook) -> RollPlay:
    command = ShellCommand(name, hook.run, host.name, hook.timeout_seconds)
    return RollPlay(command=command, delegate=Delegate(host.address))


def reboot_step(id: str, reboots: Mapping[Host, str]) -> Iterator[Step]:
    hosts = list(reboots)
    return step(
        f"reboot-{id}",
        f"Reboot {_names(hosts)}" + ", if needed" * ("always" not in reboots.values()),
        hosts,
        lambda host: RollPlay(reboot=Reboot(reboots[host] == "always"), delegate=Delegate(host.address)),
    )


def cut(whole: Step, between: Mapping[str, Sequence[Step]], names: str) -> Iterator[Step]:
    """`whole`, with other steps before some of its tasks. Its first part keeps its id, its title and its details."""
    starts = [index for index, task in enumerate(TASKS) if index == 0 or between.get(task)]
    for start, end in zip(starts, [*starts[1:], None], strict=True):
        yield from between.get(TASKS[start], ())
        tasks = TASKS[start:end]
        variables = {}
        for address, given in whole.variables.items():
            if part := {task: given[task] for task in tasks if task in given}:
                # Only these need an API server, which the one control plane lacks just after its reboot.
                delegate = given["delegate"] if part.keys() & {"drain", "wait_node"} else Delegate(address)
                variables[address] = part | {"delegate": delegate}
        if start == 0:
            yield replace(whole, variables=variables)
        elif variables:
            changes = any(given.keys() & CHANGES for given in variables.values())
            verb = "Change" if changes else "Uncordon" if "wait_node" in tasks else "Wait for"
            yield Step(f"{verb.split()[0].lower()}-{whole.id}", f"{verb} {names}", whole.playbook, variables)


def _names(batch: Sequence[Host]) -> str:
    return ", ".join(host.name for host in batch)
