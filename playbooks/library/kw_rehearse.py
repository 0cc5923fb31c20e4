"""The rehearsal's folder and its sandbox. One unit owns the folder for as long as the lock is held; one runs in it."""

from __future__ import annotations

import json
import os
import re
import shutil
import sys
import tarfile
from pathlib import Path
from typing import Any

from ..module_utils import kw_rehearsal
from ..module_utils.kw_host import LOCK, attempt, change, lock_holder, log, read, require, run
from ..module_utils.kw_kube import etcd_client
from ..module_utils.kw_module import serve

KEEPER, SANDBOX = "kubewright-rehearsal.service", "kubewright-rehearsal-sandbox.service"
# The kubelet evicts pods when less than this share of a disk is free.
KEPT_FREE = 0.15
KEPT_MEMORY = 256 << 20
CONFINEMENT = (
    f"BindsTo={KEEPER}",
    f"After={KEEPER}",
    "PrivateNetwork=yes",
    "ProtectSystem=strict",
    "ProtectControlGroups=yes",
    "ProtectKernelTunables=yes",
    "NoNewPrivileges=yes",
    "CapabilityBoundingSet=CAP_CHOWN CAP_DAC_OVERRIDE CAP_FOWNER CAP_KILL CAP_SETGID CAP_SETUID CAP_SYS_CHROOT",
    "KillSignal=SIGKILL",
    "LimitCORE=0",
    "Nice=10",
    "OOMScoreAdjust=1000",
)


def rehearse(folder: str, room: dict[str, int] | None = None, order: dict[str, Any] | None = None) -> dict[str, Any]:
    """With `room`, makes the folder; with `order`, carries that out; with neither, removes the folder."""
    if order:
        return {"reports": _carry_out(Path(folder), order)}
    attempt("systemctl", "stop", KEEPER)
    run("rm", "-rf", "--one-file-system", folder)
    if room:
        _check_room(Path(folder).parent, room["disk"], room["memory"])
        _open(Path(folder))
    return {}


def _check_room(parent: Path, disk: int, memory: int) -> None:
    usage = shutil.disk_usage(parent)
    spare = max(0, int(usage.free - usage.total * KEPT_FREE))
    require(spare >= disk, f"it needs {disk >> 20} MiB in {parent}, where {spare >> 20} MiB can be spared")
    require(
        _spare_memory() >= memory, f"it needs {memory >> 20} MiB of memory, and {_spare_memory() >> 20} MiB are spare"
    )
    require(not os.statvfs(parent).f_flag & os.ST_NOEXEC, f"{parent} is mounted noexec")


def _spare_memory() -> int:
    available = int(re.findall(r"MemAvailable:\s*(\d+)", read(Path("/proc/meminfo")))[0]) << 10
    return max(0, available - KEPT_MEMORY)


def _open(folder: Path) -> None:
    """The unit comes first, so that the folder is at no moment without it."""
    require(lock_holder(), "this host's lock is not held")
    watch = ("tail", f"--pid={read(LOCK).split()[0]}", "--follow", "/dev/null")
    # When the lock goes, systemd does not wait for the sandbox, which may still be writing.
    script = f"systemctl kill --signal=KILL {SANDBOX}; until rm -rf --one-file-system {folder}; do sleep 1; done"
    removal = f"--property=ExecStopPost=/bin/sh -c '{script}'"
    change("systemd-run", f"--unit={KEEPER}", "--description=Kubewright's rehearsal", "--collect", removal, *watch)
    # Files arrive in `inbox` as the SSH user, who may look nowhere else.
    for path, mode in ((folder, 0o711), (folder / "inbox", 0o1733), (folder / "work", 0o700)):
        path.mkdir(mode=0o700)
        path.chmod(mode)


def _carry_out(folder: Path, order: dict[str, Any]) -> list[dict[str, Any]]:
    work = folder / "work"
    if order["etcd_tools"]:
        _snapshot(work, order["etcd_tools"])
    (work / kw_rehearsal.ORDER).write_text(json.dumps({**order, "host_network": kw_rehearsal.network_namespace()}))
    limits = (
        f"ReadWritePaths={work}",
        f"MemoryMax={max(order['memory'], _spare_memory() // 2)}",
        f"RuntimeMaxSec={order['seconds']}",
    )
    # The archive that Ansible runs this module from.
    code = Path(kw_rehearsal.__file__).parents[kw_rehearsal.__name__.count(".")]
    done = attempt(
        *("systemd-run", f"--unit={SANDBOX}", "--wait", "--collect", f"--setenv=PYTHONPATH={code}"),
        *(f"--property={each}" for each in (*CONFINEMENT, *limits)),
        *(sys.executable, "-BSm", kw_rehearsal.__name__, work),
        timeout=order["seconds"] + 60,
    )
    if not (work / kw_rehearsal.REPORTS).exists():
        log.extend(attempt("journalctl", f"--unit={SANDBOX}", "--lines=30", "--output=cat").stdout.splitlines())
    require((work / kw_rehearsal.REPORTS).exists(), f"the sandbox ended early: {' '.join(done.stderr.split())}")
    reports: list[dict[str, Any]] = json.loads(read(work / kw_rehearsal.REPORTS))
    log.extend(f"{report['kind']}: {report['text']}" for report in reports)
    return [report for report in reports if report["kind"] != "note"]


def _snapshot(work: Path, archive: str) -> None:
    """The one thing that is asked of the live cluster, and so done outside the sandbox."""
    with tarfile.open(archive, "r|*") as tar:
        for member in tar:
            name = Path(member.name).name
            if name in ("etcdctl", "etcdutl") and (content := tar.extractfile(member)):
                (work / name).write_bytes(content.read())
                (work / name).chmod(0o700)
    if not (work / kw_rehearsal.ETCD_UTILITY).exists():
        # Before etcd 3.5, etcdctl does both jobs.
        (work / kw_rehearsal.ETCD_UTILITY).symlink_to("etcdctl")
    url, ca, certificate, key = etcd_client()
    access = (f"--endpoints={url}", f"--cacert={ca}", f"--cert={certificate}", f"--key={key}")
    change(work / "etcdctl", *access, "snapshot", "save", work / kw_rehearsal.SNAPSHOT, timeout=1800)


if __name__ == "__main__":
    serve(rehearse)
