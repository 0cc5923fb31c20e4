from types import SimpleNamespace

import pytest

from bootstrap.core.versions import Version
from bootstrap.plan.goals import Upgrade
from bootstrap.probe.roster import make_roster
from bootstrap.run.status import cluster_status
from bootstrap.run.targets import route
from tests.facts.recording import knowledge
from tests.facts.running import certificate, item, running, set_kubelet, set_unready, three_control_planes, unlist

CVE = "CVE-2021-25741"
BRANCHES = [("1.19.14", "1.19.15"), ("1.20.10", "1.20.11"), ("1.21.4", "1.21.5"), ("1.22.1", "1.22.2")]


def status_of(cluster):
    return cluster_status(cluster.spec(), cluster.facts(), knowledge())


def exposed(cluster, id=CVE):
    return [node.name for node in status_of(cluster).nodes if id in (cve.id for cve in node.cves)]


def hops_of(cluster, goal, at_hand=None):
    versions = [Version.parse(each) for each in at_hand or ()]
    source = SimpleNamespace(kind="bundle" if at_hand else "online", knowledge=knowledge(), versions=lambda: versions)
    return route(cluster.spec(), make_roster(cluster.spec(), cluster.facts()), source, goal).hops


def test_a_healthy_cluster_shows_versions_etcd_and_certificates():
    status = status_of(running()).to_json()
    rows = [(n["name"], n["role"], n["health"], n["kubelet"], n["controlPlane"]) for n in status["nodes"]]
    assert rows == [
        ("cp-1", "control-plane", "healthy", "1.33.4", "1.33.4"),
        ("w-1", "worker", "healthy", "1.33.4", None),
        ("w-2", "worker", "healthy", "1.33.4", None),
    ]
    assert [(each["name"], each["leader"], each["healthy"]) for each in status["etcd"]] == [("cp-1", True, True)]
    assert (status["certificateDays"], status["endOfLife"]) == (364, "2026-06-28")


@pytest.mark.parametrize(("affected", "fixed"), BRANCHES)
def test_each_branch_is_exposed_until_its_own_fix(affected, fixed):
    assert exposed(running(affected)) == ["cp-1", "w-1", "w-2"]
    assert exposed(running(fixed)) == []


@pytest.mark.parametrize(("affected", "fixed"), BRANCHES)
def test_upgrading_for_a_cve_or_to_fixed_stays_on_the_branch(affected, fixed):
    cluster, fix = running(affected), Version.parse(fixed)
    assert hops_of(cluster, Upgrade(cves=(CVE,))) == (fix,)
    (closing,) = hops_of(cluster, Upgrade("fixed"))
    assert closing.branch == fix.branch and closing >= fix
    assert hops_of(running(fixed), Upgrade(cves=(CVE,))) == ()


def test_a_newer_minor_that_is_still_affected_is_passed_over():
    assert hops_of(running("1.21.2"), Upgrade(cves=(CVE,)), ["1.22.1", "1.22.4"]) == (Version(1, 22, 4),)


def test_cves_follow_the_running_kubelet_not_the_installed_one():
    cluster = running("1.21.5")
    cluster.hosts["w-1"]["kubelet"]["running"] = "Kubernetes v1.21.4"
    assert exposed(cluster) == ["w-1"]


def test_a_control_planes_cve_is_not_held_against_workers():
    assert exposed(running(), "CVE-2025-13281") == ["cp-1"]


def test_a_silent_host_is_told_from_a_node_that_the_file_lacks():
    cluster = running()
    unlist(cluster)
    del cluster.hosts["w-1"]
    nodes = status_of(cluster).nodes[1:]
    assert [(each.name, each.standing, each.health, str(each.kubelet)) for each in nodes] == [
        ("w-1", "unreachable", "unknown", "1.33.4"),
        ("w-2", "unlisted", "unknown", "1.33.4"),
    ]


def test_faults_and_cordons_are_shown():
    cluster = running()
    set_unready(item(cluster, "mirror_pods", "kube-scheduler-cp-1"))
    item(cluster, "nodes", "w-1")["spec"]["unschedulable"] = True
    first, worker, _ = status_of(cluster).nodes
    assert (first.health, first.problems) == ("unhealthy", ("kube-scheduler is not ready: it broke",))
    assert worker.cordon == "operator"


def test_without_the_api_nothing_is_called_healthy_and_nothing_blocks():
    cluster = running()
    cluster.cluster = None
    cluster.hosts["cp-1"]["certificates"]["/etc/kubernetes/pki/apiserver.crt"] = certificate(cluster, -2.5)
    status = status_of(cluster)
    assert {node.health for node in status.nodes} == {"unknown"}
    assert status.certificate_days == -3
    assert {"status-incomplete", "certificate-expired"} <= {f.id for f in status.findings if f.severity == "warning"}


def test_a_dead_etcd_member_is_listed_by_the_others():
    cluster = three_control_planes()
    cluster.hosts["cp-2"]["etcd"] = {"error": "connection refused"}
    members = [(each.name, each.healthy, each.leader) for each in status_of(cluster).etcd]
    assert members == [("cp-1", True, True), ("cp-2", False, False), ("cp-3", True, False)]


def test_the_next_upgrade_first_finishes_the_last():
    cluster = running()
    assert status_of(cluster).next_upgrade.version.branch == (1, 34)
    set_kubelet(cluster, "w-2", "1.32.3")
    assert str(status_of(cluster).next_upgrade.version) == "1.33.4"
