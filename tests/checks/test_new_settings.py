"""Settings with which a program starts, and the cluster then stops working."""

import pytest

from tests.checks.host_edits import UP, seen
from tests.checks.settings_samples import args, say
from tests.facts.recording import recorded

NODES = ["cp-1", "w-1", "w-2"]


def blocked(cluster, id, *hops):
    return [host for severity, host in seen(cluster, id, *hops) if severity == "blocker"]


def waiting(flag, host="cp-1"):
    cluster = recorded("installed")
    cluster.hosts[host]["files"]["/etc/default/kubelet"] = f"KUBELET_EXTRA_ARGS={flag}\n"
    return cluster


@pytest.mark.parametrize(
    ("fields", "hosts"),
    [
        ({"staticPodPath": "/etc/other"}, ["cp-1"]),
        ({"staticPodPath": "/etc/kubernetes/manifests/"}, []),
        ({"podPidsLimit": 1}, NODES),
        ({"podPidsLimit": -1, "runtimeRequestTimeout": "15m"}, []),
        ({"runtimeRequestTimeout": "1ms"}, NODES),
        ({"contentType": "other"}, []),
    ],
)
def test_a_kubelet_that_could_not_work_blocks(fields, hosts):
    cluster = recorded("installed")
    say(cluster, "KubeletConfiguration", **fields)
    assert blocked(cluster, "kubelet-cannot-work") == hosts


def test_a_flag_that_waits_on_the_host_counts_once_its_kubelet_restarts():
    cluster = waiting("--pod-manifest-path=other")
    assert (blocked(cluster, "kubelet-cannot-work"), blocked(cluster, "kubelet-cannot-work", UP)) == ([], ["cp-1"])
    say(cluster, "KubeletConfiguration", maxPods=100)
    assert blocked(cluster, "kubelet-cannot-work") == ["cp-1"]


def test_a_waiting_flag_that_no_sandbox_can_try_stays_unproven():
    cluster = waiting("--runtime-cgroups=/other")
    say(cluster, "KubeletConfiguration", maxPods=100)
    assert cluster.plan().untried == ("kubelet --runtime-cgroups",)


@pytest.mark.parametrize(("flags", "count"), [({"wal_dir": "/other"}, 1), ({"data_dir": "/var/lib/etcd"}, 0)])
def test_a_running_etcd_keeps_its_folders(flags, count):
    cluster = recorded("installed")
    say(cluster, etcd={"local": args(**flags)})
    assert len(blocked(cluster, "etcd-folder-changed")) == count


@pytest.mark.parametrize(("types", "count"), [("other", 1), ("application/vnd.kubernetes.protobuf,other", 0)])
def test_kube_proxy_must_accept_an_answer(types, count):
    cluster = recorded("installed")
    say(cluster, "KubeProxyConfiguration", clientConnection={"acceptContentTypes": types})
    assert len(blocked(cluster, "config-value-refused")) == count


def test_a_kubelet_is_asked_for_its_health_where_it_will_answer():
    cluster = waiting("--healthz-port=20496", "w-1")
    say(cluster, "KubeletConfiguration", healthzPort=10399)
    steps = {step.id: step.variables for step in cluster.plan().steps}
    for host, ports in (("w-1", ["20496", "20496"]), ("w-2", ["10399", "10248"])):
        task = steps[f"reconfigure-kubelet-{host}"][host]["kubelet"]
        assert [task["health"], task["health_before"]] == [f"http://127.0.0.1:{port}/healthz" for port in ports]


@pytest.mark.parametrize("facts", ["bare", "installed"])
@pytest.mark.parametrize(
    ("conntrack", "hosts"), [({"maxPerCore": 10}, ["w-1"]), ({"maxPerCore": 10, "min": 262144}, []), ({}, [])]
)
def test_a_conntrack_limit_that_a_host_cannot_set_blocks(facts, conntrack, hosts):
    cluster = recorded(facts)
    cluster.hosts["w-1"]["fixed_conntrack_max"] = 262144
    say(cluster, "KubeProxyConfiguration", conntrack={"maxPerCore": 0} | conntrack)
    assert blocked(cluster, "conntrack-limit-fixed") == hosts
