from pathlib import Path

import pytest

from bootstrap.run.diagnosis import Symptom, diagnose, line_that_matters
from tests.facts.recording import recorded
from tests.plan.planned import step

PLAN = recorded("installed").plan("1.34.3")


def diagnosed(message, id="kubelet-w-1-1.34.3", **more):
    return diagnose(PLAN, step(PLAN, id), "w-1", Symptom(message, **more), Path("w-1.log"))


def test_the_cause_is_taken_from_the_component_that_the_others_depend_on():
    evidence = {
        "kube-apiserver": "F0101 1 x.go:1] no etcd",
        "etcd": "flag provided but not defined: -x",
        "kubelet": "ok",
    }
    failed = diagnosed("kubeadm: timed out", evidence=evidence)
    assert failed.evidence == "etcd: flag provided but not defined: -x"
    assert failed.fix.startswith("remove that flag")


def test_a_fatal_line_that_a_healthy_start_has_followed_is_not_blamed():
    assert line_that_matters({"kubelet": "Error: old\n" + "I0101 fine\n" * 12}) == ""


def test_evidence_that_the_cause_has_already_is_not_repeated():
    assert diagnosed("it gave up: unknown flag: --x", evidence={"kubelet": "Error: unknown flag: --x"}).evidence
    assert not diagnosed("it said Error: unknown flag: --x", evidence={"kubelet": "Error: unknown flag: --x"}).evidence


def test_a_failed_pull_names_the_image_and_says_that_nothing_else_changed():
    failed = diagnosed("cannot pull registry.example/app:1: lookup registry.example: no such host", "images-1.34.3")
    assert "registry.example/app:1" in failed.cause and "resolve" in failed.cause
    assert failed.state == "Only images were added; 1 of 8 steps had finished"


def test_a_lost_connection_is_told_from_a_failed_task():
    assert diagnosed("timed out", unreachable=True).fix.startswith("wait until the host answers")


@pytest.mark.parametrize(
    ("message", "as_before"),
    [
        ("the kubelet did not come back, so the old one and its config were put back: x", True),
        ("w-1 could not be drained, and takes pods again: x", True),
        ("the kubelet did not come back, nor did the old one when put back: x", False),
    ],
)
def test_a_host_is_said_to_be_as_before_only_if_it_is(message, as_before):
    assert diagnosed(message).state.startswith("w-1 is as it was") == as_before
