from pathlib import Path

import pytest

from bootstrap.jobs.rehearsal import verdict, verified
from bootstrap.run.events import Failed, Outcome
from tests.facts.recording import recorded

DONE = Outcome("done")


def judged(*reports, outcome=DONE, recording=None):
    return verdict((recording or recorded("installed")).plan("1.34.3"), {"cp-1": list(reports)}, outcome)


def test_what_is_out_of_reach_is_listed_beside_the_pass():
    result = judged({"kind": "unchecked", "text": "the aggregated APIs metrics.k8s.io"})
    assert [(entry.id, entry.severity) for entry in result] == [
        ("rehearsal-unchecked", "info"),
        ("rehearsal-passed", "info"),
    ]


def test_a_refusal_blocks_with_the_programs_own_words_made_safe():
    text = "bad \x1b[2J https://ops:hunter2@proxy"
    (result,) = judged({"kind": "refused", "component": "kube-apiserver", "version": "1.34.3", "text": text})
    assert (result.id, result.severity, result.host) == ("rehearsal-refused", "blocker", "cp-1")
    assert "bad" in result.message and "\x1b" not in result.message and "hunter2" not in result.message


def test_an_unreadable_object_is_named_with_its_key():
    place = {"object": ["v1", "Secret", "default", "old"], "key": "/registry/secrets/default/old"}
    (result,) = judged({"kind": "unreadable", "version": "1.34.3", "text": "no key", **place})
    assert str(result.object) == "Secret/default/old" and place["key"] in result.fix


def test_a_rehearsal_that_did_not_finish_is_no_pass():
    failure = Failed("rehearse", "w-1", "it needs 350 MiB in /var/lib", "", "", "", "w-1.log")
    (result,) = judged(outcome=Outcome("failed", (failure,)))
    assert (result.id, result.host) == ("rehearsal-incomplete", "w-1") and "350 MiB" in result.message
    assert [entry.id for entry in judged({"kind": "incomplete", "text": "no space"})] == ["rehearsal-incomplete"]


def test_a_control_plane_that_was_not_tried_is_a_warning():
    recording = recorded("installed")
    del recording.hosts["cp-1"]["files"]["/etc/kubernetes/manifests/etcd.yaml"]
    assert "rehearsal-no-copy" in [entry.id for entry in judged(recording=recording)]


@pytest.mark.parametrize(
    ("reports", "expected"),
    [
        ([{"kind": "read", "text": "9 objects"}], [("backup-verified", "info")]),
        ([{"kind": "refused", "component": "etcd", "text": "bad page"}], [("backup-not-verified", "blocker")]),
        ([{"kind": "unreadable", "object": ["v1", "Secret"], "text": "no key"}], [("backup-not-verified", "blocker")]),
        ([{"kind": "unchecked", "text": "KMS"}], [("rehearsal-unchecked", "info"), ("backup-not-verified", "blocker")]),
    ],
)
def test_a_backup_is_verified_only_if_its_objects_were_read(reports, expected):
    assert [(item.id, item.severity) for item in verified(Path("b.tar"), "cp-1", reports)] == expected
