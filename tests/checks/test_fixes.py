"""Faults that the lab does not stage, written into recorded facts: each is named, and gone once its fix is done."""

import json
import re
from collections.abc import Callable
from typing import NamedTuple

import pytest

from bootstrap.core.findings import blocks
from bootstrap.model.change import END_WATCHES
from tests.checks import host_edits as hosts
from tests.checks.host_edits import UP, adopted, containerd, growing, node
from tests.checks.settings_samples import args, say, store
from tests.facts import running as members
from tests.facts.recording import recorded
from tests.facts.running import MANIFESTS, running, three_control_planes
from tests.facts.workloads import webhook

DEFAULTS, FORWARD = "/etc/default/kubelet", "/proc/sys/net/ipv4/ip_forward"
DROP_IN, TOML = "/etc/systemd/system/kubelet.service.d/20-own.conf", "/etc/containerd/config.toml"
SERVING, CLIENT = "/etc/kubernetes/pki/apiserver.crt", "/var/lib/kubelet/pki/kubelet-client-current.pem"
ANNOTATION, PAUSE = "kubeadm.alpha.kubernetes.io/cri-socket", "registry.k8s.io/pause:3.10"


class Case(NamedTuple):
    id: str
    start: Callable
    hops: tuple
    fault: Callable
    fix: str
    """Words of the finding's fix."""
    repair: Callable
    """Leaves the facts as those words would."""


def bare():
    return recorded("bare")


def both(*edits):
    return lambda cluster: [edit(cluster) for edit in edits]


def put(part, key, value, host="w-1"):
    """None takes it away."""

    def edit(cluster):
        facts = cluster.hosts[host][part]
        facts.pop(key) if value is None else facts.update({key: value})

    return edit


def file(path, text, host="w-1"):
    return put("files", path, text, host)


def flags(text, host="w-1"):
    return file(DEFAULTS, f"KUBELET_EXTRA_ARGS={text}\n", host)


def written(old, new):
    return lambda cluster: cluster.edit(old, new)


def said(kind="ClusterConfiguration", **fields):
    return lambda cluster: say(cluster, kind, **fields)


def runtime(**answers):
    return lambda cluster: containerd(cluster.hosts["w-1"]).update(answers)


def systemd_cgroup(value):
    def edit(cluster):
        answer = containerd(cluster.hosts["w-1"])
        answer["config"] = re.sub(r'(?<="SystemdCgroup":)\w+', value, answer["config"])

    return edit


def runtime_file(path, text):
    return lambda cluster: containerd(cluster.hosts["w-1"])["files"].update({path: text})


def unmirrored():
    cluster = recorded("installed")
    cluster.edit('registry.k8s.io: "http://10.77.0.1:5000", ', "")
    del containerd(cluster.hosts["w-1"])["files"]["/etc/containerd/certs.d/registry.k8s.io/hosts.toml"]
    return cluster


def images(change):
    return lambda cluster: change(containerd(cluster.hosts["w-1"])["images"])


def clock(seconds):
    return lambda cluster: cluster.hosts["w-1"].update(time=[t + seconds for t in cluster.hosts["w-1"]["time"]])


def routes(*listed):
    return put("commands", "routes", json.dumps([{"dst": "10.77.0.0/24", "dev": "eth0"}, *listed]))


def certificate(path, days, host):
    def edit(cluster):
        cluster.hosts[host]["certificates"][path] = members.certificate(cluster, days, name=f"system:node:{host}")

    return edit


def port(answer, *target):
    return lambda cluster: cluster.port_checks.update({target: answer})


def etcd(**status):
    return lambda cluster: cluster.hosts["cp-1"]["etcd"]["status"].update(status)


def alarms(*names):
    return lambda cluster: cluster.hosts["cp-1"]["etcd"].update(alarms=[{"alarm": name} for name in names])


def free(folder, gigabytes, host="w-1"):
    disk = {"device": 999, "size": 100 << 30, "free": int(gigabytes * 2**30), "executable": True, "writable": True}
    return put("disks", folder, disk, host)


def stored(name="kubeadm-config", **fields):
    return lambda cluster: store(cluster, name, **fields)


def kube_vip(kubeconfig):
    volumes = [{"hostPath": {"path": f"/etc/kubernetes/{kubeconfig}"}}]
    return lambda cluster: hosts.add_static_pod(cluster.hosts["cp-1"], "kube-vip", "kube-vip:v1", volumes=volumes)


def two_control_planes(start):
    def make():
        cluster = start()
        cluster.edit("[cp-1]\nworkers: [w-1, w-2]", "[cp-1, w-2]\nworkers: [w-1]")
        return cluster

    return make


def annotations(change):
    return lambda cluster: change(node(cluster, "cp-1")["metadata"]["annotations"])


def proxy(direct):
    return file(DROP_IN, f'[Service]\nEnvironment=HTTPS_PROXY=http://proxy.test "NO_PROXY={direct}"\n')


def paths(change, host="w-1"):
    return lambda cluster: change(cluster.hosts[host]["paths"])


def own_resolver(server):
    return lambda cluster: cluster.hosts["w-1"]["kubelet"]["files"].update({"/etc/pods": f"nameserver {server}\n"})


def hook_by_url(cluster):
    cluster.workloads["validating"].append(webhook("policy", clientConfig={"url": "https://policy.test/judge"}))


def drop_in(text, host="w-1"):
    return file(DROP_IN, f"[Service]\nEnvironment=KUBELET_EXTRA_ARGS={text}\n", host)


def patching():
    cluster = running()
    say(cluster, "InitConfiguration", patches={"directory": PATCHES})
    for raw in cluster.hosts.values():
        raw["paths"].append(PATCHES)
    return cluster


def renamed_copy(cluster):
    files = cluster.hosts["cp-1"]["files"]
    files[f"{MANIFESTS}/old.yaml"] = files[f"{MANIFESTS}/kube-apiserver.yaml"].replace("name: kube-", "name: old-")


def system_labels(change):
    def edit(cluster):
        named = (resource["metadata"] for resource in cluster.workloads["namespaces"])
        change(next(namespace for namespace in named if namespace["name"] == "kube-system")["labels"])

    return edit


ENFORCE, PATCHES = "pod-security.kubernetes.io/enforce", "/etc/kubernetes/patches"
CRD = """\
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: pools.example.test}
spec: {versions: [{name: v1, schema: {openAPIV3Schema: {items: {$ref: size}}}}]}"""
INLINE = '[plugins."io.containerd.grpc.v1.cri".registry.mirrors."quay.io"]\nendpoint = ["http://site.test"]\n'
RESOLVED, GATEWAY = "/run/systemd/resolve/resolv.conf", {"dev": "eth0", "gateway": "10.77.0.1"}
CONTROLLERS = "/sys/fs/cgroup/cgroup.controllers"
NEXT, TO_1_35 = (UP,), (UP, "1.35.0")

# fmt: off
CASES = {
    "the runtime runs with cgroupfs": Case(
        "cgroup-driver-mismatch", adopted, NEXT, systemd_cgroup("false"), "SystemdCgroup = true",
        systemd_cgroup("true")),
    "a member's kubelet would restart with cgroupfs": Case(
        "cgroup-driver-mismatch", running, NEXT, flags("--cgroup-driver=cgroupfs"), "remove that flag", flags("")),
    "a new kubelet would start with cgroupfs": Case(
        "cgroup-driver-mismatch", bare, (), flags("--cgroup-driver cgroupfs"), "remove that flag", flags("")),
    "the CRI plugin is off": Case(
        "cri-unavailable", adopted, NEXT, runtime(cri=None), "disabled_plugins", runtime(cri="v1")),
    "two runtimes answer": Case(
        "runtime-ambiguous", bare, (), put("runtimes", "cri-o", {"socket": "/run/crio/crio.sock", "cri": "v1"}),
        "runtime: containerd", written("w-1,", "{address: w-1, runtime: containerd},")),
    "a Node has no recorded socket": Case(
        "cri-socket-stale", running, NEXT, annotations(lambda values: values.pop(ANNOTATION)), "kubectl annotate",
        annotations(lambda values: values.update({ANNOTATION: "unix:///run/containerd/containerd.sock"}))),
    "containerd is too old": Case(
        "runtime-too-old", running, NEXT, runtime(version="1.5.13"), "upgrade containerd", runtime(version="1.7.28")),
    "inline mirrors beside a config_path": Case(
        "containerd-mirrors-collide", adopted, NEXT, runtime_file(f"{TOML}.d/mirror", INLINE), "delete their tables",
        runtime_file(f"{TOML}.d/mirror", "")),
    "cgroup v1 meets 1.35": Case(
        "cgroup-v1", running, TO_1_35, both(), "unified_cgroup_hierarchy=1",
        both(*(file(CONTROLLERS, "cpuset cpu memory pids", host) for host in ("cp-1", "w-1", "w-2")))),
    "swap is on": Case(
        "swap-on", adopted, NEXT, file("/proc/swaps", "Filename\n/dev/zram0 partition\n"), "swapoff --all",
        file("/proc/swaps", "Filename\n")),
    "zram comes back at boot": Case(
        "swap-returns", adopted, NEXT, put("commands", "swap_units", "dev-zram0.swap generated -\n"), "systemctl mask",
        put("commands", "swap_units", "dev-zram0.swap masked enabled\n")),
    "forwarding is off": Case(
        "sysctl-off", adopted, NEXT, file(FORWARD, "0\n"), "ip_forward=1", file(FORWARD, "1\n")),
    "what is left of a join": Case(
        "host-leftovers", bare, (), paths(lambda listed: listed.append("/var/lib/etcd/member")), "/var/lib/etcd/member",
        paths(lambda listed: listed.remove("/var/lib/etcd/member"))),
    "an empty manifest is left": Case(
        "path-in-the-way", bare, (), file(f"{MANIFESTS}/etcd.yaml", "", "cp-1"), "move it away",
        file(f"{MANIFESTS}/etcd.yaml", None, "cp-1")),
    "another cluster's admin.conf is left": Case(
        "credentials-left-over", bare, (), paths(lambda listed: listed.append("/etc/kubernetes/admin.conf"), "cp-1"),
        "rm -f /etc/kubernetes/admin.conf", paths(list.pop, "cp-1")),
    "another cluster's certificate is left": Case(
        "credentials-left-over", two_control_planes(growing), (), certificate(SERVING, 99, "w-2"),
        "apiserver.crt /etc/kubernetes/pki/apiserver.key", put("certificates", SERVING, None, "w-2")),
    "a clock is ahead": Case("clock-skew", bare, (), clock(600), "the same time server", clock(-600)),
    "the site has the whole pod range": Case(
        "subnet-in-use", bare, (), routes({"dst": "default", **GATEWAY}, {"dst": "10.244.0.0/16", **GATEWAY}),
        "set the podSubnet", written("10.244.0.0/16", "10.245.0.0/16")),
    "the default route is a blackhole": Case(
        "service-route-missing", bare, (), routes({"dst": "default", "type": "blackhole"}),
        "10.96.0.0/12 dev eth0", routes({"dst": "10.96.0.0/12", "dev": "eth0"})),
    "one host's address is given to all": Case(
        "config-per-host-value", two_control_planes(bare), (), said(apiServer=args(advertise_address="10.77.0.11")),
        "remove it", said(apiServer=None)),
    "a new firewall rule drops a member's next connection": Case(
        "member-cut-off", running, NEXT, port("dropped", "w-1", "lab-api", 6443), "TCP port 6443 open",
        port("open", "w-1", "lab-api", 6443)),
    "etcd's members could not find each other again": Case(
        "member-cut-off", three_control_planes, NEXT, port("dropped", "cp-2", "10.77.0.13", 2380),
        "TCP port 2380 open", port("open", "cp-2", "10.77.0.13", 2380)),
    "the endpoint's name is gone from /etc/hosts": Case(
        "member-cut-off", running, NEXT, both(file("/etc/hosts", ""), port("unresolved", "w-1", "lab-api", 6443)),
        "echo '10.77.0.11 lab-api # kubewright' >> /etc/hosts",
        both(file("/etc/hosts", "10.77.0.11 lab-api # kubewright\n"), port("open", "w-1", "lab-api", 6443))),
    "a drop-in gives the kubelet to come a proxy": Case(
        "proxy-in-kubelet", bare, (), proxy("localhost"), "NO_PROXY: lab-api", proxy("localhost,lab-api")),
    "a kubelet's own resolver file has a stub": Case(
        "resolver-loopback", running, NEXT, both(flags("--resolv-conf=/etc/pods"), own_resolver("127.0.0.53")),
        "name the site's DNS server", own_resolver("10.77.0.1")),
    "the first node's resolver file is stored for all": Case(
        "resolver-missing", growing, (), stored("kubelet-config", resolvConf=RESOLVED), "set `resolvConf`",
        said("KubeletConfiguration", resolvConf="/etc/resolv.conf")),
    "a second control plane has no endpoint": Case(
        "endpoint-missing", two_control_planes(growing), (), stored(controlPlaneEndpoint=None), "list it under workers",
        written("[cp-1, w-2]\nworkers: [w-1]", "[cp-1]\nworkers: [w-1, w-2]")),
    "kube-vip mounts admin.conf": Case(
        "kube-vip-admin-conf", bare, (), kube_vip("admin.conf"), "super-admin", kube_vip("super-admin.conf")),
    "nothing would sign a join's token": Case(
        "join-tokens-refused", bare, (), said(controllerManager=args(controllers="*")), "add bootstrapsigner",
        said(controllerManager=args(controllers="*,bootstrapsigner"))),
    "cluster-info cannot be read": Case(
        "join-tokens-refused", growing, (), said(apiServer=args(anonymous_auth="false")), "take that flag out",
        said(apiServer=None)),
    "a certificate has expired": Case(
        "certificate-expired", running, NEXT, certificate("/etc/kubernetes/scheduler.conf", -1, "cp-1"),
        "certs --renew", certificate("/etc/kubernetes/scheduler.conf", 365, "cp-1")),
    "the API server's certificate was deleted": Case(
        "certificate-missing", running, NEXT, put("certificates", SERVING, None, "cp-1"), "put it back",
        put("certificates", SERVING, running().hosts["cp-1"]["certificates"][SERVING], "cp-1")),
    "a kubelet's certificate has expired": Case(
        "kubelet-certificate-expired", running, NEXT, certificate(CLIENT, -1, "w-1"), "certs --renew",
        certificate(CLIENT, 365, "w-1")),
    "a kubelet's certificate was deleted": Case(
        "certificate-missing", running, NEXT, put("certificates", CLIENT, None), "certs --renew",
        certificate(CLIENT, 365, "w-1")),
    "the sandbox image was collected": Case(
        "sandbox-image-missing", unmirrored, NEXT, images(lambda listed: listed.remove(PAUSE)), f"add {PAUSE} to",
        lambda cluster: hosts.set_cluster(cluster, f"extraImages: [{PAUSE}]")),
    "staged images would be collected": Case(
        "disk-image-gc", running, NEXT,
        both(said("KubeletConfiguration", evictionHard={"imagefs.available": "5%"}), free("/var/lib/containerd", 10)),
        "free 5.4 GiB", free("/var/lib/containerd", 15.5)),
    "an earlier upgrade was never stored": Case(
        "control-plane-skew", running, NEXT, stored(kubernetesVersion="v1.31.4"), "kubernetesVersion to v1.33.4",
        stored(kubernetesVersion="v1.33.4")),
    "etcd is out of space": Case("etcd-alarm", running, NEXT, alarms("NOSPACE"), "alarm disarm", alarms()),
    "etcd is nearly out of space": Case(
        "etcd-quota-near", running, NEXT, etcd(dbSize=2**31 - 1), "defrag", etcd(dbSize=2**24)),
    "etcd is too old for 3.6": Case(
        "etcd-minor-unsafe", running, NEXT, written("3.5.16-0", "3.6.5-0"), "3.5.32-0", etcd(version="3.5.32")),
    "etcd is pinned too low": Case(
        "config-etcd-too-old", bare, (), written("3.5.16-0", "3.5.9-0"), "raise it", written("3.5.9-0", "3.5.21-0")),
    "no room for kubeadm's copy of etcd": Case(
        "disk-full", running, NEXT, free("/etc/kubernetes", 0.25, "cp-1"), "free 1",
        free("/etc/kubernetes", 1, "cp-1")),
    "nothing answers at a webhook's URL": Case(
        "webhook-no-backend", running, NEXT, both(hook_by_url, port("refused", "cp-1", "policy.test", 443)),
        '"failurePolicy": "Ignore"',
        lambda cluster: cluster.workloads["validating"][-1]["webhooks"][0].update(failurePolicy="Ignore")),
    "an add-on has a removed API": Case(
        "api-removed", bare, (), lambda c: hosts.add_document(c, "{apiVersion: batch/v1beta1, kind: CronJob, "
        "metadata: {name: a}}"), "batch/v1", written("batch/v1beta1", "batch/v1")),
    "an add-on's schema has a reference": Case(
        "crd-ref", bare, (), lambda c: hosts.add_document(c, CRD), "in its place",
        written("$ref: size", "type: string")),
    "a new host has a removed flag from an earlier life": Case(
        "flag-removed", bare, (), flags("--network-plugin=cni"), "sed -i s/--network-plugin=cni// /etc/default/kubelet",
        flags("")),
    "a new host has a drop-in with a removed gate": Case(
        "gate-removed", growing, (), drop_in("--feature-gates=TTLAfterFinished=true", "w-2"), "20-own.conf",
        drop_in("", "w-2")),
    "a new host has another host's address": Case(
        "kubelet-flag-conflict", bare, (), flags("--node-ip=10.0.2.15"), "s/--node-ip=10", flags("")),
    "a new host has another host's name": Case(
        "kubelet-flag-conflict", bare, (), drop_in("--hostname-override=old"), "s/--hostname-override=old//",
        drop_in("")),
    "a kubelet's flag has a space": Case(
        "flag-bad-value", running, NEXT, flags("--node-labels=a=b, c=d"), "remove that space",
        flags("--node-labels=a=b,c=d --v 2")),
    "a kubelet would restart on a runtime that is gone": Case(
        "kubelet-flag-conflict", running, NEXT, flags("--container-runtime-endpoint=/run/crio/crio.sock"), "sed -i",
        flags("--container-runtime-endpoint=unix:///var/run/containerd/containerd.sock", "w-1")),
    "a copy of a manifest has another name inside": Case(
        "manifest-stray-copy", running, NEXT, renamed_copy, "old.yaml /etc/kubernetes/manifests-aside/",
        file(f"{MANIFESTS}/old.yaml", None, "cp-1")),
    "a Node outside the file would get no image": Case(
        "node-unlisted", unmirrored, NEXT, written("[w-1, w-2]", "[w-1]"), "add its host to workers",
        written("[w-1]", "[w-1, w-2]")),
    "kube-system is under Pod Security": Case(
        "system-pods-refused", running, NEXT, system_labels(lambda labels: labels.update({ENFORCE: "baseline"})),
        f"{ENFORCE}-", system_labels(lambda labels: labels.pop(ENFORCE))),
    "a flag has images collected early": Case(
        "disk-image-gc", running, NEXT, both(flags("--image-gc-high-threshold=50"), free("/var/lib/containerd", 45)),
        "free 5.4 GiB", free("/var/lib/containerd", 50.5)),
    "a host lacks the folder of patches": Case(
        "patches-missing", patching, NEXT, paths(list.pop), f"mkdir -p {PATCHES}",
        paths(lambda listed: listed.append(PATCHES))),
    "a patch would bring a removed gate": Case(
        "gate-removed", patching, NEXT,
        file(f"{PATCHES}/kube-scheduler+json.yaml", "[{value: '--feature-gates=TTLAfterFinished=true'}]", "cp-1"),
        "remove TTLAfterFinished", file(f"{PATCHES}/kube-scheduler+json.yaml", "[] # --port=0", "cp-1")),
    "a patch would give a kubelet a removed gate": Case(
        "gate-removed", patching, NEXT,
        file(f"{PATCHES}/kubeletconfiguration.yml", "featureGates: {TTLAfterFinished: true}"),
        "remove TTLAfterFinished",
        file(f"{PATCHES}/kubeletconfiguration.yml", "featureGates: {TTLAfterFinished: null}")),
    "the stored config is too old": Case(
        "stored-config-too-old", lambda: running("1.31.4"), ("1.32.3",),
        stored(apiVersion="kubeadm.k8s.io/v1beta2",
               apiServer={"extraArgs": {END_WATCHES["name"]: END_WATCHES["value"]}}),
        "kubeadm config migrate", stored(apiVersion="kubeadm.k8s.io/v1beta3")),
}
# fmt: on


@pytest.mark.parametrize("name", CASES)
def test_a_fault_is_named_and_the_plan_is_green_once_its_fix_is_done(name):
    case = CASES[name]
    cluster = case.start()
    case.fault(cluster)
    named = cluster.findings(*case.hops, id=case.id)
    assert named and all(case.fix in finding.fix for finding in named if finding.severity == named[0].severity)
    assert blocks(named) or case.id in ("containerd-mirrors-collide", "swap-returns")
    case.repair(cluster)
    plan = cluster.plan(*case.hops)
    assert [finding for finding in (*plan.findings, *plan.refusals) if finding.id == case.id or blocks([finding])] == []


def test_a_kubelet_ahead_of_the_control_plane_is_fixed_by_the_upgrade_that_its_fix_names():
    cluster = running()
    members.set_kubelet(cluster, "w-1", UP)
    assert hosts.only(cluster, "kubelet-too-new").fix.endswith(f"--to {UP}")
    assert not cluster.plan(UP).blocked


def test_a_higher_version_of_another_branch_keeps_its_cve_until_that_branchs_fix():
    told = [str(members.found(running("1.31.4"), "cves-open", hop)) for hop in ("1.31.6", "1.32.1", "1.32.2")]
    assert ["CVE-2025-0426" in message for message in told] == [False, True, False]


def test_nobody_is_cut_off_from_a_server_that_is_down_or_that_our_own_run_restarts():
    down, ours = running(), running()
    down.hosts["cp-1"]["api"]["error"] = "connection refused"
    members.begin(ours, "cp-1", "upgrade")
    for cluster in (down, ours):
        cluster.port_checks["w-1", "lab-api", 6443] = "refused"
        assert cluster.findings(UP, id="member-cut-off") == []


def test_a_flag_that_no_kubelet_has_started_with_warns_and_is_put_to_the_new_kubelet():
    cluster = running()
    flags("--max-pod=9")(cluster)
    assert hosts.seen(cluster, "kubelet-flag-untried", UP) == [("warning", "w-1")]
    assert "--max-pod=9" in str(cluster.plan(UP).steps[0].variables["w-1"]["validate_config"])
    cluster.hosts["w-1"]["kubelet"]["argv"].append("--max-pod=9")
    assert hosts.seen(cluster, "kubelet-flag-untried", UP) == []
