"""Each fault is named by the dry-run, and gone once its own fix is done. With some waived, the run really fails."""

import importlib
import json
import pkgutil

import pytest

from bootstrap.probe.host import STATE
from tests.e2e import faults
from tests.e2e.driver import eventually, ids

pytestmark = [pytest.mark.lab, pytest.mark.slow]

FAULTS = [
    fault
    for module in pkgutil.iter_modules(faults.__path__)
    for fault in getattr(importlib.import_module(f"{faults.__name__}.{module.name}"), "FAULTS", ())
]
SETTINGS = [fault for fault in FAULTS if fault.holds]
UPGRADE = ("upgrade", "--to", "1.34.3")


def cases(on):
    chosen = [fault for fault in FAULTS if fault.on == on]
    return pytest.mark.parametrize("fault", chosen, ids=[fault.finding for fault in chosen])


def found(lab, fault, command):
    def named():
        report = lab.json(*command, "--dry-run")
        assert {fault.finding, *fault.brings} <= set(ids(report)), report["findings"]
        # A fault that restarts a static pod unsettles the control plane for a while.
        unsettled = {"node-unhealthy", "mirror-pod-missing"} - {fault.finding, *fault.brings}
        assert not unsettled & set(ids(report)), report["findings"]
        return [each for each in report["findings"] if each["severity"] == "blocker"]

    fault.stage(lab)
    return eventually(named)


def apply_fixes(lab, fault, findings, command):
    for finding in (finding for finding in findings if finding["id"] not in fault.brings):
        if fault.repair and finding["id"] == fault.finding:
            fault.repair(lab, finding)
        elif finding["fix"].startswith("kubewright "):
            lab.run("sh", "-c", f"{finding['fix']} --yes")
        else:
            lab.ssh(finding["host"] or "cp-1", finding["fix"])

    def green():
        report = lab.json(*command, "--dry-run")
        assert [each for each in report["findings"] if each["severity"] == "blocker"] == []
        return report["ok"]

    eventually(green, 90)
    if fault.tidy:
        fault.tidy(lab)


@cases("bare")
def test_a_fault_of_a_bare_host_is_named_and_its_fix_works(bare_hosts, fault):
    apply_fixes(bare_hosts, fault, found(bare_hosts, fault, ["apply"]), ["apply"])


def test_after_every_fix_the_install_succeeds(bare_hosts):
    bare_hosts.change("apply")
    assert bare_hosts.versions() == {"v1.33.4"}
    bare_hosts.change("reset")


def waived_upgrade(lab):
    waivers = [f"--ignore={each}" for each in ids(lab.json(*UPGRADE, "--dry-run"))]
    assert waivers
    return lab.json(*UPGRADE, "--yes", *waivers)


@cases("cluster")
def test_a_fault_of_a_cluster_is_named_and_its_fix_works(fixed_cluster, fault):
    findings = found(fixed_cluster, fault, UPGRADE)
    if fault.stops:
        assert fault.stops in str(waived_upgrade(fixed_cluster)["error"])
        assert "upgrade" not in json.loads(fixed_cluster.ssh("cp-1", f"cat {STATE}").stdout)["begun"]
    apply_fixes(fixed_cluster, fault, findings, UPGRADE)


def test_after_every_fix_the_upgrade_succeeds_and_keeps_the_settings(fixed_cluster):
    fixed_cluster.change(*UPGRADE)
    assert fixed_cluster.versions() == {"v1.34.3"}
    assert [fault.name for fault in SETTINGS if not fault.holds(fixed_cluster)] == []


def test_with_the_findings_waived_drains_fail_and_settings_are_lost(last_use_of_cluster):
    lab = last_use_of_cluster
    for fault in SETTINGS:
        fault.stage(lab)
    for fault in (fault for fault in FAULTS if fault.stops_drain):
        found(lab, fault, UPGRADE)
        assert fault.stops_drain in str(waived_upgrade(lab)["error"])
        assert "SchedulingDisabled" not in lab.kubectl("get", "nodes").stdout
        fault.tidy(lab)
    assert waived_upgrade(lab)["ok"]
    assert [fault.name for fault in SETTINGS if fault.holds(lab)] == []
