import io
import tarfile
from dataclasses import replace
from datetime import timedelta
from types import SimpleNamespace

import pytest

from bootstrap.core.findings import Blocked
from bootstrap.jobs.maintenance import plan_backup
from bootstrap.jobs.restore import plan_restore
from bootstrap.plan.goals import Backup
from bootstrap.probe.host import SERVING
from bootstrap.run import backups, open_backup
from tests.facts.recording import recorded
from tests.plan.planned import step
from tests.run.backup_samples import Sending

PARTS = {name: name.encode() * 100 for name in ("cp-1", "w-1", "w-2")}


def collect(path, cut=None):
    order = step(plan_backup(recorded("installed").change(), Backup(path)), "backup")
    hosts = {name: SimpleNamespace(start=lambda _, part=part: Sending(part, cut)) for name, part in PARTS.items()}
    return backups.collect(order, order.backup, hosts)


@pytest.fixture
def path(tmp_path):
    collect(tmp_path / "out" / "backup.tar")
    return tmp_path / "out" / "backup.tar"


def opened(path, content):
    """What a restore would use, or the refusal."""
    path.write_bytes(content)
    try:
        backup = open_backup.open_backup(path, path.parents[1])
    except Blocked as blocked:
        (finding,) = blocked.findings
        return finding
    return backup, {name: file.path.read_bytes() for name, file in backup.archives.items()}


def test_a_backup_is_private_alone_in_its_folder_and_gives_back_each_part(path):
    assert (path.stat().st_mode & 0o777, list(path.parent.iterdir())) == (0o600, [path])
    backup, parts = opened(path, path.read_bytes())
    assert (str(backup.version), backup.control_planes, parts) == ("1.33.4", {"cp-1"}, PARTS)


def test_damage_anywhere_is_refused_or_changes_nothing_that_is_restored(path):
    whole = path.read_bytes()
    sound = opened(path, whole)
    with tarfile.open(fileobj=io.BytesIO(whole)) as tar:
        contents = [range(member.offset_data, member.offset_data + member.size) for member in tar]
    for at in range(0, len(whole), 23):
        result = opened(path, whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :])
        if result != sound or any(at in content for content in contents):
            assert result.id == "backup-damaged"


def test_a_backup_that_is_cut_short_anywhere_is_refused(path):
    whole = path.read_bytes()
    for length in range(0, len(whole.rstrip(b"\0")), 61):
        assert opened(path, whole[:length]).id == "backup-damaged"


def test_a_newer_format_is_refused_as_that(path, monkeypatch):
    monkeypatch.setattr(open_backup, "FORMAT", backups.FORMAT - 1)
    assert "a newer Kubewright wrote" in opened(path, path.read_bytes()).message


@pytest.mark.parametrize("cut", [0, 72 + 77, 72 + 78])
def test_a_transfer_that_breaks_off_leaves_the_earlier_backup(path, cut):
    before = path.read_bytes()
    with pytest.raises((OSError, ValueError)):
        collect(path, cut)
    assert (path.read_bytes(), list(path.parent.iterdir())) == (before, [path])


def test_a_backup_whose_certificates_have_expired_since_blocks_the_restore(tmp_path, monkeypatch):
    cluster, part = recorded("installed"), io.BytesIO()
    pem = cluster.hosts["cp-1"]["certificates"][SERVING].encode()
    with tarfile.open(fileobj=part, mode="w") as tar:
        entry = tarfile.TarInfo(f"files{SERVING}")
        entry.size = len(pem)
        tar.addfile(entry, io.BytesIO(pem))
    monkeypatch.setitem(PARTS, "cp-1", part.getvalue())
    collect(tmp_path / "backup.tar")
    backup, change = open_backup.open_backup(tmp_path / "backup.tar", tmp_path), cluster.change()
    later = replace(change, facts=replace(change.facts, taken=change.facts.taken + timedelta(days=400)))
    assert not plan_restore(change, backup).blocked
    assert [each.id for each in plan_restore(later, backup).findings] == ["backup-certificates-expired"]
