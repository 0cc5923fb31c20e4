"""The facts are written: a recorded worker, repeated."""

from dataclasses import replace

from bootstrap.jobs.check_and_plan import plan_change
from bootstrap.model.host.disk_space import STATE
from bootstrap.plan.endpoint import MANIFEST, rotation
from bootstrap.plan.goals import Upgrade
from bootstrap.plan.rehearsal import rehearsal
from tests.bench.plan import generated
from tests.plan.planned import balanced, ids, note, step


def upgrade(nodes=12, architectures=("amd64",), free=None):
    change = generated(nodes).change("1.34.3")
    if free is not None:
        disks = change.roster.hosts[0].facts.disks
        disks[STATE] = replace(disks[STATE], free=free)
    supplies = replace(change.supplies, registry=frozenset(architectures))
    return plan_change(replace(change, supplies=supplies), Upgrade("1.34.3"))


def sent(given):
    return {file["source"] for file in given["upload"]["files"]}


def test_what_many_hosts_need_is_served_by_the_control_plane():
    plan = upgrade()
    (served,) = map(sent, step(plan, "registry").variables.values())
    assert ids(plan)[:2] == ["registry", "stage"] and step(plan, "registry").hosts == ["cp-1"]
    for given in (step(plan, id).variables["w-7"] for id in ("stage", "images-1.34.3")):
        assert given["upload"]["registries"] and sent(given) <= served
    assert not sent(step(plan, "images-1.34.3").variables["cp-1"]) <= served
    assert "registry" in {file.name for file in plan.needs.files}


def test_a_rehearsal_fetches_its_kubelets_too():
    plan = upgrade()
    first, trial = rehearsal(plan.change, plan.steps)
    assert sent(trial.variables["w-7"]) <= sent(first.variables["cp-1"])
    assert trial.variables["w-7"]["upload"]["registries"]


def test_few_hosts_or_no_registry_or_no_room_leave_it_to_the_controller():
    for plan in (upgrade(nodes=9), upgrade(architectures=()), upgrade(free=1 << 30)):
        assert ids(plan)[0] == "stage" and not step(plan, "stage").variables["w-7"]["upload"]["registries"]
        assert "registry" not in {file.name for file in plan.needs.files}


def test_many_workers_are_not_told_of_each_restart_but_an_earlier_run_is_finished():
    def told(cluster, out):
        change = cluster.change()
        first, worker = change.roster.hosts[0], change.roster.hosts[-1]
        assert MANIFEST in worker.facts.files
        roster = replace(change.roster, hosts=(*change.roster.hosts, *[worker] * 8))
        return bool(list(rotation(replace(change, roster=roster), first if out else None, "id")))

    cluster = balanced()
    assert (told(cluster, True), told(cluster, False)) == (False, False)
    note(cluster, "cp-1", begun=["upgrade"])
    assert (told(cluster, True), told(cluster, False)) == (False, True)
