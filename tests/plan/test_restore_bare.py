"""A restore onto bare hosts: the recorded cluster's workers, with the recorded bare host as the new control plane."""

import re
from dataclasses import replace
from datetime import timedelta

import pytest

from bootstrap.jobs.restore import plan_bare_restore, plan_verification
from bootstrap.model.restore_bare import has_only_bare_control_planes, with_bare_control_planes
from bootstrap.plan.goals import VerifyBackup
from tests.checks.host_edits import set_cluster, set_kubeadm
from tests.facts.recording import recorded
from tests.facts.running import add_flag, running, three_control_planes
from tests.plan.planned import backup_of, blocking, give_another_ca, ids, lost_control_plane, note, step

KEYS = "/etc/site/keys.yaml"
ENCRYPTING = f"""\
apiServer:
  extraArgs: [{{name: encryption-provider-config, value: {KEYS}}}]
  extraVolumes: [{{name: site, hostPath: /etc/site, mountPath: /etc/site, pathType: Directory}}]"""


def restore(cluster, backup, **facts):
    change = cluster.change()
    assert has_only_bare_control_planes(change.roster)
    change = with_bare_control_planes(change, backup)
    return plan_bare_restore(replace(change, facts=replace(change.facts, **facts)), backup)


def test_kubeadm_builds_on_the_backups_keys_and_the_workers_come_back_before_anything_joins():
    plan = restore(lost_control_plane(), backup_of(running()))
    assert blocking(plan) == []
    assert ids(plan)[ids(plan).index("restore-files") :] == [
        *("restore-files", "init", "delete-nodes", "restore", "endpoint-members", "network", "restored", "proof")
    ]
    given = step(plan, "restore-files").variables["cp-4"]
    assert given["restore_files"]["paths"] == ["/etc/kubernetes/pki/ca.key", "/etc/kubernetes/pki/etcd/ca.key"]
    assert "--initial-cluster=cp-4=https://10.77.0.14:2380" in given["restore_etcd"]["flags"]
    assert step(plan, "init").variables["cp-4"]["kubeadm"]["argv"][-1].endswith("=DirAvailable--var-lib-etcd")
    assert step(plan, "delete-nodes").details["cp-4"] == ["delete the Node cp-1 and its pods"]
    assert step(plan, "endpoint-members").variables["w-1"]["endpoint"]["hosts_line"] == "10.77.0.14 lab-api"


def test_workers_are_pointed_at_another_endpoint_of_the_file():
    cluster = lost_control_plane()
    set_kubeadm(cluster, "controlPlaneEndpoint: 10.77.0.14")
    plan = restore(cluster, backup_of(running()))
    assert step(plan, "restore").variables["w-2"]["restore_node"]["server"] == "https://10.77.0.14:6443"
    assert "--selector=k8s-app=kube-proxy" in str(step(plan, "delete-nodes").variables)


def test_the_file_must_name_the_backups_encryption_config_which_then_comes_from_the_backup():
    old, cluster = running(), lost_control_plane()
    add_flag(old, "kube-apiserver", f"--encryption-provider-config={KEYS}")
    backup = backup_of(old)
    backup = replace(backup, files=(*backup.files, KEYS))
    assert (blocking(plan := restore(cluster, backup)), plan.steps) == (["restore-not-onto-bare-hosts"], ())
    set_kubeadm(cluster, ENCRYPTING)
    assert blocking(plan := restore(cluster, backup)) == []
    assert KEYS in step(plan, "restore-files").variables["cp-4"]["restore_files"]["paths"]


@pytest.mark.parametrize(
    ("difference", "id"),
    [
        ({"cluster": "other"}, "backup-other-cluster"),
        ({"snapshot_from": None}, "backup-no-snapshot"),
        ({"static_pods": {}}, "backup-damaged"),
        ({"files": ("/etc/kubernetes/pki/etcd/ca.key",)}, "restore-not-onto-bare-hosts"),
    ],
)
def test_a_backup_that_cannot_be_built_on_is_refused(difference, id):
    plan = restore(lost_control_plane(), backup_of(running(), **difference))
    assert ([item.id for item in plan.refusals], plan.steps) == ([id], ())


def test_another_clusters_worker_and_a_control_plane_that_still_answers_block():
    cluster, backup = lost_control_plane(), backup_of(three_control_planes())
    answering = restore(cluster, backup, port_checks={("cp-4", "10.77.0.13", 6443): "open"})
    give_another_ca(cluster, "w-2")
    assert blocking(answering) == ["restore-old-control-plane-answers"]
    assert "host-leftovers" in blocking(restore(cluster, backup))


def test_the_checks_of_an_install_run_on_the_new_hosts():
    cluster = lost_control_plane()
    cluster.hosts["cp-4"]["cpus"] = 1
    assert [item.host for item in restore(cluster, backup_of(running())).findings if item.severity == "blocker"] == [
        "cp-4"
    ]


def test_a_restore_that_stopped_after_its_init_begins_again_and_a_finished_cluster_is_not_bare():
    cluster = running()
    assert not has_only_bare_control_planes(cluster.change().roster)
    backup = backup_of(cluster)
    note(cluster, "cp-1", begun=["proof", "restore onto bare hosts"])
    assert (ids(cluster.plan()), blocking(cluster.plan())) == (["proof"], [])
    note(cluster, "cp-1", begun=["proof", "restore", "restore onto bare hosts"])
    assert [item.id for item in cluster.plan().refusals] == ["restore-unfinished"]
    plan = restore(cluster, backup)
    assert blocking(plan) == []
    assert ids(plan).index("undo") < ids(plan).index("restore-files") < ids(plan).index("init")


def test_a_lost_file_of_public_keys_holds_up_only_the_schedule():
    cluster = lost_control_plane()
    set_cluster(cluster, "backup: {schedule: daily, recipients: [./gone.pub]}")
    plan = restore(cluster, backup_of(running()))
    assert (blocking(plan), "backup-schedule" in ids(plan)) == ([], False)
    assert "backup-recipient-invalid" in {item.id for item in plan.findings}


def test_a_backup_is_verified_on_a_control_plane_even_a_bare_one():
    backup = backup_of(running())
    (verify,) = plan_verification(recorded("bare").change(), VerifyBackup(backup.path), backup).steps
    assert list(verify.variables["cp-1"]["rehearse"]["backup"]["manifests"]) == ["etcd", "kube-apiserver"]


@pytest.mark.parametrize("setting", ["podSubnet: 172.20.0.0/16", "serviceSubnet: 172.21.0.0/16", "dnsDomain: a.test"])
def test_other_ranges_or_another_domain_than_the_backups_are_refused(setting):
    cluster = lost_control_plane()
    cluster.config = re.sub(r"networking:.*", f"networking: {{{setting}}}", cluster.config)
    (refusal,) = restore(cluster, backup_of(running())).refusals
    assert setting.split()[1] in refusal.message


def test_certificates_that_kubeadm_makes_anew_may_have_expired():
    cluster = lost_control_plane()
    assert blocking(restore(cluster, backup_of(running(), expires=cluster.facts().taken - timedelta(1)))) == []
