"""What is rehearsed of an install, a join and a reconfigure, and how far that proves them."""

from dataclasses import replace

import pytest
import yaml

from bootstrap.config.hardening import ADMISSION, AUDIT_POLICY
from bootstrap.core.findings import finding
from bootstrap.jobs.rehearsal import verdict
from bootstrap.plan.rehearsal import rehearsal
from bootstrap.plan.verdict import verdict_of
from bootstrap.run.events import Outcome
from tests.checks.host_edits import add_document, growing, set_cluster
from tests.checks.settings_samples import args, say
from tests.facts.recording import recorded
from tests.facts.running import make_bare, three_control_planes

POLICY = "files: [{path: /etc/audit.yaml, content: new, hosts: [controlPlanes]}]"
POOL = "pools: {big: {kubelet: {maxPods: 200}}}"


def plays(recording, *hops):
    plan = recording.plan(*hops)
    return {host: given for step in rehearsal(plan.change, plan.steps) for host, given in step.variables.items()}


def tasks(recording, *hops):
    return {host: given["rehearse"] for host, given in plays(recording, *hops).items()}


def left_unproven(recording):
    return verdict_of(replace(recording.plan(), findings=(finding("rehearsal-passed", ""),))).unproven


def with_pool(recording):
    recording.edit("[w-1, w-2]", "[w-1, {address: w-2, pool: big}]")
    set_cluster(recording, POOL)
    return recording


def test_an_install_starts_its_control_plane_from_nothing_with_the_listed_files_and_the_add_ons():
    bare = recorded("bare")
    set_cluster(bare, POLICY)
    say(bare, apiServer=args(audit_policy_file="/etc/audit.yaml"))
    add_document(bare, "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: greeting}")
    first, worker = tasks(bare)["cp-1"], tasks(bare)["w-1"]
    (plane,) = first["control_planes"]
    assert (first["etcd_tools"], first["addresses"], plane["files"]) == (
        None,
        ["10.77.0.11"],
        {"/etc/audit.yaml": "new"},
    )
    assert plane["phases"][0] == ["certs", "all"] and plane["join"] and plane["first_start"]["coredns"]
    assert plane["writes"][0]["name"] == "greeting" and "nftables" in first["proxy"]["config"]
    assert not (worker["control_planes"] or worker["proxy"] or worker["kubelets"][0]["files"])


def test_what_an_install_leaves_out_is_not_started():
    bare = recorded("bare")
    bare.edit("[w-1, w-2]", "[]")
    say(bare, dns={"disabled": True}, proxy={"disabled": True})
    task = tasks(bare)["cp-1"]
    (plane,) = task["control_planes"]
    assert not (task["proxy"] or plane["join"] or plane["first_start"]["coredns"] or plane["first_start"]["pods"])


def test_a_new_hosts_kubelet_gets_its_files_from_kubeadm_with_its_pools_patch_and_the_joins_flags():
    cluster = with_pool(growing())
    say(cluster, "JoinConfiguration", nodeRegistration={"kubeletExtraArgs": [{"name": "v", "value": "7"}]})
    (kubelet,) = tasks(cluster)["w-2"]["kubelets"]
    init = next(yaml.safe_load_all(kubelet["kubeadm"]["config"]))
    assert {"name": "v", "value": "7"} in init["nodeRegistration"]["kubeletExtraArgs"]
    (patch,) = (text for path, text in kubelet["files"].items() if path.startswith(init["patches"]["directory"]))
    assert "200" in patch and ["kubelet-start"] in kubelet["kubeadm"]["phases"]


def test_a_join_is_tried_against_a_copy_of_the_control_plane_as_it_is():
    given = tasks(growing())
    (plane,) = given["cp-1"]["control_planes"]
    assert set(given) == {"cp-1", "w-2"} and given["cp-1"]["etcd_tools"] and not given["cp-1"]["kubelets"]
    assert plane["join"] and not (plane["phases"] or plane["read_back"])


def test_a_control_plane_that_joins_tries_its_own_files_with_throwaway_keys():
    cluster = three_control_planes()
    make_bare(cluster, "cp-3")
    cluster.hosts["cp-3"] |= {"api": None, "etcd": None}
    task = tasks(cluster)["cp-3"]
    (plane,) = task["control_planes"]
    assert "/etc/kubernetes/pki/ca.key" in plane["removed"] and not (task["etcd_tools"] or plane["first_start"])


@pytest.mark.parametrize("hops", [(), ("1.33.5", "1.34.3")])
def test_every_control_plane_tries_its_own_files_and_only_one_takes_a_snapshot(hops):
    cluster = three_control_planes()
    say(cluster, apiServer=args(event_ttl="2h"))
    given = {host: task for host, task in tasks(cluster, *hops).items() if task["control_planes"]}
    assert [bool(task["etcd_tools"]) for task in given.values()] == [False, True, False]
    assert [task["control_planes"][-1]["read_back"] for task in given.values()] == [False, True, False]
    assert all("event-ttl" in task["control_planes"][-1]["config"] for task in given.values())


def test_a_reconfigure_writes_only_what_the_run_writes():
    cluster = recorded("installed")
    say(cluster, scheduler=args(v="2"), etcd={"local": {"serverCertSANs": ["etcd.example.com"]}})
    (plane,) = tasks(cluster)["cp-1"]["control_planes"]
    assert plane["phases"] == [["certs", "etcd-server"], ["control-plane", "scheduler"]]
    assert "/etc/kubernetes/pki/etcd/server.crt" in plane["removed"] and not (plane["join"] or plane["writes"])


def test_a_kubelets_settings_need_no_artifact_and_only_the_hosts_that_get_them():
    given = plays(with_pool(recorded("installed")))
    (kubelet,) = given["w-2"]["rehearse"]["kubelets"]
    assert set(given) == {"w-2"} and not given["w-2"]["upload"]["files"]
    assert yaml.safe_load(kubelet["files"]["/var/lib/kubelet/config.yaml"])["maxPods"] == 200
    assert verdict_of(with_pool(recorded("installed")).plan()).unproven == ("kubelet maxPods",)


@pytest.mark.parametrize("recording", ["bare", "installed"])
@pytest.mark.parametrize(
    ("kind", "fields", "left"),
    [
        ("KubeletConfiguration", {"maxPods": 60, "cgroupRoot": "/pods"}, "kubelet cgroupRoot"),
        ("KubeProxyConfiguration", {"enableProfiling": True, "conntrack": {"min": 9}}, "kube-proxy conntrack.min"),
        ("ClusterConfiguration", {"etcd": {"local": args(wal_dir="/wal", log_level="warn")}}, "etcd --wal-dir"),
        (
            "InitConfiguration",
            {"nodeRegistration": {"kubeletExtraArgs": args(v="1", kubelet_cgroups="/k")["extraArgs"]}},
            "kubelet --kubelet-cgroups",
        ),
    ],
)
def test_what_a_program_acts_on_only_beyond_the_sandbox_stays_unproven(recording, kind, fields, left):
    cluster = recorded(recording)
    say(cluster, kind, **fields)
    assert left_unproven(cluster) == (left,)


def test_sysctls_are_not_proven_by_a_rehearsal_of_something_else():
    cluster = recorded("installed")
    set_cluster(cluster, "sysctls: {vm.swappiness: 1}")
    say(cluster, "KubeletConfiguration", maxPods=60)
    assert left_unproven(cluster) == ("the hosts' sysctls",)


@pytest.mark.parametrize("recording", ["bare", "installed"])
def test_hardening_is_rehearsed_with_its_files_and_a_throwaway_key(recording):
    cluster = recorded(recording)
    set_cluster(cluster, "hardening: cis")
    (plane,) = tasks(cluster)["cp-1"]["control_planes"]
    assert plane["encrypts"] and {AUDIT_POLICY, ADMISSION} <= plane["files"].keys()
    assert "the key for Secrets" in left_unproven(cluster)


def judged(recording, report):
    findings = verdict(recording.plan(), {"cp-1": [{"version": "1.33.4", "text": "no", **report}]}, Outcome("done"))
    return [(item.id, item.severity) for item in findings]


def test_a_join_is_not_blamed_for_a_live_component_that_does_not_run_in_the_sandbox():
    assert judged(growing(), {"kind": "refused", "component": "etcd"}) == [("rehearsal-incomplete", "warning")]
    assert judged(growing(), {"kind": "refused", "component": "join"}) == [("rehearsal-refused", "blocker")]


def test_a_write_that_the_new_admission_flags_refuse_blocks():
    cluster = recorded("installed")
    say(cluster, apiServer=args(enable_admission_plugins="NodeRestriction,AlwaysDeny"))
    answers = [{"status": 201}, {"status": 403, "message": 'pods "a" is forbidden: denied'}]
    assert judged(cluster, {"kind": "answers", "answers": answers}) == [("api-write-refused", "blocker")]


def test_a_custom_resource_has_met_the_crd_that_comes_before_it():
    bare = recorded("bare")
    head = "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {name: sizes.example.test}"
    add_document(bare, f"{head}\nspec: {{group: example.test, names: {{kind: Size}}}}")
    add_document(bare, "apiVersion: example.test/v1\nkind: Size\nmetadata: {name: door}")
    answers = [{"status": 201}, {"status": 422, "message": "too tall"}, *[{"status": 201}] * 3]
    assert judged(bare, {"kind": "answers", "answers": answers}) == [("api-write-refused", "blocker")]


def test_with_an_external_etcd_an_installs_control_plane_stays_unproven():
    bare = recorded("bare")
    bare.edit("local: {imageTag: 3.5.16-0}", "external: {endpoints: ['http://etcd.example.com:2379']}")
    assert not tasks(bare)["cp-1"]["control_planes"]
    assert ("rehearsal-no-copy", "warning") in judged(bare, {"kind": "read"})
