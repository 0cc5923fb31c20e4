import base64
import hashlib
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

from bootstrap.jobs.maintenance import plan_backup
from bootstrap.plan.goals import Backup
from bootstrap.run.backups import collect


class Sending:
    """A host that hands over its part of a backup. With `cut`, the connection ends after that many characters."""

    def __init__(self, content, cut=None):
        text = f"{len(content)} {hashlib.sha256(content).hexdigest()}  -\n".encode() + base64.encodebytes(content)
        self._lines = iter(text[:cut].splitlines(keepends=True))

    def readline(self, timeout):
        return next(self._lines, b"")

    def close(self):
        pass


def save_backup(cluster, taken=None, path=None, recipients=(), /, **described):
    """A backup of a recording, written as a run writes it. Gives the step's target, and the file."""
    (step,) = (step for step in plan_backup(cluster.change(), Backup(path)).steps if step.backup)
    moment = {"taken": taken.isoformat(timespec="seconds")} if taken else {}
    order = replace(step.backup, description={**step.backup.description, **moment, **described}, recipients=recipients)
    hosts = {name: SimpleNamespace(start=lambda _: Sending(b"a host's files" * 100)) for name in step.hosts}
    return order, Path(collect(step, order, hosts).file)
