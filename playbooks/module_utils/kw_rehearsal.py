"""What runs inside the rehearsal's sandbox. It reads its task from a folder, and leaves its reports there."""

from __future__ import annotations

import json
import shutil
import sys
import tarfile
from pathlib import Path
from typing import Any, Iterator

from . import kw_keys, kw_rehearsal_first_start, kw_rehearsal_kubeadm
from .kw_backup_files import NOT_KEPT, SNAPSHOT, is_under
from .kw_contract import decode
from .kw_host import Failure, read
from .kw_inputs import Rehearse, RehearsedBackup, RehearsedControlPlane
from .kw_kube import KUBERNETES, MANIFESTS, read_manifest
from .kw_readback import Copy
from .kw_rehearsal_control_plane import ControlPlaneCopy, restore
from .kw_rehearsal_join import try_join
from .kw_rehearsal_network import take_addresses
from .kw_rehearsal_node import try_kubelet, try_proxy
from .kw_rehearsal_writes import write_all
from .kw_sandbox import Refusal, Sandbox, refused

TASK, REPORTS, ETCD_UTILITY = "task.json", "reports.json", "etcdutl"


def main(folder: Path) -> None:
    host_network, given = json.loads(read(folder / TASK))
    task = decode(Rehearse, given)
    reports: list[dict[str, Any]] = []
    try:
        take_addresses(task.addresses, host_network)
        for kubelet in task.kubelets:
            reports += ({**report, "version": kubelet.version} for report in try_kubelet(folder, kubelet))
        if proxy := task.proxy:
            reports += ({**report, "version": proxy.version} for report in try_proxy(folder, proxy))
        for report in _backup(folder, task.backup) if task.backup else _control_planes(folder, task):
            reports.append(report)
    except (Failure, OSError, tarfile.TarError) as failure:
        reports.append({"kind": "incomplete", "text": str(failure)})
    (folder / REPORTS).write_text(json.dumps(reports))


def _control_planes(folder: Path, task: Rehearse) -> Iterator[dict[str, Any]]:
    """Each hop starts from etcd as the one before left it."""
    if task.etcd_tools:
        restore(folder / ETCD_UTILITY, folder / SNAPSHOT, folder / "data")
        (folder / SNAPSHOT).unlink()
    for hop in task.control_planes:
        version = {"version": hop.version}
        try:
            yield from ({**report, **version} for report in _control_plane(folder / "hop", folder / "data", hop))
        except Refusal as refusal:
            yield {**refused(refusal), **version}
            return
        shutil.rmtree(folder / "hop")
        if not (folder / "data").exists():
            return


def _control_plane(work: Path, data: Path, task: RehearsedControlPlane) -> Iterator[dict[str, Any]]:
    reads = (str(KUBERNETES), task.pki, *task.reads)
    kubeadm = kw_rehearsal_kubeadm.with_host_files(work / "kubeadm", reads, task.files, task.removed)
    before = kw_rehearsal_kubeadm.credentials(kubeadm, task.pki)
    if task.phases:
        kw_rehearsal_kubeadm.install(kubeadm, task.kubeadm, task.config)
        kw_rehearsal_kubeadm.run_phases(kubeadm, task.phases)
    keys = kw_rehearsal_kubeadm.credentials(kubeadm, task.pki)
    files = {**task.files, **dict(keys.items() - before.items())}
    if task.encrypts and not kw_keys.CONFIG.exists():
        files[str(kw_keys.CONFIG)] = kw_keys.document({"rehearsal": kw_keys.new_secret(), kw_keys.IDENTITY: ""})
    manifests = {name: read_manifest(kubeadm.at(f"{MANIFESTS}/{name}.yaml"), task.kubectl) for name in task.images}

    def finish_init(copy: Copy) -> None:
        if first := task.first_start:
            kw_rehearsal_first_start.finish_init(copy, kubeadm, first)
            if first.coredns:
                authority = keys[str(Path(task.pki, "ca.crt"))]
                kw_rehearsal_first_start.try_coredns(copy, work / "coredns", Path(task.archive), authority, first)

    def use(copy: Copy) -> Iterator[dict[str, Any]]:
        if task.first_start:
            yield from kw_rehearsal_first_start.pods_are_created(copy, task.first_start)
        if task.join:
            yield from try_join(copy)
        if task.writes:
            yield from write_all(copy, task.writes)

    control_plane = ControlPlaneCopy(work, Path(task.archive), task.images, manifests, files)
    return control_plane.rehearse(data, read_back=task.read_back, first=finish_init, then=use)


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
        yield from control_plane.rehearse(folder / "data", read_back=True)
    except Refusal as refusal:
        yield {**refused(refusal), "version": task.version}


if __name__ == "__main__":
    main(Path(sys.argv[1]))
