import json

import pytest

from tests.checks.host_edits import add_document, add_interface, growing, only, seen, set_cluster, set_kubeadm
from tests.facts.recording import recorded


def workload(name, image, **env):
    pod = {"containers": [{"image": image, "env": [{"name": key, "value": value} for key, value in env.items()]}]}
    return {
        "apiVersion": "apps/v1",
        "kind": "DaemonSet",
        "metadata": {"name": name},
        "spec": {"template": {"spec": pod}},
    }


def settings(name, data):
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": data}


def flannel(**backend):
    config = json.dumps({"Network": "10.244.0.0/16", "Backend": backend})
    return [workload("flannel", "a.test/flannel:v1"), settings("kube-flannel-cfg", {"net-conf.json": config})]


def calico(**network):
    head = {"apiVersion": "operator.tigera.io/v1", "kind": "Installation", "metadata": {"name": "default"}}
    return [workload("operator", "a.test/tigera/operator:v1"), head | {"spec": {"calicoNetwork": network}}]


def calico_manifest(backend, **env):
    return [workload("calico-node", "calico/node:v3", **env), settings("calico-config", {"calico_backend": backend})]


def cilium(data, **env):
    return [workload("cilium", "a.test/cilium/cilium:v1", **env), settings("cilium-config", data)]


def install(documents, kube_proxy=True):
    bare = recorded("bare")
    set_cluster(bare, "network: none")
    set_kubeadm(bare, f"proxy: {{disabled: {json.dumps(not kube_proxy)}}}")
    for document in documents:
        add_document(bare, json.dumps(document))
    return bare


def ports(recording):
    return " ".join(map(str, recording.change().network.ports)).replace(" (protocol 4)", "")


REPLACING = {"kube-proxy-replacement": "true"}
ENDPOINT = {"KUBERNETES_SERVICE_HOST": "lab-api"}


def test_a_running_cluster_keeps_its_ranges():
    cluster = recorded("installed")
    cluster.edit("10.244.0.0/16", "10.9.0.0/16")
    network = cluster.change().network
    assert network.routed and not network.ports
    assert list(map(str, network.ranges)) == ["10.244.0.0/16", "10.96.0.0/12"]


def test_a_plugin_is_known_from_the_members_and_the_cluster():
    cluster = recorded("installed")
    set_cluster(cluster, "network: none")
    cluster.hosts["w-1"]["files"]["/etc/cni/net.d/05-cilium.conflist"] = '{"plugins": [{"type": "cilium-cni"}]}'
    assert not cluster.change().network.replaces_kube_proxy
    settings = {"metadata": {"name": "cilium-config"}, "data": {"kube-proxy-replacement": "true"}}
    cluster.cluster["configmaps"].append(settings)
    network = cluster.change().network
    assert (network.routed, ports(cluster), network.replaces_kube_proxy) == (False, "8472/udp 4240/tcp", True)


def test_no_network_is_expected_until_the_file_brings_one():
    bare = recorded("bare")
    set_cluster(bare, "network: none")
    assert not bare.change().network.expected
    add_document(bare, "apiVersion: v1\nkind: Namespace\nmetadata: {name: cni}")
    assert bare.change().network.expected


@pytest.mark.parametrize(
    ("documents", "wanted"),
    [
        (flannel(Type="vxlan"), "8472/udp"),
        (flannel(Type="vxlan", Port=4789), "4789/udp"),
        (flannel(Type="vxlan", Port="1; reboot"), "8472/udp"),
        (flannel(Type="wireguard"), "51820/udp"),
        (flannel(Type="host-gw"), ""),
        (calico(), "179/tcp IP-in-IP 5473/tcp"),
        (calico(bgp="Disabled", ipPools=[{"encapsulation": "VXLANCrossSubnet"}]), "4789/udp 5473/tcp"),
        (calico(ipPools=[{"encapsulation": "None"}, {"allowedUses": ["LoadBalancer"]}]), "179/tcp 5473/tcp"),
        (calico(ipPools=7, bgp=[]), "179/tcp 5473/tcp"),
        (calico_manifest("bird", CALICO_IPV4POOL_IPIP="Always"), "179/tcp IP-in-IP"),
        (calico_manifest("vxlan", CALICO_IPV4POOL_IPIP="Never"), "4789/udp"),
        (cilium({"tunnel-protocol": "geneve"}), "6081/udp 4240/tcp"),
        (cilium({"routing-mode": "native", "enable-wireguard": "true"}), "4240/tcp 51871/udp"),
        ([workload("a", "quay.io/cilium/tetragon:v1"), workload("b", "calico/ctl:v3")], ""),
    ],
)
def test_the_ports_follow_the_settings_in_the_file(documents, wanted):
    assert ports(install(documents)) == wanted


@pytest.mark.parametrize(
    ("plugin", "device", "stored", "wanted"),
    [
        ("flannel", "flannel-wg", [], "51820/udp"),
        ("calico", "vxlan.calico", [], "179/tcp IP-in-IP 4789/udp 5473/tcp"),
        ("calico", "tunl0", [settings("calico-config", {"calico_backend": "bird"})], "179/tcp IP-in-IP"),
        ("calico", "flannel.1", [settings("canal-config", {"typha_service_name": "none"})], "8472/udp"),
    ],
)
def test_the_ports_of_an_adopted_network_follow_the_cluster(plugin, device, stored, wanted):
    cluster = growing()
    set_cluster(cluster, "network: none")
    cluster.hosts["w-1"]["files"]["/etc/cni/net.d/10-a.conflist"] = json.dumps({"type": plugin})
    add_interface(cluster.hosts["w-1"], device, "10.244.1.0", 32)
    cluster.cluster["configmaps"] += stored
    assert ports(cluster) == wanted


def test_an_operators_pool_and_ciliums_default_are_held_against_the_hosts():
    bare = install(calico(ipPools=[{"cidr": "192.168.0.0/16"}]))
    add_interface(bare.hosts["w-1"], "eth1", "192.168.1.5", 24)
    assert seen(bare, "subnet-in-use") == [("blocker", "w-1")]
    bare = install(cilium({"ipam": "cluster-pool", "cluster-pool-ipv4-cidr": "10.0.0.0/8"}))
    assert {severity for severity, _ in seen(bare, "subnet-in-use")} == {"warning"}


def test_a_kernel_without_an_option_blocks_and_an_old_one_warns():
    bare = install(cilium({}))
    bare.hosts["cp-1"]["commands"]["kernel_config"] += "\n# CONFIG_BPF_JIT is not set"
    bare.hosts["w-1"]["kernel"], bare.hosts["w-2"]["kernel"] = "5.4.0-216-generic", "4.18.0-553.el8_10.x86_64"
    assert sorted(seen(bare, "cni-kernel-unfit")) == [("blocker", "cp-1"), ("warning", "w-1")]


@pytest.mark.parametrize(("kind", "count"), [("vxlan", 1), ("host-gw", 0)])
def test_vxlan_is_needed_only_where_it_is_used(kind, count):
    bare = install(flannel(Type=kind))
    bare.hosts["w-1"]["commands"]["kernel_config"] += "\n# CONFIG_VXLAN is not set"
    assert len(seen(bare, "cni-kernel-unfit")) == count


@pytest.mark.parametrize(
    ("documents", "kube_proxy", "ids"),
    [
        (flannel(), True, []),
        (flannel(), False, ["kube-proxy-missing"]),
        ([*flannel(), workload("own", "a.test/kube-proxy:v1")], False, []),
        (calico(linuxDataplane="BPF"), False, ["cni-api-address"]),
        ([*calico(linuxDataplane="BPF"), settings("kubernetes-services-endpoint", ENDPOINT)], False, []),
        (cilium(REPLACING, **ENDPOINT, KUBERNETES_SERVICE_PORT="8443"), False, ["cni-api-address"]),
        (cilium(REPLACING), True, ["kube-proxy-replaced"]),
        (cilium(REPLACING), False, ["cni-api-address"]),
        (cilium(REPLACING, KUBERNETES_SERVICE_HOST="lab-api"), False, []),
        (cilium(REPLACING, KUBERNETES_SERVICE_HOST="localhost"), False, []),
    ],
)
def test_services_need_kube_proxy_or_its_replacement(documents, kube_proxy, ids):
    findings = install(documents, kube_proxy).findings()
    assert [finding.id for finding in findings if finding.id.startswith(("kube-proxy-", "cni-"))] == ids


def test_cilium_must_follow_a_renamed_cluster():
    bare = install(cilium(REPLACING, KUBERNETES_SERVICE_HOST="old-api"), kube_proxy=False)
    assert "k8sServiceHost: lab-api" in only(bare, "cni-api-address").fix


def test_a_cni_in_the_file_beside_the_routed_network_blocks():
    bare = install(flannel())
    bare.edit("network: none\n", "")
    assert only(bare, "cni-conflict").severity == "blocker"


def test_ranges_that_no_node_would_get_block():
    ranges = {"net-conf.json": json.dumps({"Network": "10.244.0.0/16", "IPv6Network": "fd00::/56"})}
    assert (
        "fd00::/56" in only(install([flannel()[0], settings("kube-flannel-cfg", ranges)]), "cni-pool-mismatch").message
    )
    bare = install(cilium({"ipam": "kubernetes"}))
    assert seen(bare, "cni-pool-mismatch") == []
    bare.edit("podSubnet: 10.244.0.0/16", "dnsDomain: cluster.local")
    assert "no podSubnet" in only(bare, "cni-pool-mismatch").message


@pytest.mark.parametrize(("flag", "expected"), [("--ip-masq", [("blocker", "w-1")]), ("--iface=eth0", [])])
def test_flannel_needs_a_default_route_or_an_interface(flag, expected):
    daemon, config = flannel()
    daemon["spec"]["template"]["spec"]["containers"][0]["command"] = ["/opt/bin/flanneld", flag]
    bare = install([daemon, config])
    commands = bare.hosts["w-1"]["commands"]
    commands["routes"] = json.dumps([route for route in json.loads(commands["routes"]) if route["dst"] != "default"])
    assert seen(bare, "cni-interface") == expected
