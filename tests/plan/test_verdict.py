"""A plan is proven only as far as it was tried."""

from dataclasses import replace

import pytest

from bootstrap.core.findings import finding, waive
from bootstrap.plan.goals import Backup
from bootstrap.plan.markdown import plan_markdown
from bootstrap.plan.verdict import verdict_of
from tests.facts.api_scenarios import SCENARIOS
from tests.facts.recording import recorded
from tests.facts.running import NEXT, make_bare, running

FLAG = "networking:", "apiServer: {extraArgs: [{name: event-ttl, value: 7h}]}\nnetworking:"
PASSED = finding("rehearsal-passed", "")


def after(plan, *findings):
    return verdict_of(replace(plan, findings=(*plan.findings, *findings)))


def test_a_plan_with_nothing_to_do_is_proven():
    assert str(verdict_of(running().plan())) == "Proven: there is nothing to do."


def test_an_upgrade_is_unproven_until_its_rehearsal_has_passed():
    cluster = running()
    cluster.edit(*FLAG)
    plan = cluster.plan(NEXT)
    verdict = verdict_of(plan)
    assert (verdict.word, verdict.unproven[1:]) == ("unproven", ("kube-apiserver --event-ttl",))
    assert NEXT in str(verdict) and "--rehearse" in str(verdict) and "**Unproven:**" in plan_markdown(plan)
    assert after(plan, PASSED).word == "proven"
    assert after(plan, finding("rehearsal-refused", "")).word == "blocked"


@pytest.mark.parametrize(
    ("left", "name"),
    [
        (finding("rehearsal-no-copy", ""), "the control plane"),
        (finding("api-write-untried", ""), "some writes to the API"),
        (waive([finding("drain-budget", "")], ["drain-budget"])[0], "the waived drain-budget"),
    ],
)
def test_a_rehearsal_does_not_prove_what_it_left_out(left, name):
    assert after(running().plan(NEXT), PASSED, left).unproven == (name,)


def test_a_rehearsal_does_not_prove_kube_proxys_settings():
    cluster = running()
    cluster.edit("mode: nftables", "mode: iptables")
    assert after(cluster.plan(NEXT), PASSED).unproven == ("kube-proxy mode",)


def test_a_reconfigure_names_its_settings_without_their_values():
    cluster = running()
    cluster.edit(*FLAG)
    cluster.edit("kind: KubeletConfiguration\n", "kind: KubeletConfiguration\nmaxPods: 60\n")
    names = "kube-apiserver --event-ttl, kubelet maxPods"
    assert str(verdict_of(cluster.plan())).startswith(f"Unproven: checked, but not tried: {names}. Add --rehearse")
    assert after(cluster.plan(), PASSED).word == "proven"


def test_an_install_and_a_join_are_unproven():
    bare, cluster = recorded("bare"), running()
    bare.edit(*FLAG)
    make_bare(cluster, "w-2")
    assert {"the first start of the cluster", "kube-apiserver --event-ttl"} <= set(verdict_of(bare.plan()).unproven)
    assert verdict_of(replace(cluster.plan(), findings=())).unproven == ("the join of 1 host",)


def test_any_other_step_is_named_as_untried():
    plan = SCENARIOS["healthy add-ons"].recording().plan()
    other = replace(plan, goal=Backup(), steps=(replace(plan.steps[0], id="backup", title="Back up"),))
    assert (verdict_of(plan).word, verdict_of(other).unproven) == ("proven", ('the step "Back up"',))
