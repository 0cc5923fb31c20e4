"""Upgrades that choose their own way."""

import pytest

from bootstrap.config.dump import dump
from bootstrap.config.kinds import header
from tests.e2e.driver import eventually, ids
from tests.e2e.merging import merged
from tests.lab import plain

pytestmark = [pytest.mark.lab, pytest.mark.slow]

VERSIONS = ("1.31.4", "1.32.3", "1.33.4", "1.34.3")


def cves(lab):
    return {cve["id"] for node in lab.json("status")["nodes"] for cve in node["cves"]}


def assert_rehearsal_passes(lab):
    assert "rehearsal-passed" in ids(lab.change("upgrade", "--to", "1.34.3", "--dry-run", "--rehearse"), "info")


def test_a_cve_with_no_fix_at_hand_in_the_minor_leads_to_the_next(new_lab):
    lab = new_lab(1, 0, versions=VERSIONS)
    lab.change("apply")
    assert "CVE-2025-0426" in cves(lab)
    assert lab.change("upgrade", "--cve", "CVE-2025-0426")["path"] == ["1.32.3"]
    assert lab.versions() == {"v1.32.3"}
    assert "CVE-2025-0426" not in cves(lab)


def test_one_command_goes_through_three_minors_in_batches_and_keeps_the_operators_cordon(new_lab):
    lab = new_lab(1, 3, versions=VERSIONS)
    lab.edit("name: lab\n", "name: lab\nupgrade: {maxUnavailable: 2}\n")
    lab.change("apply")
    lab.kubectl("cordon", "w-2")
    assert_rehearsal_passes(lab)
    report = lab.change("upgrade", "--to", "1.34.3")
    assert report["path"] == list(VERSIONS[1:])
    drained = [step["hosts"] for step in report["steps"] if step["id"].startswith("kubelet-")]
    assert drained == [["w-1"], ["w-2", "w-3"], ["cp-1"]] * 3
    assert len([each for each in report["findings"] if each["id"] == "backup-saved"]) == 3
    assert lab.versions() == {"v1.34.3"}
    cordoned = [node["metadata"]["name"] for node in lab.get("nodes")["items"] if node["spec"].get("unschedulable")]
    assert cordoned == ["w-2"]
    assert ids(lab.json("apply", "--dry-run")) == []


def test_two_control_planes_are_reconfigured_and_an_upgrade_that_someone_left_half_way_is_finished(new_lab):
    lab, nodes = new_lab(2, 0), ("cp-1", "cp-2")
    lab.change("apply")
    flag = {"apiServer": {"extraArgs": [{"name": "event-ttl", "value": "2h"}]}}
    lab.config.write_text(merged(lab.config.read_text(), dump(header("ClusterConfiguration") | flag)))
    lab.change("apply")
    assert_rehearsal_passes(lab)
    plain.stage(nodes, "1.34.3", "/usr/local/bin")
    lab.ssh("cp-1", "kubeadm upgrade apply v1.34.3 --yes")

    report = eventually(lambda: lab.change("upgrade", "--to", "1.34.3", "--dry-run"))
    assert [step["hosts"] for step in report["steps"] if step["id"].startswith("control-plane-")] == [["cp-2"]]
    lab.change("upgrade", "--to", "1.34.3")
    for node in nodes:
        assert lab.versions(on=node) == {"v1.34.3"}
        assert "--event-ttl=2h" in lab.ssh(node, "ps -ww -C kube-apiserver -o args=").stdout
