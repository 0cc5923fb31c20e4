"""From the planners, through Ansible's inventory, playbooks and argument parsing, to each module's typed input.

No playbook runs, and no module does its work.
"""

import json
import os
import re
import runpy
import subprocess
import sys
from dataclasses import fields, replace
from pathlib import Path

import pytest
import yaml
from ansible.module_utils.testing import patch_module_args

from bootstrap.config.spec import Chart, Line, Rendered
from bootstrap.jobs.maintenance import plan_backup, plan_remove, plan_renewal, plan_reset
from bootstrap.jobs.restore import plan_bare_restore, plan_restore, plan_verification
from bootstrap.model.restore_bare import with_bare_control_planes
from bootstrap.model.roster import KUBELET_CERTIFICATE
from bootstrap.plan.charts import release_step
from bootstrap.plan.goals import Backup, Remove, VerifyBackup
from bootstrap.plan.rehearsal import rehearsal
from bootstrap.probe.ssh.inventory import AnsibleAccess
from bootstrap.run.binding import Binding
from bootstrap.run.playbook import PLAYBOOKS, PLAYS, Playbooks
from playbooks.module_utils import kw_module
from playbooks.module_utils.kw_contract import FailureCode, HostState, TaskFailure, TaskOutcome, decode, encode
from playbooks.module_utils.kw_inputs import Drain
from tests.checks.host_edits import add_document, set_cluster
from tests.checks.settings_samples import args, say
from tests.facts.recording import recorded
from tests.facts.running import certificate
from tests.plan import test_many_hosts as many_hosts
from tests.plan.planned import backup_of, balanced, lost_control_plane, note, step_context
from tests.plan.test_maintain import planned
from tests.run.stand_ins import Bundle

MODULES = sorted(path.stem for path in (PLAYBOOKS / "library").glob("kw_*.py"))
TEMPLATE = "{{ 7 * 7 }}"


def every_step():
    cluster, edited = balanced(), recorded("installed")
    cluster.hosts["w-2"]["certificates"][KUBELET_CERTIFICATE] = certificate(cluster, -1, name="system:node:w-2")
    change = cluster.change()
    edited.edit("cniPlugins: 1.1.1", "cniPlugins: 1.9.1")
    say(edited, apiServer={**args(v="2"), "certSANs": ["api.example.com"]})
    say(edited, "KubeletConfiguration", maxPods=50, providerID=TEMPLATE)
    say(edited, "KubeProxyConfiguration", metricsBindAddress="0.0.0.0:10249")
    add_document(edited, f"apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: a}}\ndata: {{a: '{TEMPLATE}'}}")
    files = f"[{{path: /etc/kubernetes/scheduler.yaml, content: '{TEMPLATE}'}}]"
    set_cluster(edited, f"files: {files}\nsysctls: {{vm.swappiness: 1}}\npackages: [jq]\nbackup: {{schedule: daily}}")
    hardened = recorded("bare")
    set_cluster(hardened, "hardening: cis\nvirtualIP: 10.77.0.200")
    plans = [
        recorded("mixed-bare").plan(),
        edited.plan(),
        cluster.plan("1.34.3", only_workers=frozenset({"w-1"})),
        plan_backup(change, Backup()),
        plan_restore(change, backup_of(cluster)),
        plan_verification(change, VerifyBackup(Path()), backup_of(cluster)),
        plan_renewal(change),
        planned(cluster, run=f"echo '{TEMPLATE}' \"$A\"", reboot="always"),
        plan_remove(change, Remove("cp-2")),
        plan_reset(change.spec, change.facts, change.roster),
        hardened.plan(),
    ]
    many = many_hosts.upgrade()
    yield from ((many.change, step) for step in many.steps[:2])
    yield from ((change, step) for plan in plans[:3] for step in rehearsal(plan.change, plan.steps))
    saved = backup_of(recorded("installed"))
    bare = plan_bare_restore(with_bare_control_planes(lost_control_plane().change(), saved), saved)
    yield change, next(step for step in bare.steps if step.id == "restore-files")
    rendered = Rendered(Path(__file__), "", "", (), (), {})
    chart = Chart("hi", "apps", "./hi", "", "", None, {"a": TEMPLATE}, Line("cluster.yaml", 1), rendered=rendered)
    charted = replace(change, spec=replace(change.spec, charts=(chart,)))
    yield change, release_step(charted, chart)
    note(cluster, "cp-3", begun=["join"])
    yield from ((change, step) for plan in (*plans, cluster.plan()) for step in plan.steps)


@pytest.fixture(scope="module")
def passed(tmp_path_factory):
    """For each playbook, the variables of one host for each set of tasks, and the tasks' arguments."""
    folder, samples = tmp_path_factory.mktemp("contract"), {}
    for change, step in every_step():
        aliases = {host.address: "host0" for host in change.roster.hosts}
        binding = Binding(step, change.roster, 6443, None, Bundle(), aliases)
        nodes = change.facts.cluster.nodes
        vars(binding).update(vars(step_context(change)), nodes={**nodes, "w-3": nodes["w-1"]})
        for given in binding.variables().values():
            routes = bool(given.get("configure", {}).get("routes"))
            kind = step.title if step.playbook == "rehearse" else routes
            samples.setdefault(step.playbook, {}).setdefault((*given, kind), given)
    words = []
    for playbook, variables in samples.items():
        (work := folder / playbook).mkdir()
        hosts = {str(number): given for number, given in enumerate(variables.values())}
        playbooks = Playbooks(work, AnsibleAccess({name: {} for name in hosts}, {}), dict.fromkeys(hosts, "python3"))
        words += [PLAYBOOKS / f"{playbook}.yml", playbooks._inventory(work, hosts)]
    environment = os.environ | {"ANSIBLE_HOME": str(folder), "LC_ALL": "C.UTF-8"}
    program = Path(__file__).with_name("ansible_arguments.py")
    done = subprocess.run([sys.executable, program, *words], input=b"", capture_output=True, env=environment)
    assert done.returncode == 0, done.stderr.decode()
    return {
        name: (list(samples[name].values()), tasks)
        for name, tasks in zip(samples, json.loads(done.stdout), strict=True)
    }


@pytest.fixture
def serve(monkeypatch, capsys):
    """The real `serve`, which gives the module's result."""
    real = kw_module.serve
    monkeypatch.setattr(kw_module, "_end_with_the_lock", lambda _: None)
    monkeypatch.setattr(kw_module, "lock_holder", lambda: None)
    monkeypatch.setattr(os, "umask", lambda _: None)

    def served(kind, work, arguments):
        with patch_module_args({**arguments, "_ansible_no_log": True}), pytest.raises(SystemExit):
            real(kind, work)
        return json.loads(capsys.readouterr().out)

    return served


@pytest.mark.filterwarnings("ignore:.*found in sys.modules")
@pytest.mark.parametrize("module", MODULES)
def test_a_module_receives_what_its_planner_gave(passed, serve, monkeypatch, module):
    kinds = []
    monkeypatch.setattr(kw_module, "serve", lambda kind, *_: kinds.append(kind))
    runpy.run_module(f"playbooks.library.{module}", run_name="__main__")
    calls = [arguments for _, tasks in passed.values() for name, arguments in tasks if name == module]
    assert calls
    for arguments in calls:
        received = []
        assert not serve(kinds[0], received.append, arguments).get("failed")
        assert {name: encode(received[0])[name] for name in arguments} == arguments


@pytest.mark.parametrize("playbook", sorted(path.stem for path in PLAYBOOKS.glob("*.yml")))
def test_every_field_of_a_play_reaches_its_module_unchanged(passed, playbook):
    variables, tasks = passed[playbook]
    text = (PLAYBOOKS / f"{playbook}.yml").read_text()
    assert set(re.findall(r"step\.(\w+)", text)) == {field.name for field in fields(PLAYS[playbook])}
    for given in json.loads(json.dumps(variables)):
        # The proof's traffic is added to.
        for name in given.keys() - {"delegate", "proof_traffic"}:
            assert [f"kw_{name}", given[name]] in tasks


def test_a_users_text_reaches_the_module_untemplated(passed):
    for playbook in ("objects", "roll"):
        assert TEMPLATE in json.dumps(passed[playbook][1])


def test_the_shared_table_of_routes_reaches_the_module_as_text(passed):
    (routes,) = [arguments["routes"] for _, arguments in passed["configure"][1] if arguments["routes"]]
    assert re.fullmatch(r"(\S+/24 \S+\n){3,}", routes["table"]) and f"{routes['own_line']}\n" in routes["table"]


def test_the_proof_answers_first_and_then_sends_to_the_service(passed):
    calls = [arguments for name, arguments in passed["proof"][1] if name == "kw_proof_traffic"]
    assert [(list(call["pods"]), call["service"]) for call in calls] == [(["cp-1"], None), (["cp-1"], "10.96.0.7")]


def test_a_modules_failure_carries_its_code_and_the_hosts_state(serve):
    def fail(_):
        raise TaskFailure("held", FailureCode.DISRUPTION_BUDGET, HostState.PARTLY_DRAINED)

    result = serve(Drain, fail, {"node": "w-1", "seconds": 1, "flags": []})
    assert result["msg"] == "held"
    assert decode(TaskOutcome, result["outcome"]) == TaskOutcome(
        FailureCode.DISRUPTION_BUDGET, HostState.PARTLY_DRAINED
    )


def test_a_restore_removes_the_backups_keys_from_the_hosts_also_when_it_fails(passed):
    ((play,), (variables, _)) = yaml.safe_load((PLAYBOOKS / "restore.yml").read_text()), passed["restore"]
    assert ("kw_upload" in play["tasks"][0]["block"][0], "kw_cleanup" in play["tasks"][0]["always"][0]) == (True, True)
    for given in variables:
        assert {str(Path(file["path"]).parent) for file in given["upload"]["files"]} == set(given["cleanup"]["stale"])
