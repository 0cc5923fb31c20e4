import json
from dataclasses import replace

import pytest

from bootstrap.artifacts.needs import Artifact
from bootstrap.jobs.check_and_plan import plan_change
from bootstrap.plan.goals import Apply
from bootstrap.probe.host import SettingsFacts
from playbooks.module_utils.kw_scheduled_backup import CODE, SETTINGS
from tests.checks.host_edits import set_cluster
from tests.facts.recording import recorded
from tests.facts.running import running
from tests.plan.planned import blocking, ids, step


@pytest.fixture
def cluster():
    cluster = running()
    set_cluster(cluster, "backup: {schedule: daily}")
    return cluster


def task(plan):
    return step(plan, "backup-schedule").variables["cp-1"]["backup_schedule"]


def scheduled(cluster):
    raw = cluster.hosts["cp-1"]
    raw["files"] |= {file["path"]: file["content"] for file in task(cluster.plan())["files"]}
    raw["paths"].append(str(CODE))
    return cluster


def test_only_control_planes_get_the_timer_and_the_cluster_is_not_disturbed(cluster):
    plan = cluster.plan()
    assert (ids(plan), step(plan, "backup-schedule").hosts) == (["stage", "backup-schedule"], ["cp-1"])
    settings, timer = (file["content"] for file in task(plan)["files"])
    assert json.loads(settings)["keep"] == 14 and "OnCalendar=daily\n" in timer


def test_an_install_schedules_them_before_its_proof():
    cluster = recorded("bare")
    set_cluster(cluster, "backup: {schedule: 'Sun 04:00'}")
    assert ids(cluster.plan())[-2:] == ["backup-schedule", "proof"]


def test_recipients_bring_age(cluster):
    change = cluster.change()
    plan = plan_change(replace(change, supplies=replace(change.supplies, recipients=("age1x",))), Apply())
    assert Artifact("age", "1.2.1", "amd64") in plan.needs.files and task(plan)["age"]
    assert json.loads(task(plan)["files"][0]["content"])["recipients"] == ["age1x"]


def test_it_settles_shows_a_change_as_a_diff_and_goes_when_it_leaves_the_file(cluster):
    assert ids(scheduled(cluster).plan()) == []
    cluster.edit("daily", "hourly")
    assert "+OnCalendar=hourly" in step(cluster.plan(), "backup-schedule").details["cp-1"][0]
    cluster.edit("{schedule: hourly}", "{}")
    assert task(cluster.plan()) == {"files": [], "etcd_tools": None, "age": None}
    del cluster.hosts["cp-1"]["files"][str(SETTINGS)]
    assert ids(cluster.plan()) == []


def test_a_time_that_systemd_refuses_blocks(cluster):
    change, answer = cluster.change(), SettingsFacts(refusals={"backup.schedule": "Failed to parse"})
    plan = plan_change(replace(change, facts=replace(change.facts, host_settings={"cp-1": answer})), Apply())
    assert blocking(plan) == ["host-setting-refused"]
