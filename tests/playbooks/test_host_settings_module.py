"""The module and its probe on a temporary folder. Commands and the runtime are stand-ins."""

import itertools
import json
import subprocess
import sys
from types import SimpleNamespace

import pytest

from bootstrap.probe import program
from bootstrap.probe.host_settings import parse_settings
from bootstrap.probe.remote import host_settings as probe
from playbooks.library import kw_host_settings as module
from playbooks.module_utils import kw_rollback, kw_state
from playbooks.module_utils.kw_contract import HostState, TaskFailure, decode, encode
from playbooks.module_utils.kw_inputs import ComponentRestart, ControlPlaneVersion, File, HostSettings


@pytest.fixture(autouse=True)
def commands(monkeypatch, tmp_path):
    home, save, ran = tmp_path / "home", kw_state.save, []
    for name, path in (("HOME", home), ("STATE", home / "state.json"), ("ORIGINALS", home / "originals")):
        monkeypatch.setattr(kw_state, name, path)
    monkeypatch.setattr(kw_state, "save", lambda state: save(state, kw_state.STATE))
    monkeypatch.setattr(kw_rollback, "KEPT", home / "rollback")
    for owner, name in ((module, "change"), (kw_rollback, "attempt"), (kw_rollback, "run")):
        monkeypatch.setattr(owner, name, lambda *argv, **_: ran.append(argv))
    monkeypatch.setattr(kw_rollback, "kubectl_command", lambda *words: ["kubectl", *words])
    return ran


def run(**fields):
    module.set_up(decode(HostSettings, json.loads(json.dumps(encode(HostSettings(**fields))))))


def test_a_file_that_leaves_is_removed_or_put_back_and_a_secret_stays_on_the_host(tmp_path):
    old, new = tmp_path / "old", tmp_path / "folder/new"
    old.write_text("theirs")
    old.chmod(0o640)
    run(files=[File(str(old), "ours", 0o644), File(str(new), "planted", 0o644)], secrets=[str(new)])
    facts = parse_settings(probe.main({str(old): False, str(new): False, f"{old}/below": False}, [], [], []))
    assert (facts.files[str(old)].text, facts.files[str(new)].text) == ("ours", None)
    assert list(facts.refusals) == [f"{old}/below"]
    assert kw_state.digest("planted") not in kw_state.STATE.read_text()
    run(release=facts.listed)
    assert (old.read_text(), old.stat().st_mode & 0o777, new.exists()) == ("theirs", 0o640, False)
    assert kw_state.load()["files"] == {}


@pytest.mark.parametrize(("content", "folder"), [("good", "."), ("bad", "."), ("bad", "link")])
def test_a_file_is_put_back_if_its_component_keeps_exiting(tmp_path, monkeypatch, content, folder):
    path, numbers, stops = tmp_path / folder / "policy", itertools.count(), []
    (tmp_path / "link").symlink_to(tmp_path)
    run(files=[File(str(path), "old", 0o644)])

    def containers(_):
        up = path.read_text() != "bad"
        id = f"up-{len(stops)}" if up else str(next(numbers))
        return [SimpleNamespace(id=id, namespace="kube-system", name="kube-scheduler", running=up)]

    monkeypatch.setattr(module.kw_pods, "Cri", lambda _: SimpleNamespace(system=containers))
    monkeypatch.setattr(module.kw_pods, "STEADY_SECONDS", 0)
    monkeypatch.setattr(module.kw_pods.time, "sleep", lambda _: None)
    monkeypatch.setattr(module.kw_pods, "stop", lambda _, names: stops.append(names))
    monkeypatch.setattr(module.kw_pods, "change", lambda *_: None)
    monkeypatch.setattr(module.kw_pods, "wait_ready", lambda *_: None)
    monkeypatch.setattr(module.kw_evidence, "gather", dict)
    restart = ComponentRestart(["kube-scheduler"], ControlPlaneVersion("unix:///none", "v1.33.4"))
    if content == "good":
        run(files=[File(str(path), content, 0o644)], restart=restart)
        assert (path.read_text(), stops) == ("good", [["kube-scheduler"]])
    else:
        with pytest.raises(TaskFailure, match="keeps exiting") as failure:
            run(files=[File(str(path), content, 0o644)], restart=restart)
        assert (path.read_text(), failure.value.outcome.host_state) == ("old", HostState.ROLLED_BACK)
    state = kw_state.load()
    assert (state["begun"], state["files"][str(path)]["sha256"]) == ([], kw_state.digest(path.read_text()))


def test_packages_come_before_modules_and_modules_before_parameters(commands):
    run(packages=["jq"], modules=["tun"], sysctls={"vm.swappiness": "1"})
    assert [argv[-1] for argv in commands] == ["jq", "tun", "vm.swappiness=1"]


@pytest.mark.parametrize(
    ("tool", "code", "out", "err", "answer"),
    [
        ("apt-get", 0, "Inst jq (1.6)\n", "", (True, {})),
        ("apt-get", 0, "0 newly installed\n", "", (False, {})),
        ("apt-get", 100, "", "E: Unable to locate package jq\n", (True, {"": "E: Unable to locate package jq"})),
        ("dnf", 1, "", "Operation aborted.\n", (True, {})),
        ("dnf", 1, "", "Error: Unable to find a match: jq\n", (True, {"": "Error: Unable to find a match: jq"})),
    ],
)
def test_the_package_managers_answer(monkeypatch, tool, code, out, err, answer):
    monkeypatch.setattr(probe, "which", lambda name: name == tool)
    monkeypatch.setattr(probe, "attempt", lambda *argv, **_: subprocess.CompletedProcess(argv, code, out, err))
    facts = probe.main({}, [], [], ["jq"])
    assert (facts["lacks_packages"], facts["refusals"]) == answer


def test_the_probe_runs_with_what_is_sent_with_it(tmp_path):
    request = program.request("host_settings", {str(tmp_path): False}, [], [], [])
    request = request.replace(b"/var/lib/kubewright", str(tmp_path).encode())
    done = subprocess.run([sys.executable, "-IBc", program.LOADER], input=request, capture_output=True, check=True)
    assert list(json.loads(done.stdout)["refusals"]) == [str(tmp_path)]
