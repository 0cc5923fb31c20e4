"""Sets up the timer for this control plane's backups, and takes the first. With no files to write, removes it."""

from __future__ import annotations

import json
import tarfile

from ..module_utils import kw_scheduled_backup, kw_state, kw_timer
from ..module_utils.kw_etcd import unpack_programs
from ..module_utils.kw_host import Failure, attempt, change, log, read, remove, write
from ..module_utils.kw_inputs import BackupSchedule
from ..module_utils.kw_module import serve
from ..module_utils.kw_operations import Operation
from ..module_utils.kw_scheduled_backup import CODE, PROGRAMS, RECORD, SETTINGS, UNIT, WORK

SERVICE = """\
# Written by Kubewright.
[Unit]
Description=Kubewright's backup of this control plane

[Service]
Type=oneshot
TimeoutStartSec=2h
Nice=10
"""


def backup_schedule(task: BackupSchedule) -> None:
    with kw_state.editing() as state:
        kw_state.begin(state, Operation.BACKUP_SCHEDULE)
    attempt("systemctl", "disable", "--now", f"{UNIT}.timer")
    attempt("systemctl", "stop", f"{UNIT}.service")
    if task.etcd_tools:
        _install(task, task.etcd_tools)
        _start()
    else:
        for path in (*kw_timer.UNITS.glob(f"{UNIT}.*"), SETTINGS, PROGRAMS, RECORD, WORK):
            remove(path)
        change("systemctl", "daemon-reload")
    with kw_state.editing() as state:
        kw_state.drop(state, Operation.BACKUP_SCHEDULE)


def _install(task: BackupSchedule, etcd_tools: str) -> None:
    unpack_programs(etcd_tools, PROGRAMS)
    if task.age:
        with tarfile.open(task.age) as tar:
            program = tar.extractfile("age/age")
            assert program
            write(PROGRAMS / "age", program.read(), 0o755)
    kw_timer.install(kw_scheduled_backup, CODE, UNIT, SERVICE, task.files)


def _start() -> None:
    change("systemctl", "daemon-reload")
    failed = attempt("systemctl", "start", f"{UNIT}.service", timeout=7200).returncode
    change("systemctl", "enable", "--now", f"{UNIT}.timer")
    if failed:
        log.extend(attempt("journalctl", f"--unit={UNIT}", "--lines=30", "--output=cat").stdout.splitlines())
        error = json.loads(read(RECORD))["error"] if RECORD.exists() else None
        raise Failure(f"the first scheduled backup failed: {error or f'see journalctl -u {UNIT}'}")
    log.append(f"wrote {json.loads(read(RECORD))['backups'][-1]['file']}")


if __name__ == "__main__":
    serve(BackupSchedule, backup_schedule)
