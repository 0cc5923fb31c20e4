"""The recordings have no virtual IP, so its manifests are as a plan writes them."""

from dataclasses import replace

import pytest
import yaml

from bootstrap.checks.config.network import network_findings
from bootstrap.checks.registry import run_checks
from bootstrap.core.findings import Blocked
from bootstrap.jobs.maintenance import plan_remove, plan_renewal
from bootstrap.model.host_settings import questions
from bootstrap.plan.goals import Remove
from bootstrap.probe.host import SettingsFacts
from playbooks.module_utils.kw_kube import KUBE_VIP
from tests.checks.host_edits import set_cluster, set_kubeadm
from tests.facts.recording import recorded
from tests.facts.running import found
from tests.plan.planned import HAPROXY, balanced, blocking, ids, step

ADDRESS = "10.77.0.200"


def wanting(cluster, address=ADDRESS):
    set_cluster(cluster, f"virtualIP: {address}")
    return cluster


def holding():
    cluster = wanting(balanced())
    for host, given in step(cluster.plan(), "virtual-ip").variables.items():
        cluster.hosts[host]["files"][str(KUBE_VIP)] = given["virtual_ip"]["manifest"]
    return cluster


def test_workers_move_from_haproxy_once_the_address_answers():
    plan = wanting(balanced()).plan()
    assert ids(plan).index("reconfigure-cp-3") < ids(plan).index("virtual-ip") < ids(plan).index("endpoint")
    worker = step(plan, "endpoint").variables["w-1"]
    assert (worker["endpoint"]["hosts_line"], worker["configure"]["remove"]) == (f"{ADDRESS} lab-api", [HAPROXY])


@pytest.mark.parametrize(("endpoint", "kubeconfig"), [("lab-api", "admin"), (ADDRESS, "super-admin")])
def test_an_init_through_the_address_needs_the_super_admin_until_it_is_done(endpoint, kubeconfig):
    def mounted(id):
        pod = yaml.safe_load(step(plan, id).variables["cp-1"]["virtual_ip"]["manifest"])
        return pod["spec"]["volumes"][0]["hostPath"]["path"]

    cluster = wanting(recorded("bare"))
    set_kubeadm(cluster, f"controlPlaneEndpoint: {endpoint}:6443")
    cluster.port_checks = {(host, ADDRESS, 6443): "unreachable" for host in cluster.hosts}
    plan = cluster.plan()
    assert mounted("virtual-ip-first") == f"/etc/kubernetes/{kubeconfig}.conf"
    assert (mounted("virtual-ip"), blocking(plan)) == ("/etc/kubernetes/admin.conf", [])


def test_a_new_image_goes_to_one_control_plane_at_a_time():
    cluster = holding()
    assert not [id for id in ids(cluster.plan()) if id.startswith("virtual-ip")]
    cluster.edit("haproxyImage", "kubeVipImage: example.com/kube-vip:2, haproxyImage")
    assert [id for id in ids(cluster.plan()) if id.startswith("virtual-ip")] == [f"virtual-ip-cp-{n}" for n in "123"]


def test_it_leaves_a_control_plane_before_that_is_upgraded_or_removed():
    order = ids(holding().plan("1.34.3"))
    assert order[order.index("control-plane-cp-2-1.34.3") - 1] == "out-cp-2-1.34.3-virtual-ip"
    order = ids(plan_remove(holding().change(), Remove("cp-2")))
    assert order.index("virtual-ip-remove") < order.index("forget")


def test_an_address_in_use_or_on_another_subnet_blocks():
    change = wanting(recorded("bare")).change()
    assert questions(change) == {"cp-1": [{}, [], [], [], [], [ADDRESS, "eth0"]]}
    answers = {"cp-1": SettingsFacts(refusals={"virtualIP": "02:00:00:00:00:09"})}
    findings = run_checks(replace(change, facts=replace(change.facts, host_settings=answers)))
    assert ["02:00:00:00:00:09" in item.message for item in findings if item.id == "virtual-ip-taken"] == [True]
    assert "the host w-1" in found(wanting(recorded("bare"), "10.77.0.21"), "virtual-ip-taken")[0].message
    for address in ("192.0.2.5", "10.77.0.255"):
        assert "10.77.0.0/24" in found(wanting(recorded("bare"), address), "virtual-ip-off-subnet")[0].message
    assert questions(holding().change()) == {}


def test_a_dropped_address_blocks_and_goes_last_when_that_is_waived():
    cluster = holding()
    cluster.edit(f"virtualIP: {ADDRESS}", "")
    del cluster.hosts["w-1"]["files"][HAPROXY]
    assert blocking(plan := cluster.plan()) == ["virtual-ip-in-use"]
    assert ids(plan).index("endpoint") < ids(plan).index("virtual-ip-remove")


@pytest.mark.parametrize("text", ["2001:db8::5", "10.77.0.200/24", "api.example.com", "127.0.0.1"])
def test_what_is_no_ipv4_address_gets_its_line(text):
    with pytest.raises(Blocked) as blocked:
        wanting(recorded("bare"), text).spec()
    assert [(bool(fault.line), bool(fault.fix)) for fault in blocked.value.findings] == [(True, True)]


def test_an_address_among_the_pods_is_refused_with_no_host():
    assert [fault.id for fault in network_findings(wanting(recorded("bare"), "10.244.0.5").spec())] == [
        "config-subnet-overlap"
    ]


def test_a_removal_keeps_to_the_address_that_the_hosts_have():
    plan = plan_remove(wanting(balanced()).change(), Remove("w-2"))
    assert "endpoint" not in ids(plan)


def test_a_renewal_after_expiry_restarts_kube_vip():
    cluster = holding()
    for host in ("cp-1", "cp-2", "cp-3"):
        cluster.hosts[host]["api"]["error"] = "certificate has expired"
    assert [id for id in ids(plan_renewal(cluster.change())) if "virtual-ip" in id] == [
        f"renewed-cp-{number}-virtual-ip" for number in "123"
    ]
