"""Clusters that lack kubeadm's add-ons, or have Windows nodes."""

from copy import deepcopy

import pytest

from bootstrap.checks.adoption import adopted_text
from bootstrap.config.cluster import Ssh
from tests.checks.host_edits import UP, node, only, seen
from tests.facts.running import running


def adopt(cluster):
    facts = cluster.facts()
    cluster.config = adopted_text(facts, {name: name for name in facts.nodes}, name=None, ssh=Ssh(), bundle=None)


@pytest.mark.parametrize(("kind", "section"), [("daemonsets", "proxy"), ("deployments", "dns")])
def test_an_upgrade_does_not_bring_back_a_removed_addon(kind, section):
    cluster = running()
    cluster.cluster[kind] = []
    assert seen(cluster, "addon-reinstalled") == []
    assert f"{section}:\n  disabled: true" in only(cluster, "addon-reinstalled", UP).fix
    adopt(cluster)
    assert cluster.spec().get("ClusterConfiguration", section, "disabled") is True
    assert seen(cluster, "addon-reinstalled", UP) == []
    steps = {step.id: step for step in cluster.plan(UP).steps}
    assert "reconfigure-store" in steps
    assert ("CoreDNSMigration" in str(steps[f"control-plane-cp-1-{UP}"].variables)) == (section == "dns")


def test_a_windows_node_is_left_out_and_blocks_nothing():
    cluster = running()
    windows = deepcopy(node(cluster, "w-2"))
    windows["metadata"] |= {"name": "win-1", "labels": {"kubernetes.io/os": "windows"}}
    cluster.cluster["nodes"].append(windows)
    adopt(cluster)
    assert [worker.address for worker in cluster.spec().cluster.workers] == ["w-1", "w-2"]
    assert seen(cluster, "node-unlisted", UP) == []
    assert (only(cluster, "node-windows").severity, only(cluster, "node-windows", UP).severity) == ("info", "warning")
