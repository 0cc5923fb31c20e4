import pytest

from bootstrap.core.versions import Version
from tests.checks.host_edits import UP, add_document, containerd, node, set_cluster, set_kubeadm
from tests.checks.host_edits import set_kubelet as set_kubelet_field
from tests.facts.recording import recorded
from tests.facts.running import add_flag, begin, running, set_kubelet, three_control_planes
from tests.plan.planned import balanced, ids, note, step


def asked(plan, host, kind):
    return step(plan, "stage").variables[host]["validate_config"][kind]


def drained(plan):
    return [each.hosts[0] for each in plan.steps if each.playbook == "roll"]


def leave_cordoned(cluster, name):
    node(cluster, name)["spec"]["unschedulable"] = True
    node(cluster, name)["metadata"]["annotations"]["kubewright/cordoned"] = "true"


def test_one_minor_goes_from_staging_through_a_backup_to_the_proof():
    plan = recorded("installed").plan(UP)
    hop = ["images", "backup", "control-plane-cp-1", "kubelet-w-1", "kubelet-w-2", "kubelet-cp-1"]
    assert ids(plan) == ["stage", *(f"{id}-{UP}" for id in hop), "proof"]
    assert str(plan.pins) == UP


def test_each_later_hop_is_checked_again_before_it_starts():
    plan = running("1.31.4").plan("1.32.3", "1.33.4", UP)
    assert [each.id for each in plan.steps if each.checks_again] == ["images-1.33.4", f"images-{UP}"]


def test_one_control_plane_applies_and_the_others_follow():
    steps = [each for each in three_control_planes().plan(UP).steps if each.id.startswith("control-plane")]
    assert [each.details[each.hosts[0]][0].split()[2] for each in steps] == ["apply", "node", "node"]


def test_an_api_server_is_out_of_rotation_while_it_restarts():
    order = ids(balanced().plan(UP))
    for name in ("cp-1", "cp-2", "cp-3"):
        assert order[order.index(f"control-plane-{name}-{UP}") - 1] == f"out-{name}-{UP}"
    assert order[order.index(f"kubelet-w-1-{UP}") - 1] == f"in-{UP}"


@pytest.mark.parametrize("left", ["cordoned", "begun"])
def test_a_sole_control_plane_that_an_earlier_run_left_unfinished_does_not_wait_for_the_workers(left):
    cluster = recorded("upgraded")
    for name in ("cp-1", "w-1"):
        set_kubelet(cluster, name, "1.33.4")
    if left == "begun":
        begin(cluster, "cp-1", "kubelet")
    else:
        leave_cordoned(cluster, "cp-1")
    assert drained(cluster.plan()) == ["cp-1", "w-1"]


def test_a_worker_that_an_earlier_run_cordoned_goes_before_the_control_planes():
    cluster = balanced()
    leave_cordoned(cluster, "w-1")
    plan = cluster.plan(UP)
    assert drained(plan)[:4] == ["w-1", "cp-1", "cp-2", "cp-3"]
    assert ids(plan)[ids(plan).index(f"kubelet-cp-3-{UP}") + 1] == f"in-{UP}"


def test_static_pods_are_stopped_only_for_a_control_planes_kubelet_of_another_minor():
    plan = recorded("installed").plan(UP)
    watched = {name: step(plan, f"kubelet-{name}-{UP}").variables[name]["kubelet"] for name in ("cp-1", "w-1")}
    assert watched["cp-1"]["runtime"].endswith("containerd.sock") and not watched["w-1"].get("runtime")
    patched = step(running("1.34.0").plan(UP), f"kubelet-cp-1-{UP}")
    assert not patched.variables["cp-1"]["kubelet"].get("runtime")


def test_a_node_that_an_earlier_run_cordoned_goes_first_and_the_operators_cordon_stays():
    cluster = recorded("upgraded")
    set_kubelet(cluster, "w-1", "1.33.4")
    for name in ("w-1", "w-2"):
        node(cluster, name)["spec"]["unschedulable"] = True
    node(cluster, "w-2")["metadata"]["annotations"]["kubewright/cordoned"] = "true"
    last_words = [each.details[each.hosts[0]][0] for each in cluster.plan().steps if each.playbook == "roll"]
    assert [line.rpartition("; ")[2] for line in last_words] == ["uncordon", "it stays cordoned, as it was"]


def test_a_kubeadm_upgrade_that_did_not_end_is_run_again():
    cluster = recorded("upgraded")
    note(cluster, "cp-1", begun=["upgrade", "proof"])
    assert step(cluster.plan(), f"control-plane-cp-1-{UP}").details == {"cp-1": [f"kubeadm upgrade apply v{UP} --yes"]}


def test_a_hop_that_stopped_before_its_first_new_manifest_does_not_replay_the_old_release():
    cluster = recorded("installed")
    containerd(cluster.hosts["w-2"])["images"].remove("registry.k8s.io/coredns/coredns:v1.12.0")
    fresh = cluster.plan(UP)
    note(cluster, "cp-1", begun=["upgrade", "proof"])
    assert (ids(cluster.plan(UP)), cluster.plan(UP).needs) == (ids(fresh), fresh.needs)


def test_the_proof_expects_the_old_kubelet_of_a_worker_that_waits():
    plan = recorded("installed").plan(UP, only_workers=frozenset({"w-2"}))
    kubelets = step(plan, "proof").variables["cp-1"]["proof_pods"]["kubelets"]
    assert kubelets == {"cp-1": f"v{UP}", "w-1": "v1.33.4", "w-2": f"v{UP}"}


@pytest.mark.parametrize(("line", "judged"), [("apply: {}", True), ("apply: {etcdUpgrade: false}", False)])
def test_the_proof_does_not_wait_for_an_etcd_that_kubeadm_leaves(line, judged):
    cluster = running(pinned=False)
    add_document(cluster, f"apiVersion: kubeadm.k8s.io/v1beta4\nkind: UpgradeConfiguration\n{line}")
    assert ("etcd" in step(cluster.plan(UP), "proof").variables["cp-1"]["proof_pods"]["images"]) == judged


def test_the_new_kubelet_is_not_asked_about_a_flag_that_the_plan_removes():
    cluster = recorded("installed")
    for raw in cluster.hosts.values():
        raw["kubelet"]["argv"] += ["--gone=1", "--operators=1"]
        path = "/var/lib/kubelet/kubeadm-flags.env"
        raw["files"][path] = raw["files"][path].replace('="', '="--gone=1 ')
    (question,) = asked(cluster.plan(UP), "w-1", "programs")
    assert "--operators=1" in question["argv"] and "--gone=1" not in question["argv"]


def test_a_release_on_the_way_is_not_asked_about_what_only_the_target_knows():
    cluster = running("1.32.3")
    set_kubelet_field(cluster, "featureGates: {ContainerRestartRules: true}")
    set_kubeadm(cluster, "apiServer: {extraArgs: [{name: v, value: '2'}, {name: brand-new, value: '1'}]}")
    add_flag(cluster, "kube-apiserver", "--v=2")
    plan = cluster.plan("1.33.4", UP)
    assert ["ContainerRestartRules" in str(each) for each in asked(plan, "w-1", "programs")] == [False, True]
    questions = asked(plan, "cp-1", "kubeadm")
    assert [(each["validate"], "ContainerRestartRules" in each["config"]) for each in questions] == [
        (False, False),
        (True, True),
    ]
    early, late = (str(step(plan, f"images-{hop}").variables["cp-1"]["validate_config"]) for hop in ("1.33.4", UP))
    assert "--v=2" in early and "--brand-new" not in early and "--brand-new" in late


@pytest.mark.parametrize(
    ("now", "hops", "flag"),
    [("1.20.15", (), "--delete-local-data"), ("1.33.4", (UP,), "--delete-emptydir-data")],
)
def test_a_drain_has_a_flag_that_the_kubectl_of_the_release_before_knows(now, hops, flag):
    cluster = running(now)
    set_cluster(cluster, "upgrade: {deleteEmptyDirData: true}")
    set_kubelet(cluster, "cp-1", now if hops else "1.19.16")
    drains = [each for each in cluster.plan(*hops).steps if each.playbook == "roll" and "cp-1" in each.hosts]
    assert flag in drains[0].variables["cp-1"]["drain"]["flags"]


def test_the_proof_does_not_wait_for_a_kube_proxy_that_kubeadm_leaves():
    cluster = running()
    assert "kube-proxy" in step(cluster.plan(UP), "proof").variables["cp-1"]["proof_pods"]["images"]
    add_document(
        cluster, "apiVersion: kubeadm.k8s.io/v1beta4\nkind: UpgradeConfiguration\napply: {skipPhases: [addon]}"
    )
    assert "kube-proxy" not in step(cluster.plan(UP), "proof").variables["cp-1"]["proof_pods"]["images"]


def test_a_later_hops_backup_names_the_etcd_that_runs_by_then_and_uses_tools_that_were_staged():
    cluster = running("1.31.4", pinned=False)
    plan = cluster.plan("1.32.3", "1.33.4", UP)
    backup = step(plan, f"backup-{UP}")
    assert backup.backup.description["etcdImage"] == cluster.change("1.33.4").images(Version(1, 33, 4)).etcd
    staged = {file["path"] for file in step(plan, "stage").variables["cp-1"]["upload"]["files"]}
    assert backup.variables["cp-1"]["backup"]["etcd_tools"] in staged | set(cluster.hosts["cp-1"]["paths"])
