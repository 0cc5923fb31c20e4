import json
from pathlib import Path

import pytest

from bootstrap.cli.main import run
from bootstrap.config.load import load_spec
from bootstrap.core.versions import Minor, Version
from bootstrap.knowledge.base import load_knowledge
from bootstrap.knowledge.network_charts import NETWORK_CHARTS

FILE = Path("cluster.yaml")


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_flags_become_a_file_that_validates(capsys):
    flags = "--name 007 --control-plane cp-[1-3] --worker w[09-10],no --worker 192.0.2.7 --kubernetes-version 1.34.3"
    flags += " --ssh-user ops --network none --pod-subnet 10.32.0.0/16 -o json"
    assert run(["init", *flags.split()]) == 0
    assert json.loads(capsys.readouterr().out)["file"] == "cluster.yaml"
    spec = load_spec(FILE)
    assert [node.address for node in spec.nodes] == ["cp-1", "cp-2", "cp-3", "w09", "w10", "no", "192.0.2.7"]
    assert (spec.cluster.name, spec.cluster.ssh.user, spec.cluster.network) == ("007", "ops", "none")
    assert (spec.version, spec.pod_subnet) == (Version(1, 34, 3), "10.32.0.0/16")
    assert run(["validate"]) == 0


@pytest.mark.parametrize("minor", [None, "1.33"])
def test_the_version_is_the_newest_known_patch(minor):
    knowledge = load_knowledge()
    assert run(["init", *(["--kubernetes-version", minor] if minor else [])]) == 0
    assert load_spec(FILE).version == knowledge.newest_patch(Minor.parse(minor) if minor else knowledge.newest_minor)


def test_the_version_may_be_typed_as_apt_prints_it():
    assert run(["init", "--kubernetes-version", "1.34.1-1.1"]) == 0
    assert load_spec(FILE).version == Version(1, 34, 1)


def test_a_bundle_is_found_from_a_file_in_another_folder_and_decides_the_version():
    Path("site").mkdir()
    assert run(["init", "-f", "site/c.yaml", "--bundle", "my: #bundle.tar"]) == 0
    spec = load_spec(Path("site/c.yaml"))
    assert (spec.cluster.bundle.resolve(), spec.version) == (Path("my: #bundle.tar").resolve(), None)


def test_a_file_is_overwritten_only_by_force(capsys):
    FILE.write_text("mine")
    assert (run(["init"]), FILE.read_text()) == (3, "mine")
    assert "--force" in capsys.readouterr().out
    assert run(["init", "--force"]) == 0
    assert load_spec(FILE).cluster.name == "my-cluster"


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--name", "My Cluster"], "DNS label"),
        (["--name", "a\nworkers: [x]"], "DNS label"),
        (["--worker", "w[3-1]"], "backwards"),
        (["--worker", "cp-1"], "same address"),
        (["--control-plane", ""], "one host or more"),
        (["--kubernetes-version", "new"], "full version"),
        (["--kubernetes-version", "1.28"], "installs need 1.31"),
        (["--network", "weave"], "routed, flannel, calico, cilium, none"),
        (["--network", "calico", "--kubernetes-version", "stable"], "give a full version"),
        (["--network", "calico", "--bundle", "b.tar"], "add --kubernetes-version"),
        (["--network", "calico", "--kubernetes-version", "new"], "full version"),
        (["--network", "flannel", "--pod-subnet", "a\n---\nb: c"], "podSubnet"),
        (["--pod-subnet", "10.96.0.0/16"], "overlaps"),
    ],
)
def test_a_bad_flag_is_wrong_usage_and_writes_nothing(flags, said, capsys):
    assert run(["init", *flags]) == 2
    assert said in capsys.readouterr().err
    assert not FILE.exists()


@pytest.mark.parametrize("address", ["192.0.2.300", "192.0.2", "192.0.2.010", "192.0.2.1.5", "192.0..2"])
def test_a_mistyped_address_is_not_taken_for_a_name(address, capsys):
    assert run(["init", "--control-plane", address]) == 2
    assert "valid IP" in " ".join(capsys.readouterr().err.replace("│", "").split())
    assert not FILE.exists()


def written(capsys, *flags):
    """The file, and what `init` found."""
    assert run(["init", "--force", "-o", "json", *flags]) == 0
    findings = {finding["id"]: finding for finding in json.loads(capsys.readouterr().out)["findings"]}
    assert run(["validate"]) == 0
    capsys.readouterr()
    return load_spec(FILE), findings


@pytest.mark.parametrize("minor", [None, "1.31", "1.33", "1.35"])
@pytest.mark.parametrize("network", NETWORK_CHARTS)
def test_a_network_is_its_chart_at_a_version_that_supports_the_release(network, minor, capsys):
    spec, findings = written(capsys, "--network", network, *(["--kubernetes-version", minor] if minor else []))
    chart, known = spec.charts[-1], NETWORK_CHARTS[network]
    assert (spec.cluster.network, spec.pod_subnet, chart.chart) == ("none", "10.244.0.0/16", known.chart)
    assert not known.table or known.table.row_of(Version.parse(chart.version)).supports(spec.version.branch)
    assert not [id for id in findings if id.startswith(("addon-", "routed-"))]
    assert spec.installs("kube-proxy") == (network != "cilium")


def test_each_chart_gets_the_clusters_ranges_and_cilium_its_endpoint(capsys):
    flags = ("--name", "007", "--pod-subnet", "10.32.0.0/16,fd00:32::/56", "--network")
    flannel, calico, cilium = (written(capsys, *flags, name)[0] for name in ("flannel", "calico", "cilium"))
    assert flannel.charts[0].values == {"podCidr": "10.32.0.0/16", "podCidrv6": "fd00:32::/56"}
    pools = calico.charts[-1].values["installation"]["calicoNetwork"]["ipPools"]
    assert [pool["cidr"] for pool in pools] == ["10.32.0.0/16", "fd00:32::/56"]
    values = cilium.charts[0].values
    assert f"{values['k8sServiceHost']}:{values['k8sServicePort']}" == cilium.endpoint
    assert (values["ipv6"], values["operator"]) == ({"enabled": True}, {"replicas": 1})
    assert "operator" not in written(capsys, "--network", "cilium", "--worker", "w-1")[0].charts[0].values


@pytest.mark.parametrize(("minor", "names"), [("1.35", ["calico"]), ("1.36", ["calico-crds", "calico"])])
def test_calicos_crds_come_first_where_they_are_a_chart_of_their_own(minor, names, capsys):
    spec, _ = written(capsys, "--network", "calico", "--kubernetes-version", minor)
    assert [chart.name for chart in spec.charts] == names


@pytest.mark.parametrize(("network", "id"), [("calico", "addon-unsupported"), ("cilium", "addon-support-unknown")])
def test_a_release_beyond_the_table_gets_the_newest_chart_and_a_finding(network, id, capsys):
    spec, findings = written(capsys, "--network", network, "--kubernetes-version", "1.99.0")
    assert spec.charts[-1].version == max(NETWORK_CHARTS[network].versions, key=Version.parse)
    assert "1.99" in findings[id]["message"]


def test_validate_names_a_chart_that_fits_once_the_release_is_edited(capsys):
    spec, _ = written(capsys, "--network", "cilium", "--kubernetes-version", "1.31")
    FILE.write_text(FILE.read_text().replace(spec.version.tag, "v1.35.0"))
    assert run(["validate"]) == 0
    assert "use version 1.19" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("flags", "ids"),
    [
        ("--control-plane 192.0.2.1 --worker 192.0.2.2,w-1", []),
        ("--control-plane 192.0.2.1 --worker 198.51.100.2", ["routed-needs-one-subnet"]),
        ("--control-plane 2001:db8::1", ["routed-needs-one-subnet"]),
        ("--pod-subnet 10.32.0.0/16,fd00:32::/56", ["routed-needs-ipv4"]),
        ("--control-plane 192.0.2.1 --worker 198.51.100.2 --network flannel", []),
    ],
)
def test_routed_is_doubted_where_the_flags_speak_against_it(flags, ids, capsys):
    assert [id for id in written(capsys, *flags.split())[1] if id.startswith("routed-")] == ids


def test_the_output_says_what_routed_cannot_do(capsys):
    assert run(["init"]) == 0
    assert "does not enforce NetworkPolicy" in capsys.readouterr().out


KUBESPRAY = """
[all]
Node1 ansible_host=192.0.2.11 ip=198.51.100.11 ansible_password=hunter2
node2 ansible_host=192.0.2.12 ansible_port=2222 node_taints="['gpu=yes:NoSchedule']" node_labels="{'rack': 7}"
etcd1 ansible_host=192.0.2.13
[bastion]
bastion ansible_host=192.0.2.1 ansible_user=jump
[kube_control_plane]
Node1
[etcd]
etcd1
[gpu]
node2
[kube_node]
Node1
[kube_node:children]
gpu
[all:vars]
ansible_user=ops
"""


def test_a_kubespray_inventory_becomes_the_hosts(capsys):
    Path("hosts.ini").write_text(KUBESPRAY)
    assert run(["init", "--from-inventory", "hosts.ini", "-o", "json"]) == 0
    findings = {finding["id"]: finding["message"] for finding in json.loads(capsys.readouterr().out)["findings"]}
    assert findings["inventory-hosts-left-out"].endswith(": etcd1")
    cluster = load_spec(FILE).cluster
    [first], [second] = cluster.control_planes, cluster.workers
    assert (first.address, first.name, first.node_ip, first.ssh.port) == ("192.0.2.11", "node1", "198.51.100.11", None)
    assert (second.ssh.port, second.labels, second.taints[0].value) == (2222, {"rack": "7"}, "yes")
    assert (cluster.ssh.user, cluster.ssh.proxy_jump) == ("ops", "jump@192.0.2.1")
    assert "hunter2" not in FILE.read_text()


@pytest.mark.parametrize(
    ("text", "id"), [("[web]\nweb-1\n", "inventory-no-control-plane"), ("[a\nb c d\n", "inventory-unreadable")]
)
def test_an_inventory_that_gives_no_cluster_is_refused(text, id, capsys):
    Path("hosts.ini").write_text(text)
    assert run(["init", "--from-inventory", "hosts.ini", "-o", "json"]) == 3
    assert [finding["id"] for finding in json.loads(capsys.readouterr().out)["findings"]] == [id]
    assert not FILE.exists()


@pytest.mark.parametrize(("flags", "untested"), [([], True), (["--kubernetes-version", "1.33"], False)])
def test_a_release_that_the_lab_never_installed_is_noted(flags, untested, capsys):
    assert run(["init", *flags, "-o", "json"]) == 0
    ids = [finding["id"] for finding in json.loads(capsys.readouterr().out)["findings"]]
    assert ("release-untested" in ids) == untested
