import json
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import pytest

from bootstrap.run.open_backup import unpack_backup
from playbooks.module_utils import kw_scheduled_backup as scheduled
from playbooks.module_utils.kw_backup_files import tar_member
from playbooks.module_utils.kw_contract import encode
from playbooks.module_utils.kw_host import Failure
from playbooks.module_utils.kw_inputs import ScheduledBackup
from tests.facts.running import three_control_planes

SETTINGS = ScheduledBackup("lab", "cp-1", "/backups", 2, [], {}, {f"cp-{n}": f"10.77.0.1{n}" for n in (1, 2, 3)})


def described(cluster, monkeypatch):
    def get(path):
        if not cluster.cluster:
            raise Failure("refused")
        servers = [pod for pod in cluster.cluster["mirror_pods"] if "apiserver" in pod["metadata"]["name"]]
        return {"items": servers if "pods" in path else cluster.cluster["nodes"]}

    monkeypatch.setattr(scheduled, "get", get)
    pods = three_control_planes().facts().hosts["cp-1"].static_pods
    return scheduled._description(SETTINGS, {pod.name: pod.manifest for pod in pods})


def test_the_controller_opens_what_a_host_wrote_and_finds_its_ca(tmp_path, monkeypatch):
    cluster, part = three_control_planes(), tmp_path / "part"
    pem = cluster.hosts["cp-1"]["certificates"]["/etc/kubernetes/pki/ca.crt"].encode()
    part.write_bytes(b"".join(tar_member("files/etc/kubernetes/pki/ca.crt", len(pem), [pem], cluster.facts().taken)))
    (tmp_path / "backup.tar").write_bytes(b"".join(scheduled._stream(part, "cp-1", described(cluster, monkeypatch))))
    with ExitStack() as exits:
        backup = unpack_backup(tmp_path / "backup.tar", (), exits)
    assert (backup.ca_hash, str(backup.version)) == (cluster.change().roster.ca_hash, "1.33.4")
    assert (backup.control_planes, list(backup.archives)) == ({"cp-1", "cp-2", "cp-3"}, ["cp-1"])
    assert backup.addresses == {"10.77.0.11", "10.77.0.12", "10.77.0.13"}


def test_an_upgrade_under_way_is_told_and_a_dead_api_stops_no_backup(monkeypatch):
    cluster = three_control_planes()
    text = json.dumps(cluster.cluster["mirror_pods"][-4:]).replace("v1.33.4", "v1.34.3")
    cluster.cluster["mirror_pods"][-4:] = json.loads(text)
    assert described(cluster, monkeypatch)["ahead"] == {"cp-3": "1.34.3"}
    cluster.cluster = None
    assert described(cluster, monkeypatch)["controlPlanes"] == ["cp-1", "cp-2", "cp-3"]


@pytest.mark.parametrize(("half_upgraded", "left"), [(False, "cdx"), (True, "acdx")])
def test_only_this_hosts_own_go_and_none_after_a_half_upgraded_one(tmp_path, half_upgraded, left):
    for name in "acdx":
        (tmp_path / name).touch()
    backups = [{"file": str(tmp_path / name), "sound": not (half_upgraded and name == "d")} for name in "abcd"]
    scheduled._prune(backups, 2)
    assert "".join(sorted(path.name for path in tmp_path.iterdir())) == left
    assert "".join(Path(backup["file"]).name for backup in backups) == left[:-1]


def test_a_second_backup_of_the_same_name_does_not_prune_itself_and_a_crash_is_recorded(tmp_path, monkeypatch):
    for name in ("SETTINGS", "RECORD", "WORK"):
        monkeypatch.setattr(scheduled, name, tmp_path / name)
    for owner, name in ((scheduled.signal, "signal"), (scheduled.os, "umask")):
        monkeypatch.setattr(owner, name, lambda *_: None)
    scheduled.SETTINGS.write_text(json.dumps(encode(replace(SETTINGS, keep=1))))
    (saved := tmp_path / "saved").touch()
    monkeypatch.setattr(scheduled, "_back_up", lambda _: {"file": str(saved), "sound": True})
    for _ in range(2):
        with pytest.raises(SystemExit, match="False"):
            scheduled.main()
    monkeypatch.setattr(scheduled, "_back_up", lambda _: {})
    with pytest.raises(KeyError):
        scheduled.main()
    assert (saved.exists(), json.loads(scheduled.RECORD.read_text())["error"]) == (True, "it did not finish")
