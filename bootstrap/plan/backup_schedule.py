"""`backup.schedule`: a systemd timer on each control plane."""

import json
from collections.abc import Iterator, Sequence

from bootstrap.artifacts import needs
from bootstrap.artifacts.needs import Artifact
from bootstrap.model.change import Change
from bootstrap.model.roster import Host
from bootstrap.plan import binaries
from bootstrap.plan.edits import HEADER, Edits
from bootstrap.plan.plays import BackupSchedulePlay
from bootstrap.plan.runtimes.wanted import RuntimeFile
from bootstrap.plan.steps import Step, step
from playbooks.module_utils.kw_contract import encode
from playbooks.module_utils.kw_inputs import BackupSchedule, File, ScheduledBackup
from playbooks.module_utils.kw_operations import Operation
from playbooks.module_utils.kw_scheduled_backup import CODE, SETTINGS, UNIT

DEFAULT_KEEP = 14
"""A control plane's disk must not fill up."""
TIMER = f"/etc/systemd/system/{UNIT}.timer"
TIMER_TEXT = """\
[Unit]
Description=Kubewright's backup of this control plane

[Timer]
OnCalendar={calendar}
Persistent=true

[Install]
WantedBy=timers.target
"""


def schedule_files(change: Change, host: Host) -> dict[str, Artifact]:
    """What the step needs staged, by path."""
    programs = _programs(change, host).values() if _is_pending(change, host) else ()
    return {binaries.staged_tool(artifact): artifact for artifact in programs}


def schedule_backups(change: Change, hosts: Sequence[Host]) -> Iterator[Step]:
    def play(host: Host) -> BackupSchedulePlay | None:
        if not _is_pending(change, host):
            return None
        staged = {name: binaries.staged_tool(artifact) for name, artifact in _programs(change, host).items()}
        files = [File(file.path, file.content, file.mode) for file in _files(change, host)]
        return BackupSchedulePlay(BackupSchedule(files, staged.get("etcd"), staged.get("age")))

    def details(host: Host) -> list[str]:
        if not _programs(change, host):
            return [f"remove {UNIT}.timer; the backups stay"]
        return [*_edits(change, host).describe(), f"take a backup into {change.spec.cluster.backup.folder}"]

    title = "Schedule backups" if change.spec.cluster.backup.schedule else "End the scheduled backups"
    return step("backup-schedule", title, hosts, play, details)


def _is_pending(change: Change, host: Host) -> bool:
    facts = host.facts
    if Operation.BACKUP_SCHEDULE in facts.state.begun:
        return True
    if not _programs(change, host):
        return str(SETTINGS) in facts.files
    return bool(_edits(change, host)) or str(CODE) not in facts.paths


def _programs(change: Change, host: Host) -> dict[str, Artifact]:
    """None, where nothing is scheduled."""
    if not (host.control_plane and change.spec.cluster.backup.schedule):
        return {}
    if not (etcd := change.images(change.target).etcd):
        return {}
    age = {"age": needs.age(host.facts.arch)} if change.supplies.recipients else {}
    return {"etcd": needs.etcd_tools(etcd, host.facts.arch), **age}


def _files(change: Change, host: Host) -> list[RuntimeFile]:
    cluster, backup = change.spec.cluster, change.spec.cluster.backup
    if not (programs := _programs(change, host)):
        return []
    settings = ScheduledBackup(
        cluster.name,
        host.name,
        backup.folder,
        backup.keep or DEFAULT_KEEP,
        list(change.supplies.recipients),
        {name: artifact.version for name, artifact in programs.items()},
        {plane.name: plane.ip or "" for plane in change.roster.hosts if plane.control_plane},
    )
    return [
        RuntimeFile(str(SETTINGS), json.dumps(encode(settings), indent=1) + "\n"),
        RuntimeFile(TIMER, HEADER + TIMER_TEXT.format(calendar=backup.schedule)),
    ]


def _edits(change: Change, host: Host) -> Edits:
    edits = Edits(host, Operation.BACKUP_SCHEDULE)
    for file in _files(change, host):
        edits.write(file)
    return edits
