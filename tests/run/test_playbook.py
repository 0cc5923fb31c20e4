"""What Ansible is given. Nothing here runs a playbook."""

import importlib
import inspect
import os
import re
import subprocess
import sys
from types import SimpleNamespace

import pytest
import yaml

from bootstrap.plan.backup import plan_backup
from bootstrap.plan.goals import Backup, Remove
from bootstrap.plan.late import Late
from bootstrap.plan.remove import plan_remove
from bootstrap.plan.renewal import plan_renewal
from bootstrap.plan.reset import plan_reset
from bootstrap.plan.restore import plan_restore
from bootstrap.probe.ssh.inventory import AnsibleAccess
from bootstrap.run.playbook import PLAYBOOKS, Playbooks, private_folder
from tests.facts.recording import recorded
from tests.plan.planned import backup_of, balanced, note

TEXTS = [
    "{{ 7 * 7 }}",
    "{% if x %}",
    "{# é #}",
    "yes",
    "1.30",
    "",
    "007",
    "2026-01-01",
    "#jinja2:variable_start_string:'<'\n< 7 }}",
    "a: b\n- 'c'\n",
]
READER = """
import json, sys
from ansible.inventory.manager import InventoryManager
from ansible.parsing.dataloader import DataLoader
from ansible.plugins.loader import init_plugin_loader
from ansible.template import Templar, trust_as_template
init_plugin_loader()
(host,) = InventoryManager(DataLoader(), [sys.argv[1]]).get_hosts("targets")
print(json.dumps(Templar(variables=host.vars).template(trust_as_template("{{ [step, ansible_password] }}"))))
"""


def test_ansible_takes_no_text_in_the_inventory_for_a_template(tmp_path):
    access = AnsibleAccess({"w-[1:3]": {"ansible_password": TEXTS[0]}}, {})
    given = {"texts": TEXTS, TEXTS[0]: 1, "none": None}
    path = Playbooks(tmp_path, access, {"w-[1:3]": "python3"})._inventory(tmp_path, {"w-[1:3]": given})
    environment = os.environ | {"ANSIBLE_HOME": str(tmp_path / "home"), "LC_ALL": "C.UTF-8"}
    read = subprocess.run([sys.executable, "-c", READER, path], input=b"", capture_output=True, env=environment)
    assert yaml.safe_load(read.stdout) == [given, TEXTS[0]], read.stderr
    assert path.stat().st_mode & 0o777 == 0o600


def test_the_folder_with_the_secrets_is_private_and_goes_when_the_run_fails():
    with pytest.raises(RuntimeError), private_folder() as folder:
        assert folder.stat().st_mode & 0o777 == 0o700
        raise RuntimeError
    assert not folder.exists()


def every_step():
    cluster = balanced()
    change = cluster.change()
    plans = [
        recorded("mixed-bare").plan(),
        cluster.plan("1.34.3", only_workers=frozenset({"w-1"})),
        plan_backup(change, Backup()),
        plan_restore(change, backup_of(cluster)),
        plan_renewal(change),
        plan_remove(change, Remove("cp-2")),
        plan_reset(change.spec, change.facts, change.roster),
    ]
    note(cluster, "cp-3", begun=["join"])
    return [step for plan in (*plans, cluster.plan()) for step in plan.steps]


def tasks_that_run(tasks, given):
    for task in tasks:
        if "when" not in task or re.fullmatch(r"step\.(\w+) is defined", task["when"])[1] in given:
            yield task
            for part in ("tasks", "block", "rescue", "always"):
                yield from tasks_that_run(task.get(part, ()), given)


def served(name):
    module = importlib.import_module(f"playbooks.library.{name}")
    return inspect.signature(eval(re.search(r"serve\(([\w.]+)", inspect.getsource(module))[1], vars(module)))


def test_each_step_gives_its_playbook_and_its_modules_exactly_what_they_take():
    texts = {path.stem: path.read_text() for path in PLAYBOOKS.glob("*.yml")}
    plays, checked = {name: yaml.safe_load(text) for name, text in texts.items()}, set()
    for step in every_step():
        for given in step.variables.values():
            assert set(given) <= set(re.findall(r"step\.(\w+)", texts[step.playbook])), step.id
            for task in tasks_that_run(plays[step.playbook][0]["tasks"], given):
                for name, value in task.items():
                    if name in ("block", "rescue", "always"):
                        continue
                    assert set(re.findall(r"step\.(\w+)", str(value))) <= set(given), (step.id, task["name"])
                    whole = name.startswith("kw_") and re.fullmatch(r"{{ step\.(\w+) }}", str(value))
                    if whole and not isinstance(given[whole[1]], Late):
                        served(name).bind(**given[whole[1]])
                        checked.add(name)
    assert {"kw_kubeadm", "kw_configure", "kw_reset", "kw_drain", "kw_backup"} <= checked


@pytest.mark.parametrize(
    ("playbook", "task", "fatal"),
    [("join", "Make a join token", True), ("join", "Run kubeadm join", False), ("proof", "Remove the pods", True)],
)
def test_a_failure_says_whether_it_ends_the_play_for_every_host(tmp_path, monkeypatch, playbook, task, fatal):
    def failing(event_handler, **_):
        event_handler({"event": "runner_on_failed", "event_data": {"host": "host0", "task": task}})
        return SimpleNamespace(status="failed")

    monkeypatch.setattr("ansible_runner.run", failing)
    playbooks, heard = Playbooks(tmp_path, AnsibleAccess({"a": {}}, {}), {"a": "python3"}), []
    playbooks.run(playbook, {"a": {"traffic": {}}}, heard.append, lambda: False)
    assert [(event.host, event.failed, event.fatal) for event in heard] == [("a", True, fatal)]
