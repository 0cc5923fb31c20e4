"""A changed file reaches the running cluster; a change that breaks a component is put back."""

import pytest

from tests.e2e.driver import eventually
from tests.e2e.merging import say

pytestmark = [pytest.mark.lab, pytest.mark.slow]

NODES = ("cp-1", "w-1", "w-2")
FILES = "/etc/kubernetes/manifests/*.yaml /var/lib/kubelet/config.yaml /var/lib/kubelet/kubeadm-flags.env"


@pytest.fixture
def lab(cluster):
    original = cluster.config.read_text()
    yield cluster
    cluster.config.write_text(original)
    apply(cluster)


def flag(name, value):
    return [{"name": name, "value": value}]


def apply(lab):
    report = lab.json("apply", "--yes")
    assert report["ok"], report
    again = lab.json("apply", "--dry-run")
    assert not again["steps"]
    assert not [each for each in again["findings"] if each["id"].startswith("drift")]
    return report


def stored(lab):
    names = ("kubeadm-config", "kubelet-config", "kube-proxy")
    return {name: lab.get("configmap", "-nkube-system", name)["data"] for name in names}


def running(lab, node, program):
    """The command line of the process itself."""
    script = f'for p in /proc/[0-9]*; do [ "$(cat $p/comm)" = {program[:15]} ] && tr "\\0" " " < $p/cmdline; done; true'
    return lab.ssh(node, script).stdout


def capacities(lab):
    return [lab.get("node", node)["status"]["capacity"]["pods"] for node in NODES]


def test_control_plane_settings_reach_the_running_components_and_are_stored(lab):
    volume = {"name": "audit", "hostPath": "/var/log/audit", "mountPath": "/audit", "pathType": "DirectoryOrCreate"}
    api = {"extraArgs": flag("event-ttl", "2h"), "extraVolumes": [volume], "certSANs": ["api.example.com"]}
    say(lab, apiServer=api, etcd={"local": {"extraArgs": flag("quota-backend-bytes", "4294967296")}})
    apply(lab)
    assert "--event-ttl=2h" in running(lab, "cp-1", "kube-apiserver")
    assert "--quota-backend-bytes=4294967296" in running(lab, "cp-1", "etcd")
    lab.kubectl("get", "--raw", "/readyz", "--tls-server-name=api.example.com")
    assert all(each in stored(lab)["kubeadm-config"]["ClusterConfiguration"] for each in ("event-ttl", "/audit"))


def test_kubelet_and_kube_proxy_settings_reach_every_node(lab):
    say(lab, "KubeletConfiguration", maxPods=77)
    say(lab, "InitConfiguration", nodeRegistration={"kubeletExtraArgs": flag("v", "1")})
    say(lab, "KubeProxyConfiguration", metricsBindAddress="127.0.0.1:10299")
    apply(lab)
    eventually(lambda: capacities(lab) == ["77"] * 3)
    assert "maxPods: 77" in stored(lab)["kubelet-config"]["kubelet"]
    for node in NODES:
        assert "--v=1" in running(lab, node, "kubelet")
        lab.ssh(node, "python3 -c \"import socket; socket.create_connection(('127.0.0.1', 10299))\"")


@pytest.mark.parametrize(
    ("kind", "fields", "cause"),
    [
        ("ClusterConfiguration", {"apiServer": {"extraArgs": flag("goaway-chance", "0.5")}}, "goaway-chance"),
        ("KubeletConfiguration", {"showHiddenMetricsForVersion": "0.1"}, "hidden-metrics"),
        ("KubeProxyConfiguration", {"showHiddenMetricsForVersion": "0.1"}, "kube-proxy"),
    ],
)
def test_a_setting_that_breaks_the_first_node_is_put_back_and_stops_the_run(lab, kind, fields, cause):
    def state():
        return stored(lab), [lab.ssh(node, f"cat {FILES}", check=False).stdout for node in NODES]

    before = state()
    say(lab, kind, **fields)
    report = lab.json("apply", "--yes")
    (failure,) = report["failures"]
    assert "put back" in failure["cause"]
    assert cause in failure["cause"]
    assert state() == before


def test_a_killed_reconfigure_is_finished_by_the_same_command(lab):
    say(lab, "KubeletConfiguration", maxPods=78)
    with lab.start("kubewright", "apply", "--yes") as process:
        eventually(lambda: "maxPods: 78" in lab.ssh("w-1", "cat /var/lib/kubelet/config.yaml").stdout)
        process.kill()
    assert "maxPods" not in stored(lab)["kubelet-config"]["kubelet"]
    eventually(lambda: "lock-held" not in [each["id"] for each in lab.json("apply", "--dry-run")["findings"]])
    apply(lab)
    eventually(lambda: capacities(lab) == ["78"] * 3)


def test_a_changed_subnet_blocks(lab):
    say(lab, networking={"podSubnet": "10.99.0.0/16"})
    report = lab.json("apply", "--yes")
    assert "setting-fixed" in [each["id"] for each in report["findings"]]
    assert not report["ok"]
    assert not report["steps"]
