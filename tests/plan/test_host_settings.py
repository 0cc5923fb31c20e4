"""The recordings have none of these settings, so the hosts' answers about them are written."""

import hashlib
import json
from dataclasses import replace

import pytest
import yaml

from bootstrap.core.findings import Blocked
from bootstrap.jobs.check_and_plan import plan_change
from bootstrap.jobs.render import host_files, merged_file
from bootstrap.model.host_settings import questions
from bootstrap.model.port_checks import kubelet_port
from bootstrap.plan.goals import Apply
from bootstrap.plan.rehearsal import rehearsal
from bootstrap.probe.host import KUBELET_CONFIG, STATE, FileFacts, SettingsFacts, Unknown
from tests.checks.host_edits import set_cluster, set_kubeadm
from tests.facts.recording import knowledge, recorded
from tests.facts.running import three_control_planes
from tests.plan.planned import balanced, blocking, ids, note, step

POLICY = "/etc/kubernetes/pki/policy.yaml"
PATCH = "/etc/kubewright/patches/kubeletconfiguration-kubewright+merge.json"
POOL = "pools: {big: {kubelet: {maxPods: 60}, labels: {size: big}, containerd: {oom_score: -7}}}"


@pytest.fixture
def cluster():
    return recorded("installed")


def flag(cluster, path):
    flags = f"apiServer: {{extraArgs: [{{name: audit-policy-file, value: {path}}}]}}"
    set_kubeadm(cluster, flags)


def has(path, text):
    return SettingsFacts({path: FileFacts(hashlib.sha256(text.encode()).hexdigest(), 0o644, text)}, [path])


def plan(cluster, answers, *hops):
    change = cluster.change(*hops)
    return plan_change(replace(change, facts=replace(change.facts, host_settings=answers)), Apply())


def reading_policy(cluster, flag="audit-policy-file"):
    for raw in cluster.hosts.values():
        if text := raw["files"].get(path := "/etc/kubernetes/manifests/kube-apiserver.yaml"):
            pod = yaml.safe_load(text)
            pod["spec"]["containers"][0]["command"].append(f"--{flag}={POLICY}")
            raw["files"][path] = yaml.safe_dump(pod)


def with_patch(cluster, pods):
    files, text = cluster.hosts["w-1"]["files"], json.dumps({"maxPods": pods}, indent=1) + "\n"
    state = json.loads(files[STATE])
    state["files"][PATCH] = {"existed": False, "listed": True}
    files |= {STATE: json.dumps(state), PATCH: text}
    for holder in (files, cluster.hosts["w-1"]["kubelet"]["files"]):
        holder[KUBELET_CONFIG] += f"maxPods: {pods}\n"
    return {"w-1": has(PATCH, text)}


def test_a_cluster_without_them_asks_no_host(cluster):
    assert questions(cluster.change()) == {}


def test_only_what_a_host_lacks_is_done_and_a_refusal_blocks(cluster):
    set_cluster(cluster, "sysctls: {vm.swappiness: 1}\nkernelModules: [tun]\npackages: [jq]")
    answers = {
        "cp-1": SettingsFacts(sysctls={"vm.swappiness": "1"}, refusals={"vm.swappiness": "read-only"}),
        "w-1": SettingsFacts(unloaded=["tun"], lacks_packages=True, refusals={"": "no jq", "tun": "not found"}),
        "w-2": Unknown("lost"),
    }
    made = plan(cluster, answers)
    tasks = {host: given["host_settings"] for host, given in step(made, "settings-members").variables.items()}
    done = [(task["packages"], task["modules"], task["sysctls"]) for task in (tasks["cp-1"], tasks["w-1"])]
    assert done == [([], [], {}), (["jq"], ["tun"], {"vm.swappiness": "1"})]
    assert sorted(blocking(made)) == ["host-setting-refused", "host-unreadable"]


def test_a_diff_is_shown_but_never_a_secrets(cluster, monkeypatch):
    monkeypatch.setenv("TOKEN", "planted")
    set_cluster(
        cluster, "files: [{path: /a, content: '{{ new }}', hosts: [w-1]}, {path: /b, content: {fromEnv: TOKEN}}]"
    )
    made = plan(cluster, {"w-1": has("/a", "old")})
    assert "-old\n+{{ new }}" in step(made, "settings-members").details["w-1"][0]
    (file,) = step(made, "settings-members").variables["w-2"]["host_settings"]["files"]
    assert file == {"path": "/b", "content": "planted", "mode": 0o600}
    rendered = host_files(cluster.spec(), "w-1", knowledge())
    assert rendered["/a"] == "{{ new }}"
    assert "planted" not in str([[each.to_json() for each in made.steps], rendered, merged_file(cluster.spec())])


def test_a_file_that_a_flag_names_is_written_then_mounted_and_rehearsed(cluster):
    set_cluster(cluster, "files: [{path: /etc/audit.yaml, content: new, hosts: [controlPlanes]}]")
    flag(cluster, "/etc/audit.yaml")
    made = cluster.plan()
    assert blocking(made) == [] and ids(made)[:2] == ["settings-members", "reconfigure-cp-1"]
    assert "hostPath: /etc/audit.yaml" in step(made, "reconfigure-cp-1").variables["cp-1"]["control_plane"]["config"]
    (rehearsed,) = rehearsal(cluster.change("1.34.3"), ())
    assert rehearsed.variables["cp-1"]["rehearse"]["control_planes"][0]["files"] == {"/etc/audit.yaml": "new"}


def test_a_change_restarts_just_its_reader_on_one_control_plane_at_a_time():
    cluster = three_control_planes()
    reading_policy(cluster)
    set_cluster(cluster, f"files: [{{path: {POLICY}, content: new, hosts: [controlPlanes]}}]")
    first, second, third = (node.address for node in cluster.spec().cluster.control_planes)
    made = plan(cluster, {first: has(POLICY, "old"), second: has(POLICY, "new"), third: has(POLICY, "old")})
    restarts = [each for each in made.steps if each.playbook == "host_settings"]
    assert [each.hosts for each in restarts] == [[first], [third]]
    assert restarts[0].variables[first]["host_settings"]["restart"]["components"] == ["kube-apiserver"]


def test_an_unfinished_restart_is_done_again_out_of_rotation():
    cluster = balanced()
    note(cluster, "cp-2", begun=["restart kube-apiserver"])
    assert ids(cluster.plan())[:4] == ["out-files-cp-2", "files-cp-2", "in-files", "files-done"]
    note(cluster, "cp-2", begun=["restart rotation"])
    assert ids(cluster.plan())[:2] == ["in-files", "files-done"]


def test_a_file_leaves_only_once_no_flag_names_it(cluster):
    answers = {"cp-1": has(POLICY, "old")}
    assert step(plan(cluster, answers), "files-settle").variables["cp-1"]["host_settings"]["release"] == [POLICY]
    flag(cluster, POLICY)
    assert "file-in-use" in blocking(plan(cluster, answers))


@pytest.mark.parametrize(("content", "blocks"), [("old", False), ("new", True), (None, True)])
def test_the_encryption_config_in_use_is_not_changed_or_removed_unasked(cluster, content, blocks):
    reading_policy(cluster, "encryption-provider-config")
    if content:
        set_cluster(cluster, f"files: [{{path: {POLICY}, content: {content}, hosts: [cp-1]}}]")
    assert ("encryption-changed" in blocking(plan(cluster, {"cp-1": has(POLICY, "old")}))) == blocks


def test_patches_may_come_from_the_controller():
    cluster = recorded("bare")
    cluster.config += "---\napiVersion: kubeadm.k8s.io/v1beta4\nkind: InitConfiguration\npatches: {directory: /p}\n"
    assert "patches-missing" in blocking(cluster.plan())
    set_cluster(cluster, "files: [{path: /p/etcd.yaml, content: '{}'}]")
    made = cluster.plan()
    assert blocking(made) == [] and ids(made).index("settings") < ids(made).index("init")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("files: [{path: etc/a, content: x}]", "absolute"),
        ("files: [{path: /var/lib/kubewright/state.json, content: x}]", "neither Kubewright"),
        ("files: [{path: /var/lib/etcd/member/snap/db, content: x}]", "neither Kubewright"),
        ("files: [{path: /a, content: x, hosts: [w-3]}]", "no host or pool"),
        ("files: [{path: /a, source: ./gone}]", "missing"),
        ("files: [{path: /a}]", "either"),
        ("files: [{path: /a, content: x, mode: 600}]", "mode"),
        ("files: [{path: /a, content: x}, {path: /a/b, content: x}]", "clashes"),
        ("packages: [--purge]", "package"),
        ("sysctls: {net.ipv4.ip_forward: 0}", "does not set"),
        ("pools: {a: {label: {}}}", "labels"),
        ("pools: {a: {kubelet: {maxPod: 1}}}", "maxPods"),
        ("pools: {a: {kubelet: {cgroupDriver: systemd}}}", "cgroupDriver"),
        ("pools: {a: {files: [{path: /a, source: gone}]}}", "missing"),
        ("pools: [a]", "mapping"),
        ("backup: {kep: 1}", "keep"),
    ],
)
def test_bad_input_gets_its_line_and_a_fix(cluster, text, words):
    set_cluster(cluster, text)
    with pytest.raises(Blocked) as blocked:
        cluster.spec()
    (problem,) = blocked.value.findings
    assert problem.line == 4 and problem.fix and words in problem.message + problem.fix


def test_an_unknown_pool_is_named(cluster):
    cluster.edit("w-1", "{address: w-1, pool: bigg}")
    set_cluster(cluster, POOL)
    with pytest.raises(Blocked) as blocked:
        cluster.spec()
    assert [(problem.line, problem.fix) for problem in blocked.value.findings] == [(7, "did you mean `big`?")]


def test_the_checks_see_a_pools_kubelet_settings_before_the_host_has_them():
    cluster = recorded("bare")
    cluster.edit("w-1", "{address: w-1, pool: big}")
    set_cluster(cluster, "pools: {big: {kubelet: {port: 10260}}}")
    change = cluster.change()
    assert [kubelet_port(change, host) for host in change.roster.hosts] == [10250, 10260, 10250]


def test_a_pools_settings_are_there_from_the_join_on():
    cluster = recorded("bare")
    cluster.edit("w-1", "{address: w-1, pool: big}")
    set_cluster(cluster, POOL)
    ours, other = (host_files(cluster.spec(), name, knowledge()) for name in ("w-1", "w-2"))
    assert json.loads(ours[PATCH]) == {"maxPods": 60} and PATCH not in other
    assert yaml.safe_load(ours["kubeadm.yaml"])["patches"] == {"directory": "/etc/kubewright/patches"}
    assert ["oom_score = -7" in files["/etc/containerd/config.toml"] for files in (ours, other)] == [True, False]
    assert "label node w-1 --overwrite size=big" in step(cluster.plan(), "objects").details["cp-1"]
    assert blocking(cluster.plan()) == []


def test_a_pools_kubelet_is_rolled_is_no_drift_and_survives_an_upgrade(cluster):
    cluster.edit("w-1", "{address: w-1, pool: big}")
    set_cluster(cluster, "pools: {big: {kubelet: {maxPods: 60}}}")
    made = cluster.plan()
    assert ids(made)[:2] == ["settings-members", "pool-kubelet-w-1"]
    assert made.steps[1].variables["w-1"]["kubelet"]["edit"]["fields"] == {"maxPods": 60}
    answers = with_patch(cluster, 60)
    made = plan(cluster, answers)
    assert ids(made) == [] and not [problem for problem in made.findings if "maxPods" in problem.message]
    upgrade = plan(cluster, answers, "1.34.3")
    runs = [each.variables["w-1"]["kubeadm"] for each in upgrade.steps if "kubeadm" in each.variables.get("w-1", {})]
    assert ["--patches=/etc/kubewright/patches" in run["argv"] for run in runs] == [True]


def test_a_pools_old_patch_stays_until_its_kubelet_has_changed(cluster):
    cluster.edit("w-1", "{address: w-1, pool: big}")
    set_cluster(cluster, "pools: {big: {kubelet: {evictionHard: {memory.available: 1Gi}}}}")
    made = plan(cluster, with_patch(cluster, 60))
    assert ids(made)[:2] == ["pool-kubelet-w-1", "files-settle"]
    fields = made.steps[0].variables["w-1"]["kubelet"]["edit"]["fields"]
    assert fields == {"evictionHard": {"memory.available": "1Gi"}, "maxPods": None}


def test_a_host_that_leaves_its_pool_gets_the_clusters_settings_back(cluster):
    made = plan(cluster, with_patch(cluster, 60))
    assert step(made, "pool-kubelet-w-1").variables["w-1"]["kubelet"]["edit"]["fields"] == {"maxPods": None}
    assert step(made, "files-settle").variables["w-1"]["host_settings"]["release"] == [PATCH]
    assert not [problem for problem in made.findings if "maxPods" in problem.message]


def test_a_listed_drop_in_of_the_runtime_is_not_taken_for_a_proxys(cluster):
    path, files = "/etc/systemd/system/containerd.service.d/limits.conf", cluster.hosts["w-1"]["files"]
    set_cluster(cluster, f"files: [{{path: {path}, content: x, hosts: [w-1]}}]")
    state = json.loads(files[STATE])
    state["files"][path] = {"existed": False, "listed": True}
    files |= {STATE: json.dumps(state), path: "x"}
    assert ids(plan(cluster, {"w-1": has(path, "x")})) == []


@pytest.mark.parametrize(("on_the_one_down", "blockers"), [("new", ["etcd-quorum-at-risk"]), ("old", [])])
def test_etcd_is_not_restarted_for_a_file_beside_a_member_that_stays_down(on_the_one_down, blockers):
    cluster, path = three_control_planes(), "/etc/kubernetes/pki/etcd/revoked.crl"
    for raw in cluster.hosts.values():
        if text := raw["files"].get(manifest := "/etc/kubernetes/manifests/etcd.yaml"):
            pod = yaml.safe_load(text)
            pod["spec"]["containers"][0]["command"].append(f"--client-crl-file={path}")
            raw["files"][manifest] = yaml.safe_dump(pod)
    cluster.hosts["cp-3"]["etcd"] = {"error": "connection refused"}
    set_cluster(cluster, f"files: [{{path: {path}, content: new, hosts: [controlPlanes]}}]")
    made = plan(cluster, {"cp-1": has(path, "old"), "cp-2": has(path, "old"), "cp-3": has(path, on_the_one_down)})
    assert "files-cp-1" in ids(made) and blocking(made) == blockers
