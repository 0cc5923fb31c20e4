"""What a kubelet holds against its host only after it has reached the runtime."""

import json

import pytest

from tests.checks.host_edits import set_cluster
from tests.checks.settings_samples import say
from tests.facts.recording import recorded

STATIC_MEMORY = {"memoryManagerPolicy": "Static", "reservedMemory": [{"numaNode": 1, "limits": {"memory": "100Mi"}}]}


def cluster_with(recording="installed", **fields):
    """Its hosts have 4 CPUs in one NUMA node; w-2 has twice that."""
    cluster = recorded(recording)
    for address, host in cluster.hosts.items():
        cpus, nodes = ("0-7", "0-1") if address == "w-2" else ("0-3", "0")
        host["files"] |= {"/sys/devices/system/cpu/online": f"{cpus}\n", "/sys/devices/system/node/online": nodes}
    say(cluster, "KubeletConfiguration", **fields)
    return cluster


def hosts_with(cluster, id):
    return [item.host for item in cluster.findings(id=id)]


@pytest.mark.parametrize("recording", ["bare", "installed"])
@pytest.mark.parametrize(
    ("fields", "hosts"),
    [
        ({"kubeReserved": {"cpu": "2"}, "systemReserved": {"cpu": "2"}}, []),
        ({"kubeReserved": {"cpu": "2"}, "systemReserved": {"cpu": "2001m"}}, ["cp-1", "w-1"]),
        ({"kubeReserved": {"cpu": "64"}, "reservedSystemCPUs": "0,3"}, []),
        ({"reservedSystemCPUs": "3-4"}, ["cp-1", "w-1"]),
        ({"systemReserved": {"memory": "9Ti"}}, ["cp-1", "w-1", "w-2"]),
        ({"kubeReserved": {"memory": "1Gi"}, "evictionHard": {"memory.available": "99.9%"}}, ["cp-1", "w-1", "w-2"]),
        ({"kubeReserved": {"memory": "1Gi"}, "evictionHard": {"memory.available": "100%"}}, []),
        ({"kubeReserved": {"ephemeral-storage": "9Pi"}}, ["cp-1", "w-1", "w-2"]),
        (STATIC_MEMORY, ["cp-1", "w-1"]),
        ({"maxPods": 5}, ["cp-1"]),
        ({"podsPerCore": 1}, ["cp-1"]),
    ],
)
def test_settings_are_held_against_each_host(recording, fields, hosts):
    assert hosts_with(cluster_with(recording, **fields), "kubelet-exceeds-host") == hosts


@pytest.mark.parametrize("recording", ["bare", "installed"])
def test_a_pool_and_a_flag_outrank_the_clusters_field(recording):
    cluster = cluster_with(recording, kubeReserved={"cpu": "6"})
    cluster.edit("- w-1", "- {address: w-1, pool: small}")
    set_cluster(cluster, "pools: {small: {kubelet: {kubeReserved: {cpu: '1'}}}}")
    assert hosts_with(cluster, "kubelet-exceeds-host") == ["cp-1"]
    flags = [{"name": "kube-reserved", "value": "cpu=1"}]
    say(cluster, "InitConfiguration", nodeRegistration={"kubeletExtraArgs": flags})
    assert not hosts_with(cluster, "kubelet-exceeds-host")


def test_a_pools_new_cpu_policy_needs_the_old_checkpoint_gone():
    cluster, path = recorded("installed"), "/var/lib/kubelet/cpu_manager_state"
    cluster.edit("[w-1, w-2]", "[{address: w-1, pool: pinned}, {address: w-2, pool: pinned}]")
    set_cluster(cluster, "pools: {pinned: {kubelet: {cpuManagerPolicy: static, reservedSystemCPUs: '0'}}}")
    for address, policy in (("w-1", "none"), ("w-2", "static")):
        cluster.hosts[address]["files"][path] = json.dumps({"policyName": policy})
    (stale,) = cluster.findings(id="kubelet-checkpoint-stale")
    assert stale.host == "w-1" and stale.fix.endswith(f"rm {path}")


def test_a_damaged_checkpoint_matters_once_the_kubelet_is_to_restart():
    for fields, hosts in (({}, []), ({"maxPods": 60}, ["w-1"])):
        cluster = cluster_with(**fields)
        cluster.hosts["w-1"]["files"]["/var/lib/kubelet/memory_manager_state"] = '{"policyName":"None"'
        assert hosts_with(cluster, "kubelet-checkpoint-stale") == hosts


@pytest.mark.parametrize(("port", "hosts"), [(6443, ["cp-1"]), (10248, []), (10299, [])])
def test_a_members_new_port_must_be_free(port, hosts):
    assert hosts_with(cluster_with(healthzPort=port), "port-in-use") == hosts


@pytest.mark.parametrize(("share", "hosts"), [("1%", []), ("99.9%", ["cp-1", "w-1", "w-2"])])
def test_a_members_new_threshold_is_held_against_its_free_disk(share, hosts):
    assert hosts_with(cluster_with(evictionHard={"nodefs.available": share}), "disk-pressure") == hosts


@pytest.mark.parametrize("fields", [{"resolvConf": "/run/a"}, {"imageServiceEndpoint": "unix:///run/a"}])
def test_a_path_that_a_members_new_setting_names_must_be_there(fields):
    cluster = cluster_with(**fields)
    cluster.hosts["w-1"]["paths"].append("/run/a")
    assert hosts_with(cluster, "component-file-missing") == ["cp-1", "w-2"]


def test_a_new_mode_of_kube_proxy_is_held_against_the_members_kernels():
    cluster = recorded("installed")
    cluster.hosts["w-1"]["kernel_config"] = "CONFIG_NF_TABLES=y"
    cluster.edit("mode: nftables", "mode: ipvs")
    assert "w-1" in hosts_with(cluster, "proxy-mode-unsupported")
