"""Edits to the DaemonSet kube-proxy and the Deployment coredns."""

import pytest

from tests.checks.host_edits import set_cluster
from tests.facts.recording import recorded
from tests.facts.running import NEXT, found, item, running

KINDS = {"kube-proxy": "daemonsets", "coredns": "deployments"}
MASTER = {"key": "node-role.kubernetes.io/master", "effect": "NoSchedule"}


def parts(cluster, name, manager="kubectl-edit"):
    workload = item(cluster, KINDS[name], name)
    workload["metadata"]["managedFields"] += [{"manager": manager}] * bool(manager)
    pod = workload["spec"]["template"]["spec"]
    return workload["spec"], pod, pod["containers"][0]


def drift(cluster, *hops):
    return [finding for finding in found(cluster, "drift", *hops) if finding.object]


@pytest.mark.parametrize("name", ["installed", "upgraded"])
def test_a_recorded_cluster_has_none_after_scaling_and_restarts(name):
    cluster = recorded(name)
    for addon in KINDS:
        parts(cluster, addon)[0]["template"]["metadata"]["annotations"] = {"kubectl.kubernetes.io/restartedAt": "now"}
    parts(cluster, "coredns")[0]["replicas"] = 5
    parts(cluster, "kube-proxy")[2]["env"].append({"name": "HTTPS_PROXY", "value": "http://proxy.test"})
    assert drift(cluster) == []


@pytest.mark.parametrize("tolerations", [lambda now: [now[0], MASTER], lambda now: [now[0], MASTER, now[1]]])
def test_what_older_releases_wrote_is_no_edit(tolerations):
    cluster = running("1.21.2")
    spec, pod, _ = parts(cluster, "kube-proxy")
    pod["tolerations"].insert(0, {"key": "CriticalAddonsOnly", "operator": "Exists"})
    del spec["updateStrategy"]["rollingUpdate"]["maxSurge"]
    _, pod, container = parts(cluster, "coredns")
    del pod["affinity"]
    pod["tolerations"] = tolerations(pod["tolerations"])
    container["securityContext"]["capabilities"]["drop"] = ["all"]
    container["image"] = "k8s.gcr.io/coredns/coredns:v1.8.0"
    assert drift(cluster, "1.22.4") == []


@pytest.mark.parametrize(
    ("name", "field", "edit"),
    [
        ("kube-proxy", "command", lambda pod, container: container["command"].append("--v=4")),
        ("kube-proxy", "resources", lambda pod, container: container.update(resources={"limits": {"cpu": "1"}})),
        ("kube-proxy", "containers", lambda pod, container: pod["containers"].append({"name": "exporter"})),
        ("coredns", "nodeSelector", lambda pod, container: pod["nodeSelector"].update(pool="infra")),
        ("coredns", "image", lambda pod, container: container.update(image="site.test/coredns:v1.12.0")),
    ],
)
def test_an_edit_blocks_the_upgrade_that_would_lose_it(name, field, edit):
    cluster = running()
    edit(*parts(cluster, name)[1:])
    (finding,) = drift(cluster, NEXT)
    assert (finding.severity, finding.object.name) == ("blocker", name) and f"in {field}:" in finding.message
    assert ("corednsdeployment" in finding.fix) == (name == "coredns")
    assert [finding.severity for finding in drift(cluster)] == ["warning"]


def test_a_removal_is_found_though_it_leaves_no_manager():
    cluster = running()
    del parts(cluster, "coredns", manager=None)[2]["resources"]["limits"]
    assert "in resources:" in drift(cluster, NEXT)[0].message


def test_a_field_that_only_kubeadm_can_have_written_is_no_edit():
    cluster = running()
    parts(cluster, "coredns", manager=None)[1]["hostUsers"] = False
    assert drift(cluster, NEXT) == []


def test_a_new_setting_of_kube_proxy_rewrites_its_daemon_set():
    cluster = running()
    parts(cluster, "kube-proxy")[2]["command"].append("--v=4")
    cluster.edit("mode: nftables", "mode: iptables")
    assert [finding.severity for finding in drift(cluster)] == ["blocker"]


def test_an_edit_that_a_patch_brings_back_or_that_kubeadm_leaves_alone_is_kept():
    patched, listed, disabled = running(), running(), running()
    path, patch = "/etc/p/corednsdeployment.yaml", "spec: {template: {spec: {nodeSelector: {pool: infra}}}}"
    for cluster in (patched, listed, disabled):
        parts(cluster, "coredns")[1]["nodeSelector"]["pool"] = "infra"
    for cluster in (patched, listed):
        cluster.config += "---\napiVersion: kubeadm.k8s.io/v1beta4\nkind: InitConfiguration\n"
        cluster.config += "patches: {directory: /etc/p}\n"
    patched.hosts["cp-1"]["files"][path] = patch
    set_cluster(listed, f"files: [{{path: {path}, content: '{patch}'}}]")
    disabled.edit("networking:", "dns: {disabled: true}\nnetworking:")
    assert [drift(cluster, NEXT) for cluster in (patched, listed, disabled)] == [[], [], []]
