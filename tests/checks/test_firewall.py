from dataclasses import replace

import pytest

from bootstrap.checks.registry import run_checks
from bootstrap.checks.topics.firewall import every_port_was_checked
from bootstrap.model.port_checks import ports_to_check
from tests.checks.host_edits import UP, adopted, containerd, growing, only, seen, set_cluster, set_unit
from tests.facts.recording import recorded

MIRROR, API = ("10.77.0.1", 5000), ("lab-api", 6443)
FIREWALLD = {"default": "public\n", "zones": "public (active)\n  interfaces: eth0\n  ports: \n\ntrusted\n  sources: \n"}


def test_a_dropped_port_blocks_once_for_all_who_need_it():
    bare = recorded("bare")
    bare.port_checks = {(name, "10.77.0.11", 6443): "dropped" for name in ("w-1", "w-2")}
    finding = only(bare, "port-closed")
    assert finding.host == "cp-1" and "w-1, w-2" in finding.message


@pytest.mark.parametrize(("name", "port"), [("w-2", 10250), ("cp-1", 6443)])
def test_an_address_that_its_host_lacks_is_not_knocked_at_or_blamed_on_a_firewall(name, port):
    bare = recorded("bare")
    bare.edit(f"{name}]", f"{{address: {name}, nodeIP: 10.77.0.99}}]")
    bare.port_checks = {(source, "10.77.0.99", port): "unreachable" for source in bare.hosts}
    assert [(finding.id, finding.host) for finding in bare.findings() if finding.severity == "blocker"] == [
        ("node-ip-absent", name)
    ]
    assert "10.77.0.99" not in {address for targets in ports_to_check(bare.change()).values() for address, _ in targets}


@pytest.mark.parametrize("firewall", [{"firewalld": FIREWALLD}, {"ufw": "Status: active\n"}])
def test_a_firewall_that_the_plan_opens_is_no_blocker(firewall):
    bare = recorded("bare")
    bare.port_checks["w-1", "10.77.0.11", 6443] = "unreachable"
    (bare.hosts["cp-1"]["commands"] if "ufw" in firewall else bare.hosts["cp-1"]).update(firewall)
    assert seen(bare, "port-closed") == []
    prepare = next(step for step in bare.plan().steps if step.id == "prepare")
    assert any("6443/tcp" in line for line in prepare.details["cp-1"])


def test_an_adopted_hosts_firewall_is_the_operators_to_open():
    cluster = growing()
    cluster.hosts["cp-1"] = adopted().hosts["cp-1"] | {"firewalld": FIREWALLD}
    cluster.port_checks["w-2", "10.77.0.11", 6443] = "unreachable"
    assert only(cluster, "port-closed").fix.endswith("firewall-cmd --zone=public --add-port=6443/tcp --permanent")


def test_a_refusal_by_a_port_that_listens_is_a_firewall():
    cluster = growing()
    cluster.port_checks["w-2", "10.77.0.11", 6443] = "refused"
    assert seen(cluster, "port-closed") == [("blocker", "cp-1")]


@pytest.mark.parametrize(
    ("rules", "closed"),
    [
        ("-A INPUT -p tcp -m tcp --dport 10250 -j REJECT --reject-with icmp-port-unreachable", True),
        ("-A INPUT -p tcp -m multiport --dports 80,10000:11000 -j REJECT", True),
        ("-A INPUT -i lo -j ACCEPT\n-A INPUT -m state --state RELATED,ESTABLISHED -j ACCEPT\n-A INPUT -j REJECT", True),
        ('-A INPUT -m comment --comment "a -j ACCEPT" -j site\n-A site ! -s 10.1.0.0/16 -j REJECT', True),
        ("-A INPUT -s 10.77.0.0/24 -j ACCEPT\n-A INPUT -j REJECT", False),
        ("-A INPUT -j site\n-A site -i eth+ -j RETURN\n-A site -j REJECT", False),
        ("-A INPUT -m set --match-set nodes src -j ACCEPT\n-A INPUT -j REJECT", False),
        ("-A INPUT -p udp -m udp --dport 10250 -j REJECT", False),
    ],
)
def test_a_reject_rule_is_read_where_a_knock_cannot_show_it(rules, closed):
    bare = recorded("bare")
    bare.hosts["w-1"]["commands"]["iptables"] = f"-P INPUT ACCEPT\n{rules}\n"
    fix = "iptables --insert INPUT --protocol tcp --dport 10250 --jump ACCEPT"
    assert [finding.fix for finding in bare.findings(id="port-closed")] == [fix] * closed


def test_a_cnis_ports_are_opened_in_firewalld_and_ufw_and_warned_of_elsewhere():
    bare = recorded("bare")
    set_cluster(bare, "network: none\nextraImages: [quay.io/tigera/operator:v1.40.0]")
    bare.hosts["cp-1"]["commands"] |= {"ufw": "Status: active\n", "iptables": "-P INPUT DROP\n"}
    bare.hosts["w-1"]["firewalld"] = FIREWALLD
    bare.hosts["w-2"]["commands"]["iptables"] = "-P INPUT DROP\n-A INPUT -p ipencap -j ACCEPT\n"
    assert sorted((finding.host, finding.fix) for finding in bare.findings(id="cni-port-closed")) == [
        ("cp-1", "ufw allow from ADDRESS, for each other node"),
        ("w-2", "iptables --insert INPUT --protocol tcp --dport 179 --jump ACCEPT"),
        ("w-2", "iptables --insert INPUT --protocol tcp --dport 5473 --jump ACCEPT"),
    ]
    details = next(step for step in bare.plan().steps if step.id == "prepare").details
    assert all(f"ufw allow {port}/tcp" in str(details["cp-1"]) for port in (179, 5473, "30000:32767"))
    assert all(f"--add-{rule}" in str(details["w-1"]) for rule in ("port=179/tcp", "port=5473/tcp", "protocol=4"))


def test_knocks_that_were_not_tried_are_not_taken_for_open():
    change = recorded("bare").change()
    assert len(list(every_port_was_checked(replace(change, facts=replace(change.facts, port_checks={}))))) == 3


def test_with_a_bundle_hosts_knock_at_nobody_but_each_other():
    targets = ports_to_check(recorded("bare").change())
    assert {name for listed in targets.values() for name, _ in listed} == {"10.77.0.11", "10.77.0.21", "10.77.0.22"}
    assert not any(ports_to_check(recorded("installed").change()).values())


def test_a_mirror_that_does_not_answer_blocks_and_says_why():
    cluster = recorded("installed")
    cluster.online, cluster.port_checks["w-1", *MIRROR] = True, "refused"
    assert "mirror of registry.k8s.io at 10.77.0.1:5000: the connection is refused" in (
        only(cluster, "registry-unreachable", UP).message
    )


def test_pulls_are_tried_at_the_proxy_that_the_runtime_will_use():
    cluster = recorded("installed")
    cluster.online = True
    set_unit(cluster.hosts["w-1"], "containerd", "http_proxy=http://me:secret@own.test:3128")
    targets = ports_to_check(cluster.change(UP))
    assert (targets["w-1"], targets["w-2"]) == ([("own.test", 3128), API], [MIRROR, API])
    set_cluster(cluster, "proxy: {http: 'http://site.test:8080'}")
    assert ports_to_check(cluster.change(UP))["w-1"] == [("site.test", 8080), API]
    cluster.edit("8080'}", "8080', noProxy: [10.77.0.0/24]}")
    assert ports_to_check(cluster.change(UP))["w-1"] == [MIRROR, API]


def test_an_adopted_host_pulls_by_its_own_settings_and_not_the_files():
    cluster = adopted()
    cluster.online = True
    del containerd(cluster.hosts["w-2"])["files"]["/etc/containerd/certs.d/registry.k8s.io/hosts.toml"]
    targets = ports_to_check(cluster.change(UP))
    assert (targets["w-1"], targets["w-2"]) == ([API], [("registry.k8s.io", 443), API])


def test_a_runtimes_proxy_that_takes_the_clusters_traffic_blocks_a_cni_that_calls_the_api():
    bare = recorded("bare")
    set_unit(
        bare.hosts["w-1"], "containerd", '"HTTPS_PROXY=http://me:secret@proxy.test" "NO_PROXY=.site, 10.77.0.0/16"'
    )
    assert seen(bare, "proxy-in-runtime") == [("warning", "w-1")]
    set_cluster(bare, "network: none")
    finding = only(bare, "proxy-in-runtime")
    direct = "NO_PROXY=.site,10.77.0.0/16,lab-api,10.96.0.0/12,10.244.0.0/16"
    assert finding.severity == "blocker" and direct in finding.fix and "secret" not in str(finding)
    set_unit(bare.hosts["w-1"], "containerd", f"HTTPS_PROXY=http://proxy.test {direct}")
    assert seen(bare, "proxy-in-runtime") == []


def test_a_kubelet_that_would_ask_a_proxy_for_the_api_blocks():
    bare = recorded("bare")
    bare.hosts["w-1"]["files"]["/etc/default/kubelet"] = 'https_proxy="http://proxy.test"\n# no_proxy=lab-api\n'
    bare.hosts["w-2"]["files"]["/etc/default/kubelet"] = "HTTPS_PROXY=http://proxy.test\nNO_PROXY='lab-api'\n"
    assert seen(bare, "proxy-in-kubelet") == [("blocker", "w-1")]


def test_a_proxy_in_a_manifest_is_reported_with_what_it_misses():
    cluster, path = adopted(), "/etc/kubernetes/manifests/kube-apiserver.yaml"
    variables = "[{name: HTTPS_PROXY, value: 'http://proxy.test'}, {name: no_proxy, value: '10.0.0.0/8,lab-api'}]"
    files = cluster.hosts["cp-1"]["files"]
    files[path] = files[path].replace("    image:", f"    env: {variables}\n    image:")
    assert only(cluster, "proxy-in-manifest").message.endswith("misses .svc")


def test_a_host_that_could_not_try_its_connections_is_not_green():
    change = recorded("bare").change()
    reach = {key: answer for key, answer in change.facts.port_checks.items() if key[0] != "w-1"}
    found = run_checks(replace(change, facts=replace(change.facts, port_checks=reach)))
    assert [finding.host for finding in found if finding.id == "reach-unknown"] == ["w-1"]
