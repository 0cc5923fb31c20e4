"""What runs inside the rehearsal's sandbox. It reads its task from a folder, and leaves its reports there."""

from __future__ import annotations

import json
import re
import shutil
import sys
import tarfile
from pathlib import Path
from typing import Any, Iterator, Sequence

from .kw_backup_files import NOT_KEPT, SNAPSHOT, is_under
from .kw_contract import decode
from .kw_host import Failure, read, require
from .kw_inputs import Rehearse, RehearsedBackup, RehearsedControlPlane, RehearsedKubelet
from .kw_kube import KUBERNETES, MANIFESTS, read_manifest
from .kw_rehearsal_control_plane import ControlPlaneCopy, Refusal, refused, restore
from .kw_sandbox import Sandbox

TASK, REPORTS, ETCD_UTILITY = "task.json", "reports.json", "etcdutl"
# kubeadm mounts those of them that it finds.
TRUST = (
    "/etc/pki",
    "/etc/pki/ca-trust",
    "/etc/pki/tls/certs",
    "/etc/ca-certificates",
    "/usr/share/ca-certificates",
    "/usr/local/share/ca-certificates",
)
# The kubelet logs its version once it has taken its flags and config. It then ends at the first thing that is hidden.
ACCEPTED = re.compile(r"Kubelet version|\] Version: v1")
HIDDEN = re.compile(r"(?i)dial unix|\.sock\b|/proc/|/sys/|mountpoint|mountinfo|docker|validate service connection")


def network_namespace() -> int:
    return Path("/proc/self/ns/net").stat().st_ino


def main(folder: Path) -> None:
    host_network, given = json.loads(read(folder / TASK))
    task = decode(Rehearse, given)
    reports: list[dict[str, Any]] = []
    try:
        # Where it cannot make a namespace, systemd starts the unit without one.
        require(network_namespace() != host_network, "systemd gave the sandbox no network of its own")
        for kubelet in task.kubelets:
            reports += ({**report, "version": kubelet.version} for report in _kubelet(folder, kubelet))
        for report in _backup(folder, task.backup) if task.backup else _control_planes(folder, task.control_planes):
            reports.append(report)
    except (Failure, OSError, tarfile.TarError) as failure:
        reports.append({"kind": "incomplete", "text": str(failure)})
    (folder / REPORTS).write_text(json.dumps(reports))


def _control_planes(folder: Path, hops: Sequence[RehearsedControlPlane]) -> Iterator[dict[str, Any]]:
    """Each hop starts from the copy as the one before left it."""
    if hops:
        restore(folder / ETCD_UTILITY, folder / SNAPSHOT, folder / "data")
        (folder / SNAPSHOT).unlink()
    for hop in hops:
        work, version = folder / "hop", {"version": hop.version}
        try:
            control_plane = ControlPlaneCopy(
                work, Path(hop.archive), hop.images, _manifests(work / "kubeadm", hop), hop.files
            )
            yield from ({**report, **version} for report in control_plane.rehearse(folder / "data"))
        except Refusal as refusal:
            yield {**refused(refusal), **version}
            return
        shutil.rmtree(work)


def _backup(folder: Path, task: RehearsedBackup) -> Iterator[dict[str, Any]]:
    """The backup's own etcd and API server, with the backup's own files."""
    unpacked = Sandbox(folder / "backup")
    unpacked.extract(Path(task.archive))
    Path(task.archive).unlink()
    for volume in (volume for pod in task.manifests.values() for volume in pod["spec"].get("volumes", ())):
        if is_under(path := volume.get("hostPath", {}).get("path", ""), NOT_KEPT):
            unpacked.folder(f"/files{path}")
    restore(folder / ETCD_UTILITY, unpacked.at(SNAPSHOT), folder / "data")
    root = unpacked.at("files")
    control_plane = ControlPlaneCopy(folder / "hop", Path(task.image_archive), task.images, task.manifests, {}, root)
    try:
        yield from control_plane.rehearse(folder / "data")
    except Refusal as refusal:
        yield {**refused(refusal), "version": task.version}


def _manifests(root: Path, hop: RehearsedControlPlane) -> dict[str, Any]:
    """As the target's kubeadm writes them, patches included."""
    sandbox = Sandbox(root)
    sandbox.install(Path(hop.kubeadm), "kubeadm")
    for path in (KUBERNETES, *map(Path, hop.reads)):
        sandbox.copy(path)
    for name in hop.removed:
        sandbox.at(name).unlink(missing_ok=True)
    for name, text in hop.files.items():
        sandbox.write(name, text)
    for name in TRUST:
        if Path(name).is_dir():
            sandbox.folder(name)
    shutil.rmtree(sandbox.folder(str(MANIFESTS)))
    sandbox.write("/kubeadm.yaml", hop.config)
    for phase in (("control-plane", "all"), ("etcd", "local")):
        with sandbox.start(["kubeadm", "init", "phase", *phase, "--config=/kubeadm.yaml", *hop.flags]) as kubeadm:
            if kubeadm.wait():
                raise Refusal("kubeadm", kubeadm.last_error())
    return {name: read_manifest(sandbox.at(f"{MANIFESTS}/{name}.yaml")) for name in hop.images}


def _kubelet(folder: Path, task: RehearsedKubelet) -> Iterator[dict[str, Any]]:
    sandbox = Sandbox(folder / "kubelet")
    sandbox.install(Path(task.program), "kubelet")
    for path in task.reads:
        sandbox.copy(Path(path))
    for path, text in task.files.items():
        sandbox.write(path, text)
    # Without this folder it panics. It takes an empty one for cgroup v1.
    sandbox.folder("/sys/fs/cgroup")
    with sandbox.start(["kubelet", *task.flags]) as kubelet:
        ended = kubelet.ends_within(20)
    cause = kubelet.last_error()
    if ended and task.cgroup_v2 and re.search(r"cgroups? ?v[12]", cause):
        yield {"kind": "unchecked", "text": f"the kubelet's settings, which need the real cgroups: {cause}"}
    elif not ACCEPTED.search(kubelet.output()) or (ended and not HIDDEN.search(cause)):
        yield refused(Refusal("kubelet", cause))
    else:
        yield {"kind": "note", "text": f"the kubelet took its settings, and got as far as: {cause}"}
    shutil.rmtree(sandbox.root)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
