"""Backups, restores and renewals."""

from dataclasses import replace

import pytest

from bootstrap.core.versions import Version
from bootstrap.jobs.maintenance import plan_backup, plan_renewal
from bootstrap.jobs.restore import plan_restore
from bootstrap.model.roster import KUBELET_CERTIFICATE
from bootstrap.plan.goals import Backup
from tests.checks.host_edits import UP, add_static_pod
from tests.facts.recording import recorded
from tests.facts.running import add_flag, certificate, three_control_planes
from tests.plan.planned import CA, backup_of, balanced, blocking, change_of, ids, step

OLD = Version(1, 33, 4)


def backup(cluster):
    return plan_backup(change_of(cluster), Backup())


def restore(cluster, saved):
    change = change_of(cluster)
    supplies = replace(change.supplies, tags={OLD: change.knowledge.image_tags(OLD)})
    return plan_restore(replace(change, version=OLD, supplies=supplies), saved)


def kept(*mounts, flag=None):
    cluster = recorded("installed")
    volumes = [{"name": "v", "hostPath": {"path": path}} for path in mounts]
    add_static_pod(cluster.hosts["cp-1"], "extra", "extra:1", volumes=volumes)
    if flag:
        add_flag(cluster, "kube-apiserver", flag)
    paths = step(backup(cluster), "backup").variables["cp-1"]["backup"]["paths"]
    return [path for path in paths if not path.startswith("/var/lib/kubelet/")]


def test_a_backup_has_what_the_manifests_mount_but_not_etcds_folder_or_the_hosts_own():
    assert kept("/srv/encryption", "/var/log/audit") == ["/etc/kubernetes", "/srv/encryption"]


def test_of_a_mount_of_the_whole_host_only_the_files_that_flags_name_are_kept():
    paths = kept("/", "/var/lib", "/etc", flag="--encryption-provider-config=/etc/keys.yaml")
    assert paths == ["/etc/kubernetes", "/etc/keys.yaml"]


def test_the_snapshot_comes_from_a_healthy_member_or_the_backup_is_refused():
    cluster = three_control_planes()
    cluster.hosts["cp-1"]["etcd"] = {"error": "refused"}
    assert step(backup(cluster), "backup").backup.description["snapshotFrom"] == "cp-2"
    for name in ("cp-2", "cp-3"):
        cluster.hosts[name]["etcd"]["status"]["leader"] = "0"
    assert blocking(backup(cluster)) == ["backup-no-etcd"]


def test_a_backup_says_which_control_planes_an_upgrade_had_reached():
    cluster = three_control_planes()
    cluster.hosts["cp-2"]["api"]["version"] = f"v{UP}"
    description = step(backup(cluster), "backup").backup.description
    assert (description["kubernetesVersion"], description["ahead"]) == ("1.33.4", {"cp-2": UP})


def test_a_restore_makes_one_new_etcd_cluster_without_the_api_and_ends_with_every_server_in_rotation():
    cluster = balanced()
    saved, cluster.cluster = backup_of(cluster), None
    plan = restore(cluster, saved)
    flags = step(plan, "restore").variables["cp-2"]["restore_etcd"]["flags"]
    members = ",".join(f"cp-{number}=https://10.77.0.1{number}:2380" for number in (1, 2, 3))
    assert {"--name=cp-2", f"--initial-cluster={members}", "--mark-compacted"} <= set(flags)
    assert ids(plan)[-3:] == ["in", "network", "proof"]
    assert [each["source"].path for each in step(plan, "restore").variables["w-1"]["upload"]["files"]] == ["w-1.tar"]


def test_a_restore_to_before_an_upgrade_puts_the_old_kubelets_back_and_pins_that_version():
    cluster = recorded("upgraded")
    plan = restore(cluster, backup_of(cluster))
    programs = step(plan, "restore").variables["w-1"]["restore_node"]["install"]["programs"]
    assert programs["/usr/local/bin/kubelet"].endswith("/v1.33.4/kubelet") and plan.pins == OLD


def test_a_restore_is_not_green_where_the_packages_could_not_be_read():
    cluster = recorded("upgraded")
    del cluster.hosts["w-1"]["commands"]["dpkg"]
    cluster.hosts["w-1"]["unread"]["dpkg"] = "dpkg-query: error: parsing file"
    assert blocking(restore(cluster, backup_of(cluster))) == ["fact-unread"]


def test_a_backup_from_the_middle_of_an_upgrade_is_restored_as_that():
    cluster = three_control_planes()
    plan = restore(cluster, backup_of(cluster, ahead={"cp-1": Version.parse(UP)}))
    given = step(plan, "restore").variables
    assert [given[name]["wait_control_plane"]["version"] for name in ("cp-1", "cp-2")] == [f"v{UP}", "v1.33.4"]
    assert [each.id for each in plan.findings] == ["backup-half-upgraded"] and "proof" not in ids(plan)


@pytest.mark.parametrize(
    ("difference", "id"),
    [
        ({"ca_hash": "sha256:other"}, "backup-other-cluster"),
        ({"snapshot_from": None}, "backup-no-snapshot"),
        ({"control_planes": frozenset({"cp-9"})}, "restore-host-unknown"),
    ],
)
def test_a_backup_that_does_not_fit_is_refused_with_no_steps(difference, id):
    cluster = recorded("installed")
    plan = restore(cluster, backup_of(cluster, **difference))
    assert ([each.id for each in plan.refusals], plan.steps) == ([id], ())


@pytest.mark.parametrize(("silent", "refused"), [("cp-3", True), ("w-1", False)])
def test_a_restore_needs_every_control_plane_but_a_silent_worker_can_be_waived(silent, refused):
    cluster = three_control_planes()
    saved = backup_of(cluster)
    del cluster.hosts[silent]
    plan = restore(cluster, saved)
    assert (blocking(plan), bool(plan.refusals)) == (["ssh-unreachable"], refused)


def test_a_renewal_restarts_one_control_plane_at_a_time_while_they_serve():
    restarts = [f"{verb}-cp-{number}" for number in (1, 2, 3) for verb in ("out", "restart")]
    assert ids(plan_renewal(change_of(balanced()))) == ["renew", *restarts, "in"]


def test_one_control_plane_that_is_down_restarts_first_and_takes_no_other_with_it():
    cluster = three_control_planes()
    cluster.hosts["cp-2"]["api"]["error"] = "connection refused"
    assert ids(plan_renewal(change_of(cluster))) == ["renew", "restart-cp-2", "restart-cp-1", "restart-cp-3"]


def test_once_expired_all_restart_together_and_an_expired_kubelet_gets_a_certificate():
    cluster = three_control_planes()
    cluster.cluster = None
    for host in ("cp-1", "cp-2", "cp-3"):
        cluster.hosts[host]["api"]["error"] = "certificate has expired"
    cluster.hosts["w-2"]["certificates"][KUBELET_CERTIFICATE] = certificate(cluster, -1, name="system:node:w-2")
    everyone = ["cp-1", "cp-2", "cp-3"]
    assert [each.hosts for each in plan_renewal(change_of(cluster)).steps] == [everyone, ["w-2"], everyone]


def test_a_renewal_needs_the_key_of_a_ca_that_has_not_expired():
    cluster = recorded("installed")
    cluster.hosts["cp-1"]["certificates"][CA] = certificate(cluster, -1)
    assert blocking(plan_renewal(change_of(cluster))) == ["renewal-ca-expired"]
    cluster.hosts["cp-1"]["paths"].remove("/etc/kubernetes/pki/ca.key")
    assert blocking(plan_renewal(change_of(cluster))) == ["renewal-no-key"]


def test_a_scheduled_backup_with_one_hosts_files_is_restored_unless_the_others_have_moved_on():
    cluster = three_control_planes()
    saved = backup_of(cluster)
    saved = replace(saved, archives={"cp-1": saved.archives["cp-1"]})
    assert step(restore(cluster, saved), "restore").variables["cp-2"]["restore_node"]["archive"] is None
    cluster.hosts["cp-2"]["api"]["version"] = f"v{UP}"
    assert [(item.id, item.host) for item in restore(cluster, saved).refusals] == [("restore-host-unknown", "cp-2")]
