"""When a run rehearses by itself, and what then stops it."""

import pytest

from tests.checks.host_edits import growing
from tests.checks.settings_samples import say
from tests.cli.test_changing import UPGRADE, blockers, typing
from tests.facts.recording import recorded
from tests.plan.planned import note

REFUSED = {"reports": [{"kind": "refused", "component": "kubelet", "version": "1.33.4", "text": "no"}]}


def reconfigured():
    cluster = recorded("installed")
    say(cluster, "KubeletConfiguration", maxPods=60)
    return cluster


def severities(report, id):
    return [item["severity"] for item in report["findings"] if item["id"] == id]


@pytest.mark.parametrize("line", ["apply", UPGRADE])
def test_a_run_on_a_live_cluster_rehearses_once_before_its_first_step(site_of, kubewright, line):
    site = site_of(reconfigured())
    assert (kubewright(f"{line} --dry-run")[1]["verdict"], site.rehearsals) == ("unproven", [])
    code, report = kubewright(f"{line} --yes")
    assert (code, report["verdict"], site.rehearsals, bool(site.played)) == (0, "proven", [0], True)


@pytest.mark.parametrize("cluster", [reconfigured, growing])
def test_a_refusal_blocks_before_anything_changes(site_of, kubewright, cluster):
    site = site_of(cluster())
    site.sandboxes["w-2"] = REFUSED
    code, report = kubewright("apply --yes")
    assert (code, blockers(report), site.played, site.locked) == (3, ["rehearsal-refused"], [], False)


@pytest.mark.parametrize("flag", ["--no-rehearse", "--ignore rehearsal-refused"])
def test_the_operator_can_go_past_a_refusal_and_the_run_is_then_unproven(site_of, kubewright, flag):
    site = site_of(reconfigured())
    site.sandboxes["w-2"] = REFUSED
    code, report = kubewright(f"apply --yes {flag}")
    assert (code, report["verdict"], bool(site.rehearsals)) == (0, "unproven", flag != "--no-rehearse")


@pytest.mark.parametrize("result", [{"msg": "it needs 350 MiB"}, {"reports": [{"kind": "incomplete", "text": "full"}]}])
@pytest.mark.parametrize(("flag", "code", "severity"), [("", 0, "warning"), ("--rehearse", 3, "blocker")])
def test_an_incomplete_rehearsal_blocks_only_if_it_was_asked_for(site_of, kubewright, result, flag, code, severity):
    site = site_of(reconfigured())
    site.sandboxes["w-1"] = result
    ended, report = kubewright(f"apply --yes {flag}")
    assert (ended, severities(report, "rehearsal-incomplete"), site.rehearsals) == (code, [severity], [0])
    assert report["verdict"] != "proven" and bool(site.played) == (code == 0)


@pytest.mark.parametrize(("flag", "rehearsals"), [("", []), ("--rehearse", [0])])
def test_a_first_install_and_a_resumed_run_rehearse_only_when_asked(site_of, kubewright, flag, rehearsals):
    resumed = reconfigured()
    note(resumed, "w-1", begun=["reconfigure kubelet"])
    for cluster in (recorded("bare"), resumed):
        site = site_of(cluster)
        site.answer = lambda _, hosts: {host: {"msg": "far enough"} for host in hosts}
        kubewright(f"apply --yes {flag}")
        assert site.played and site.rehearsals == rehearsals


def test_recovery_and_a_plan_with_nothing_unproven_never_rehearse(site, kubewright):
    lines = ("apply", "certs --renew", "backup --out b.tar", "restore b.tar", "remove w-2")
    assert [kubewright(f"{line} --yes")[0] for line in lines] == [0] * len(lines) and not site.rehearsals


def test_a_run_that_the_operator_declines_is_not_rehearsed(site, kubewright, monkeypatch):
    typing(monkeypatch, "n")
    assert (kubewright(UPGRADE)[0], site.rehearsals) == (130, [])
