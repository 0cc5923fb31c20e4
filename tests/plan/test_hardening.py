"""The recordings are not hardened, so the hosts' keys and flags are written."""

import json
from dataclasses import replace
from types import SimpleNamespace

import pytest
import yaml

from bootstrap.checks import pod_security
from bootstrap.checks.encryption import rewriting, secrets_can_be_written
from bootstrap.config import hardening
from bootstrap.config.flags import flags_of
from bootstrap.jobs.maintenance import plan_rotation
from bootstrap.jobs.restore import plan_restore
from bootstrap.plan.late import Late
from bootstrap.probe.api_requests import Answer
from playbooks.module_utils import kw_keys
from playbooks.module_utils.kw_contract import encode
from tests.checks.host_edits import set_cluster, set_kubeadm
from tests.facts.recording import recorded
from tests.facts.running import add_flag, found, item, running, three_control_planes
from tests.plan.planned import backup_of, blocking, change_of, ids, note, step

PLANES = ("cp-1", "cp-2", "cp-3")
FLAG = f"--encryption-provider-config={hardening.ENCRYPTION}"


def encrypted(*keys):
    cluster = three_control_planes()
    for host in PLANES:
        add_flag(cluster, "kube-apiserver", FLAG, host)
        cluster.hosts[host]["encryption_keys"] = list(keys)
    return cluster


def hardened(cluster):
    set_cluster(cluster, "hardening: cis")
    return cluster


def tasks(plan):
    for planned in (planned for planned in plan.steps if planned.playbook == "encryption"):
        for host, given in planned.variables.items():
            task = given["encryption"]
            context = SimpleNamespace(encryption_keys=lambda source: dict.fromkeys(source.facts.encryption_keys, "x"))
            yield host, encode(task.value(context)) if isinstance(task, Late) else task


def moments(cluster, plan, loaded, stored):
    """Carries a plan out on the recording, and stops after each thing that a host does."""
    for host, task in tasks(plan):
        if task["rewrite"]:
            stored.add(loaded[host][0])
            yield
            stored.intersection_update(loaded[host][:1])
        elif task["providers"]:
            cluster.hosts[host]["encryption_keys"] = task["providers"]
            if task["restart"]:
                note(cluster, host, begun=["encryption"])
                yield
                loaded[host] = task["providers"]
                yield
                note(cluster, host, begun=[])
        yield


@pytest.mark.parametrize("goal", ["rotate", "turn off"])
def test_killed_at_any_moment_every_server_reads_every_secret_and_the_next_run_finishes(goal):
    def plan(cluster):
        return plan_rotation(cluster.change()) if goal == "rotate" else cluster.plan()

    def run(cluster, loaded, stored, most):
        for number, _ in enumerate(moments(cluster, plan(cluster), loaded, stored)):
            # A server may restart by itself, and a client may write through any of them.
            lists = [*loaded.values(), *(cluster.hosts[host]["encryption_keys"] for host in PLANES)]
            stored.update(names[0] for names in loaded.values())
            assert all(stored | {other[0] for other in lists} <= set(names) for names in lists)
            if number == most:
                return

    last = "key-2" if goal == "rotate" else "identity"
    for most in range(22):
        cluster = hardened(encrypted("key-1")) if goal == "rotate" else encrypted("key-1")
        loaded, stored = {host: ["key-1"] for host in PLANES}, {"key-1"}
        run(cluster, loaded, stored, most)
        run(cluster, loaded, stored, None)
        assert (stored, [cluster.hosts[host]["encryption_keys"] for host in PLANES]) == ({last}, [[last]] * 3)


def test_one_host_makes_the_key_and_no_plan_holds_it():
    plan = plan_rotation(hardened(encrypted("key-9")).change())
    assert [(host, task["make"]) for host, task in tasks(plan) if task["make"]] == [("cp-1", "key-10")]
    assert "key-10" in plan.title and not blocking(plan)


def test_on_a_running_cluster_the_flag_comes_between_reading_and_writing():
    plan = hardened(three_control_planes()).plan()
    order = ["key-add-cp-3", "approver.start", "reconfigure-cp-1", "reconfigure-store", "key-use-cp-1", "key-rewrite"]
    assert ([id for id in ids(plan) if id in order], blocking(plan)) == (order, [])
    assert step(plan, "key-add-cp-1").variables["cp-1"]["encryption"]["providers"] == ["identity", "key-1"]
    assert step(plan, "approver").variables["cp-1"]["approver"]["confirm"] == [*PLANES, "w-1", "w-2"]


def test_with_an_upgrade_the_key_is_used_only_after_the_last_hop():
    plan = hardened(running()).plan("1.34.3")
    assert ids(plan).index("key-use-cp-1") > ids(plan).index("reconfigure-cp-1-1.34.3")
    assert step(plan, "key-use-cp-1").variables["cp-1"]["encryption"]["restart"]["version"] == "v1.34.3"


def test_an_install_has_its_key_before_the_init():
    plan = hardened(recorded("bare")).plan()
    assert ids(plan).index("key-make") < ids(plan).index("init") < ids(plan).index("approver")
    assert blocking(plan) == []


def test_a_control_plane_that_would_miss_the_key_refuses_the_change():
    cluster = hardened(encrypted("key-1"))
    del cluster.hosts["cp-3"]
    assert blocking(plan_rotation(change_of(cluster))) == ["ssh-unreachable"]
    cluster.edit(", cp-3", "")
    assert blocking(plan_rotation(cluster.change())) == ["encryption-unsafe"]
    assert set(blocking(plan_rotation(three_control_planes().change()))) == {"encryption-off"}


def test_lost_keys_are_not_replaced_by_new_ones():
    plan = hardened(encrypted()).plan()
    assert not plan.steps and {refusal.id for refusal in plan.refusals} == {"encryption-unsafe"}


def test_the_files_own_values_win():
    cluster = hardened(running())
    flags = "[{name: audit-log-maxage, value: '90'}, {name: encryption-provider-config, value: /etc/kubernetes/pki/e}]"
    set_kubeadm(cluster, f"apiServer: {{extraArgs: {flags}}}")
    cluster.edit("kind: KubeletConfiguration\n", "kind: KubeletConfiguration\nserverTLSBootstrap: false\n")
    given = dict(flags_of(cluster.spec(), "kube-apiserver").flags)
    assert (given["audit-log-maxage"], "kubelet-certificate-authority" in given) == ("90", False)
    assert not [id for id in ids(cluster.plan()) if id.startswith(("key-", "approver"))]


def test_an_encryption_config_of_ones_own_is_not_dropped_for_kubewrights():
    cluster = hardened(running())
    add_flag(cluster, "kube-apiserver", "--encryption-provider-config=/etc/kubernetes/pki/own.yaml")
    assert "/etc/kubernetes/pki/own.yaml" in found(cluster, "encryption-changed")[0].fix


def test_an_address_that_would_not_be_approved_blocks():
    cluster = hardened(running())
    assert not found(cluster, "hardening-unsupported")
    item(cluster, "nodes", "w-1")["status"]["addresses"].append({"type": "ExternalIP", "address": "203.0.113.7"})
    assert "203.0.113.7" in found(cluster, "hardening-unsupported")[0].message


def test_no_rule_of_the_audit_policy_logs_a_body():
    (file,) = (file for file in hardened(running()).spec().host_files if file.path == hardening.AUDIT_POLICY)
    assert {rule["level"] for rule in yaml.safe_load(file.content)["rules"]} == {"None", "Metadata"}


def test_an_add_on_that_baseline_refuses_needs_its_namespace_labelled():
    cluster = hardened(running())
    pod = {"hostNetwork": True, "containers": [{"name": "a", "image": "a", "securityContext": {"privileged": True}}]}
    agent = {"metadata": {"name": "agent", "namespace": "agents"}, "spec": {"template": {"spec": pod}}}
    cluster.config += "---\n" + json.dumps({"apiVersion": "apps/v1", "kind": "DaemonSet", **agent})
    spec, live = cluster.spec(), {"metadata": {"name": "agents", "labels": {pod_security.ENFORCE: "privileged"}}}
    (refused,) = pod_security.add_ons_pass(spec, pod_security.with_own_level(spec, []))
    assert "hostNetwork, privileged" in refused.message and refused.line
    assert not list(pod_security.add_ons_pass(spec, pod_security.with_own_level(spec, [live])))


def test_a_namespace_that_could_not_be_tried_is_not_green():
    request = pod_security.labelling("shop")
    assert not list(pod_security.running_pods_pass({request: Answer(200)}))
    assert list(pod_security.running_pods_pass({request: replace(Answer(0), message="timed out")}))


def test_a_damaged_key_file_is_not_quoted():
    text = kw_keys.document({"key-1": "c2VzYW1l", "identity": ""})
    assert kw_keys.parse(text) == {"key-1": "c2VzYW1l", "identity": ""}
    with pytest.raises(ValueError, match=r"^\S+ is not as Kubewright wrote it$"):
        kw_keys.parse(text[:-9])


def test_a_control_plane_that_is_listed_as_a_worker_refuses_the_change():
    cluster = hardened(encrypted("key-1"))
    cluster.edit(", cp-3]", "]")
    cluster.edit("[w-1,", "[cp-3, w-1,")
    assert blocking(plan_rotation(cluster.change())) == ["encryption-unsafe"]


@pytest.mark.parametrize("claimed", ["10.96.0.1", "203.0.113.7"])
def test_an_address_that_a_kubelet_only_claims_is_never_approved(claimed):
    cluster = hardened(running())
    item(cluster, "nodes", "w-1")["status"]["addresses"][0]["address"] = claimed
    plan = cluster.plan()
    assert "hardening-unsupported" in blocking(plan) and claimed not in str(step(plan, "approver").variables)


def test_a_scheduled_backup_is_not_restored_onto_servers_that_could_not_read_it():
    backup = backup_of(encrypted("key-1"))
    backup = replace(backup, archives={"cp-1": backup.archives["cp-1"]})
    refusals = plan_restore(three_control_planes().change(), backup).refusals
    assert [refusal.host for refusal in refusals] == ["cp-2", "cp-3"]
    assert not plan_restore(encrypted("key-2").change(), backup).refusals


def test_a_namespace_that_loses_its_exemption_blocks():
    spec = hardened(running()).spec()
    (file,) = (file for file in spec.host_files if file.path == hardening.ADMISSION)
    before = file.content.replace("- kube-system", "- kube-system\n      - kube-flannel")
    (refused,) = pod_security.exemptions_stay([before], ["default", "kube-flannel"])
    assert "kube-flannel" in refused.fix


def test_a_refused_write_of_a_secret_blocks_and_is_not_quoted():
    request = rewriting("shop", "login")
    (refused,) = secrets_can_be_written({request: Answer(403, "denied: sesame"), rewriting("a", "b"): Answer(200)})
    assert "403" in refused.message and "sesame" not in str(refused)
