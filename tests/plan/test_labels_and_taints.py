import pytest

from bootstrap.plan.labels_and_taints import node_edit
from bootstrap.probe.cluster import LABELS_AND_TAINTS as RECORD
from tests.facts.recording import recorded
from tests.plan.planned import ids, step


@pytest.fixture
def cluster():
    return recorded("installed")


def node(cluster, record=None, taints=(), **labels):
    (item,) = (item for item in cluster.cluster["nodes"] if item["metadata"]["name"] == "w-1")
    item["metadata"]["labels"] |= labels
    item["metadata"]["annotations"] |= {RECORD: record} if record else {}
    item["spec"]["taints"] = [{"key": key, "effect": "NoSchedule"} for key in taints]


def commands(cluster):
    return step(cluster.plan(), "objects").details["cp-1"]


def test_only_what_kubewright_set_is_removed(cluster):
    node(cluster, "disk=ssd gpu=:NoSchedule rack=1", ["gpu", "theirs"], disk="ssd", rack="changed", team="a")
    assert commands(cluster) == [
        "label node w-1 disk-",
        "taint node w-1 gpu:NoSchedule-",
        f"annotate node w-1 --overwrite {RECORD}-",
    ]
    patches = dict(node_edit(cluster.change().roster.hosts[1]).patches())
    assert patches["label it"] == {"metadata": {"labels": {"disk": None}, "annotations": {RECORD: None}}}
    assert patches["taint it"]["spec"] == {"taints": [{"key": "theirs", "effect": "NoSchedule"}]}


def test_a_label_that_was_there_before_is_not_recorded(cluster):
    cluster.edit("w-1", "{address: w-1, labels: {team: a, disk: ssd}}")
    node(cluster, team="a")
    assert commands(cluster) == [
        f"annotate node w-1 --overwrite {RECORD}=disk=ssd",
        "label node w-1 --overwrite disk=ssd",
    ]
    node(cluster, "disk=ssd", disk="ssd")
    assert ids(cluster.plan()) == []
