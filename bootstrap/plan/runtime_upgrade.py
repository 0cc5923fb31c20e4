"""A newer containerd, runc or CNI plugins for members, on the roll."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from bootstrap.artifacts.needs import Artifact
from bootstrap.model.change import Change
from bootstrap.model.host.containerd_build import containerd_build
from bootstrap.model.pod_network import CNI_BIN
from bootstrap.model.roster import Host
from bootstrap.model.runtime_upgrade import programs, runtime_batches, upgrades_of, was_cut_short
from bootstrap.plan import binaries, runtime
from bootstrap.plan.edits import Edits, describe_file
from bootstrap.plan.endpoint import rotation
from bootstrap.plan.roll import Action, roll
from bootstrap.plan.steps import Step
from playbooks.module_utils.kw_inputs import Archive, Install, ReplaceRuntime
from playbooks.module_utils.kw_operations import Operation


def runtime_files(change: Change, host: Host) -> dict[str, Artifact]:
    """By staged path."""
    return {binaries.staged_tool(artifact): artifact for artifact in _artifacts(change, host).values()}


def upgrade_runtimes(change: Change, *, cut_short: bool) -> Iterator[Step]:
    """On the hosts where an earlier run was `cut_short`, or on the others."""
    batches = ([host for host in batch if was_cut_short(host) == cut_short] for batch in runtime_batches(change))
    for batch in filter(None, batches):
        title = f"Upgrade the runtime on {', '.join(host.name for host in batch)}"
        first = batch[0]
        # containerd 2 does not take over every sandbox of 1.7, so the API server may restart.
        yield from rotation(change, first, f"out-runtime-{first.name}") if first.control_plane else ()
        yield from roll(change, f"runtime-{first.name}", title, batch, change.version, partial(_action, change))
        yield from rotation(change, None, f"in-runtime-{first.name}") if first.control_plane else ()


def _artifacts(change: Change, host: Host) -> dict[str, Artifact]:
    builds = {"containerd": containerd_build(change.spec, host, change.supplies.static_containerd)}
    return {
        name: Artifact(builds.get(name, name), str(version), host.facts.arch)
        for name, version in upgrades_of(change, host).items()
    }


def _action(change: Change, host: Host) -> Action:
    versions, before = upgrades_of(change, host), {program.name: program for program in programs(host)}
    staged = {name: binaries.staged_tool(artifact) for name, artifact in _artifacts(change, host).items()}
    folders = {"containerd": binaries.BIN, "cni-plugins": CNI_BIN}
    edits, containerd = Edits(host, Operation.PREPARE), versions.get("containerd")
    if containerd:
        runtime.configure(change, edits, host.kubelet_version or change.version, containerd)
    task = ReplaceRuntime(
        [Operation.RUNTIME.of(f"{name} {version}") for name, version in versions.items()],
        host.endpoint,
        host.name,
        [Archive(path, folders[name]) for name, path in staged.items() if name in folders],
        files=edits.task().files,
        containerd=str(containerd) if containerd else None,
    )
    if "runc" in staged:
        task = replace(task, install=Install({before["runc"].path: staged["runc"]}))
    moves = (f"{name} {before[name].version or 'of an unknown version'} by {new}" for name, new in versions.items())
    details = [describe_file(file, edits.current(file.path)) for file in edits.files]
    return Action(f"replace {', '.join(moves)}", details, runtime=task)
