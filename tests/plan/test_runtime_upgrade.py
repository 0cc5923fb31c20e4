"""The recorded members have a package's containerd, so one that Kubewright installed is written in."""

import json

import pytest

from bootstrap.artifacts.needs import Artifact
from bootstrap.jobs.change_request import change_request
from bootstrap.knowledge.runtimes import DEFAULTS
from bootstrap.probe.host import STATE
from tests.facts.running import NEXT, running
from tests.plan.planned import blocking, ids, note, step

PROGRAMS = {"containerd": "/usr/local/bin/containerd", "runc": "/usr/local/bin/runc"}


@pytest.fixture
def cluster():
    cluster = running()
    for name, raw in cluster.hosts.items():
        raw["tools"] |= PROGRAMS
        raw["runtimes"]["containerd"]["version"] = "1.7.24"
        recorded = json.loads(raw["files"][STATE])["files"]
        note(cluster, name, files=recorded | {path: {"existed": False} for path in PROGRAMS.values()})
    return cluster


def task(plan, host):
    return step(plan, f"runtime-{host}").variables[host]["replace_runtime"]


def rolled(plan):
    return [id for id in ids(plan) if id.startswith("runtime-")]


def test_a_newer_version_in_the_file_is_staged_rolled_and_proven(cluster):
    cluster.edit("containerd: 1.7.24", "containerd: v2.1.9")
    cluster.edit("runc: 1.1.5", "runc: 1.3.3")
    plan = cluster.plan()
    assert (ids(plan), blocking(plan)) == (["stage", "runtime-cp-1", "runtime-w-1", "runtime-w-2", "proof"], [])
    assert plan.needs.files == {Artifact("containerd", "2.1.9", "amd64"), Artifact("runc", "1.3.3", "amd64")}
    assert task(plan, "w-1")["entries"] == ["runtime containerd 2.1.9", "runtime runc 1.3.3"]
    assert step(plan, "runtime-w-1").details["w-1"][0] == (
        "drain; replace containerd 1.7.24 by 2.1.9, runc 1.1.5 by 1.3.3; uncordon"
    )
    assert "the new runtime" in plan.untried


@pytest.mark.parametrize("versions", ["containerd: 1.7.24, ", "containerd: 1.7.1, ", ""])
def test_the_same_version_an_older_one_and_a_newer_default_move_nothing(cluster, versions):
    cluster.edit("containerd: 1.7.24, ", versions)
    assert (ids(cluster.plan()), rolled(cluster.plan(NEXT))) == ([], [])


def test_a_hop_that_needs_containerd_2_plans_it_first_unless_the_file_pins_an_older_one(cluster):
    way = (NEXT, "1.35.0", "1.36.0")
    (old,) = {item.fix for item in cluster.plan(*way).findings if item.id == "runtime-too-old"}
    assert (old, rolled(cluster.plan(*way))) == ("raise versions.containerd to 2", [])
    cluster.edit("containerd: 1.7.24, ", "")
    plan = cluster.plan(*way)
    assert task(plan, "cp-1")["containerd"] == str(DEFAULTS["containerd"])
    assert ids(plan).index("runtime-w-2") < ids(plan).index(f"control-plane-cp-1-{NEXT}")
    assert "runtime-too-old" not in {item.id for item in plan.findings}


def test_a_replacement_that_was_cut_short_is_repeated_although_the_new_version_runs(cluster):
    cluster.hosts["w-2"]["runtimes"]["containerd"]["version"] = "2.1.9"
    note(cluster, "w-2", begun=["proof", "runtime containerd 2.1.9"])
    plan = cluster.plan()
    assert (rolled(plan), task(plan, "w-2")["containerd"]) == (["runtime-w-2"], "2.1.9")


def test_cni_plugins_that_tell_no_version_count_as_new_once_unpacked_not_once_staged(cluster):
    cluster.edit("cniPlugins: 1.1.1", "cniPlugins: 1.9.1")
    for raw in cluster.hosts.values():
        raw["paths"].append("/usr/local/lib/kubewright/tools/cni-plugins-1.9.1")
    note(cluster, "w-1", finished=["prepare", "runtime cni-plugins 1.9.1"])
    assert rolled(cluster.plan()) == ["runtime-cp-1", "runtime-w-2"]


def test_workers_that_an_upgrade_leaves_for_later_keep_their_runtime(cluster):
    cluster.edit("runc: 1.1.5", "runc: 1.3.3")
    assert rolled(cluster.plan(NEXT, only_workers=frozenset({"w-2"}))) == ["runtime-cp-1", "runtime-w-2"]


def test_the_drains_are_simulated(cluster):
    cluster.workloads["budgets"][0]["spec"] |= {"minAvailable": "100%"}
    assert blocking(cluster.plan()) == []
    cluster.edit("runc: 1.1.5", "runc: 1.3.3")
    assert "drain-budget" in blocking(cluster.plan())


def test_a_containerd_that_was_left_down_is_replaced_or_put_back_before_anything_needs_it(cluster):
    cluster.edit("containerd: 1.7.24", "containerd: 2.1.9")
    runtime = cluster.hosts["w-2"]["runtimes"]["containerd"]
    for key in ("cri", "config", "images"):
        del runtime[key]
    note(cluster, "w-2", begun=["proof", "runtime containerd 2.1.9"])
    assert ids(cluster.plan())[:2] == ["stage", "runtime-w-2"] and "prepare-members" not in ids(cluster.plan())


def test_the_change_request_names_the_runtime(cluster, state):
    cluster.edit("containerd: 1.7.24", "containerd: 2.1.9")
    text = change_request(cluster.plan(NEXT))
    assert "| containerd | 1.7.24 | 2.1.9 |" in text and "The new runtime stays." in text
