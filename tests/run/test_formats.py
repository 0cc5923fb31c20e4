"""Files that earlier releases wrote must still open. A sample in `formats/` is never edited: add the next format."""

import hashlib
import io
import tarfile
from pathlib import Path

from bootstrap.probe.host import STATE
from bootstrap.probe.parse import parse_host
from bootstrap.run import events
from bootstrap.run.open_backup import open_backup
from bootstrap.run.record import past_runs
from playbooks.module_utils import kw_state
from tests.facts.recording import recorded

FIRST = Path(__file__).parent / "formats" / "1"


def test_a_hosts_state_of_format_1_opens_on_the_controller_and_on_the_host(monkeypatch):
    raw = recorded("installed").hosts["w-1"]
    raw["files"][STATE] = (FIRST / "state.json").read_text()
    state = parse_host("w-1", raw).state
    assert (state.begun, "join" in state.finished, "/usr/local/bin/kubelet" in state.files) == ({"kubelet"}, True, True)
    monkeypatch.setattr(kw_state, "STATE", FIRST / "state.json")
    assert kw_state.load()["undo"] == [["setenforce", "1"]]


def test_a_run_record_of_format_1_replays(monkeypatch):
    monkeypatch.setattr("bootstrap.run.record.state_folder", lambda: FIRST)
    (run,) = past_runs()
    replayed = [event for _, event in run.events()]
    assert (run.cluster, run.steps[0]["id"], len(replayed)) == ("lab", "stage", 7)
    assert replayed[-1] == events.RunFinished("failed", 2.0)


def test_a_backup_of_format_1_opens(tmp_path):
    description = (FIRST / "backup.json").read_bytes()
    members = {f"nodes/{name}.tar": name.encode() * 100 for name in ("cp-1", "w-1", "w-2")}
    members |= {"backup.json": description, "backup.json.sha256": hashlib.sha256(description).hexdigest().encode()}
    with tarfile.open(tmp_path / "backup.tar", "w") as tar:
        for name, content in members.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            tar.addfile(entry, io.BytesIO(content))
    backup = open_backup(tmp_path / "backup.tar", tmp_path)
    assert (str(backup.version), backup.snapshot_from, list(backup.archives)) == (
        "1.33.4",
        "cp-1",
        ["cp-1", "w-1", "w-2"],
    )
