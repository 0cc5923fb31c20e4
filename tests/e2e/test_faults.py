"""Each fault is named by the dry-run, and gone once its own fix is done. With some waived, the run really fails."""

import importlib
import pkgutil

import pytest

from tests.e2e import faults
from tests.e2e.driver import eventually, ids

pytestmark = [pytest.mark.lab, pytest.mark.slow]

FAULTS = [
    fault
    for module in pkgutil.iter_modules(faults.__path__)
    for fault in getattr(importlib.import_module(f"{faults.__name__}.{module.name}"), "FAULTS", ())
]
UPGRADE = ("upgrade", "--to", "1.34.3")


def cases(on, harmful=False):
    chosen = [fault for fault in FAULTS if fault.on == on and (fault.harm or not harmful)]
    return pytest.mark.parametrize("fault", chosen, ids=[fault.finding for fault in chosen])


def found(lab, fault, command):
    def named():
        report = lab.json(*command, "--dry-run")
        assert fault.finding in ids(report), report["findings"]
        return [each for each in report["findings"] if each["id"] == fault.finding]

    fault.stage(lab)
    return eventually(named, 60)


def mend(lab, fault, findings, command):
    for finding in findings:
        if fault.repair:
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
    mend(bare_hosts, fault, found(bare_hosts, fault, ["apply"]), ["apply"])


def test_after_every_fix_the_install_succeeds(bare_hosts):
    bare_hosts.change("apply")
    assert bare_hosts.versions() == {"v1.33.4"}
    bare_hosts.change("reset")


@cases("cluster")
def test_a_fault_of_a_cluster_is_named_and_its_fix_works(cluster, fault):
    mend(cluster, fault, found(cluster, fault, UPGRADE), UPGRADE)


def test_after_every_fix_the_upgrade_succeeds(last_use_of_cluster):
    last_use_of_cluster.change(*UPGRADE)
    assert last_use_of_cluster.versions() == {"v1.34.3"}


@cases("cluster", harmful=True)
def test_a_waived_fault_really_does_harm(last_use_of_cluster, fault):
    lab = last_use_of_cluster
    found(lab, fault, UPGRADE)
    waivers = [f"--ignore={each}" for each in ids(lab.json(*UPGRADE, "--dry-run"))]
    fault.harm(lab, lab.json(*UPGRADE, "--yes", *waivers))
