import json
import re
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from bootstrap.jobs.change_request import change_request
from bootstrap.model.upgrade_summary import upgrade_summary
from tests.facts.recording import recorded
from tests.facts.running import MANIFESTS, NEXT, running

pytestmark = pytest.mark.usefixtures("state")
RECORD = Path(__file__).parents[1] / "tui/state/kubewright/runs/0001"
KUBELETS_CVE = "CVE-2021-25741"


def sections(plan):
    _, *parts = re.split(r"(?m)^## (.*)\n", change_request(plan))
    return dict(zip(parts[::2], parts[1::2], strict=True))


def record(state, number, edit=lambda text: text, **header):
    folder = shutil.copytree(RECORD, state / f"runs/{number:04}")
    (folder / "run.json").write_text(json.dumps(json.loads((folder / "run.json").read_text()) | header))
    (folder / "events.jsonl").write_text(edit((folder / "events.jsonl").read_text()))


def test_an_upgrade_has_every_part_and_other_plans_only_their_steps():
    parts = sections(running().plan(NEXT))
    assert list(parts) == ["Versions", "CVEs", "Drains", "Time", "The way back", "Steps"]
    assert "| kubelet | 1.33.4 | 1.34.3 |" in parts["Versions"] and "| etcd | 3.5.16 | 3.5.16 |" in parts["Versions"]
    assert "CVE-2025-13281" in parts["CVEs"].partition("Open afterwards")[0]
    assert "no earlier run" in parts["Time"] and " min" not in parts["Time"] + parts["Drains"]
    assert "| 3 | 1.33.4 |" in parts["The way back"] and "kubewright restore BACKUP -f " in parts["The way back"]
    assert list(sections(recorded("bare").plan())) == ["Steps"]


def test_each_drain_names_its_step():
    plan = running().plan(NEXT)
    rows = re.findall(r"(?m)^\| (\d+) \| (\S+) \|", sections(plan)["Drains"])
    assert [(plan.steps[int(number) - 1].id, node) for number, node in rows] == [
        (f"kubelet-{node}-{NEXT}", node) for node in ("w-1", "w-2", "cp-1")
    ]


def test_a_cve_that_a_waiting_worker_keeps_is_not_called_closed():
    cluster = running("1.21.4")
    closed, _, left = sections(cluster.plan("1.21.5"))["CVEs"].partition("Open afterwards")
    assert KUBELETS_CVE in closed and KUBELETS_CVE not in left
    parts = sections(cluster.plan("1.21.5", only_workers=frozenset({"w-1"})))
    closed, _, left = parts["CVEs"].partition("Open afterwards")
    assert KUBELETS_CVE in left and KUBELETS_CVE not in closed
    assert "| kubelet | 1.21.4 | 1.21.4, 1.21.5 |" in parts["Versions"] and "later run: w-2." in parts["Versions"]
    assert "w-2" not in parts["Drains"]


def test_the_estimate_scales_an_earlier_run_to_this_plan(state):
    """The record took 272 s, of which 191 s came before the first drain."""
    record(state, 1)
    parts = sections(running().plan(NEXT))
    assert (
        "About 5 min" in parts["Time"] and "1 earlier upgrade of this cluster, the last on 2026-12-25" in parts["Time"]
    )
    assert re.search(r"\| w-1 \|.*\| about 4 min \|", parts["Drains"])
    assert "About 9 min" in sections(running("1.32.3").plan("1.33.4", NEXT))["Time"]


def test_other_clusters_installs_and_damaged_records_give_no_estimate(state):
    record(state, 1, cluster="another")
    record(state, 2, title="Install Kubernetes 1.33.4 as lab")
    record(state, 3, lambda text: '{"at": 0, "event": "FromANewerRelease"}\n' + text)
    record(state, 4, lambda text: "[]\n" + text)
    assert "no earlier run" in sections(running().plan(NEXT))["Time"]


def test_a_step_that_failed_is_not_counted_and_that_is_said(state):
    record(state, 1, lambda text: text.replace('"ok": true, "seconds": 171', '"ok": false, "seconds": 171'))
    parts = sections(running().plan(NEXT))
    assert "More than 2 min" in parts["Time"] and "not counted: 4." in parts["Time"]
    assert "about" not in parts["Drains"]


def test_no_restore_is_promised_for_an_external_etcd():
    plan = running().plan(NEXT)
    cluster = running()
    del cluster.hosts["cp-1"]["files"][f"{MANIFESTS}/etcd.yaml"]
    way_back = sections(replace(plan, upgrade=upgrade_summary(cluster.change(NEXT))))["The way back"]
    assert "etcd is external" in way_back and "kubewright restore" not in way_back


def test_names_stay_text():
    plan, name = running().plan(NEXT), "a|b\n# <b>[x](y)"
    summary = replace(plan.upgrade, names=dict.fromkeys(plan.upgrade.names, name), files=("-f", "a b```.yaml"))
    parts = sections(replace(plan, upgrade=summary))
    assert parts["Drains"].count(r"| a\|b<br>\# \<b\>\[x\](y) |") == 3
    assert "````\nkubewright restore BACKUP -f 'a b```.yaml'\n````" in parts["The way back"]
