"""Upgrades that choose their own way."""

import pytest

from tests.e2e.driver import ids

pytestmark = [pytest.mark.lab, pytest.mark.slow]

VERSIONS = ("1.31.4", "1.32.3", "1.33.4", "1.34.3")


def cves(lab):
    return {cve["id"] for node in lab.json("status")["nodes"] for cve in node["cves"]}


def test_a_cve_with_no_fix_at_hand_in_the_minor_leads_to_the_next(new_lab):
    lab = new_lab(1, 0, versions=VERSIONS)
    lab.change("apply")
    assert "CVE-2025-0426" in cves(lab)
    assert lab.change("upgrade", "--cve", "CVE-2025-0426")["path"] == ["1.32.3"]
    assert lab.versions() == {"v1.32.3"}
    assert "CVE-2025-0426" not in cves(lab)


def test_one_command_goes_through_three_minors_and_keeps_the_operators_cordon(new_lab):
    lab = new_lab(1, 2, versions=VERSIONS)
    lab.change("apply")
    lab.kubectl("cordon", "w-2")
    report = lab.change("upgrade", "--to", "1.34.3")
    assert report["path"] == list(VERSIONS[1:])
    assert len([each for each in report["findings"] if each["id"] == "backup-saved"]) == 3
    assert lab.versions() == {"v1.34.3"}
    assert [node["metadata"]["name"] for node in lab.get("nodes")["items"] if node["spec"].get("unschedulable")] == [
        "w-2"
    ]
    assert ids(lab.json("apply", "--dry-run")) == []
