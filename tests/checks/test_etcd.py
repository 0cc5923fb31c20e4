"""etcd, on the recorded cluster with its answers edited. The second and third control plane are written."""

import pytest

from tests.facts.running import MANIFESTS, NEXT, add_flag, begin, blockers, found, running, three_control_planes


def etcd(cluster):
    return cluster.hosts["cp-1"]["etcd"]


def test_one_member_means_downtime_and_three_do_not():
    assert [each.severity for each in found(running(), "etcd-downtime", NEXT)] == ["info"]
    assert not found(running(), "etcd-downtime")
    assert [each for each in three_control_planes().findings(NEXT) if each.id.startswith("etcd-")] == []


def test_a_dead_member_blocks_unless_our_own_run_is_restarting_it():
    cluster = three_control_planes()
    cluster.hosts["cp-2"]["etcd"] = {"error": "connection refused"}
    ids = [each.id for each in cluster.findings(NEXT) if each.id.startswith("etcd-") and each.severity == "blocker"]
    assert ids == ["etcd-member-down", "etcd-quorum-at-risk"]
    begin(cluster, "cp-2", "upgrade")
    assert not blockers(cluster, "etcd-member-down", NEXT) + blockers(cluster, "etcd-quorum-at-risk", NEXT)


@pytest.mark.parametrize("member", [{"name": "gone"}, {"isLearner": True}])
def test_a_stale_or_unstarted_member_is_named_with_its_removal(member):
    cluster = running()
    etcd(cluster)["members"].append({"ID": "255", "peerURLs": ["https://10.77.0.22:2380"]} | member)
    (finding,) = blockers(cluster, "etcd-member-stale", NEXT)
    assert finding.fix.startswith("kubectl -n kube-system exec etcd-cp-1 -- etcdctl ")
    assert finding.fix.endswith("member remove ff")


def test_the_member_of_our_own_unfinished_join_is_left_to_the_plan():
    cluster = running()
    etcd(cluster)["members"].append({"ID": "255", "peerURLs": [f"https://{cluster.hosts['w-2']['ssh_address']}:2380"]})
    cluster.edit("[cp-1]\nworkers: [w-1, w-2]", "[cp-1, w-2]\nworkers: [w-1]")
    begin(cluster, "w-2", "join")
    assert not found(cluster, "etcd-member-stale")


def test_a_learner_is_promoted_through_a_voter():
    cluster = three_control_planes()
    etcd(cluster)["members"][0]["isLearner"] = True
    (finding,) = blockers(cluster, "etcd-member-learner", NEXT)
    assert "etcd-cp-2 " in finding.fix and "member promote" in finding.fix


@pytest.mark.parametrize(("alarm", "fix"), [("NOSPACE", "alarm disarm"), ("CORRUPT", "restore")])
def test_an_alarm_blocks(alarm, fix):
    cluster = running()
    etcd(cluster)["alarms"] = [{"memberID": "1", "alarm": alarm}]
    assert [fix in each.fix for each in blockers(cluster, "etcd-alarm")] == [True]


@pytest.mark.parametrize(("share", "severities"), [(0.7, []), (0.85, ["warning"]), (0.97, ["blocker"])])
def test_the_size_is_held_against_the_members_own_quota(share, severities):
    cluster = running()
    etcd(cluster)["status"]["dbSize"] = str(int(share * 10**8))
    assert not found(cluster, "etcd-quota-near", NEXT)
    add_flag(cluster, "etcd", f"--quota-backend-bytes={10**8}")
    assert [each.severity for each in found(cluster, "etcd-quota-near", NEXT)] == severities


def test_only_a_hop_that_changes_etcds_minor_needs_its_floor():
    assert not found(running(), "etcd-minor-unsafe", NEXT)
    cluster = running(pinned=False)
    assert not found(cluster, "etcd-minor-unsafe", "1.33.13")
    assert "3.5.32-0, run `kubewright apply`" in blockers(cluster, "etcd-minor-unsafe", NEXT)[0].fix
    etcd(cluster)["status"]["version"] = "3.5.32"
    assert not found(cluster, "etcd-minor-unsafe", NEXT)


def test_a_later_hop_is_judged_by_what_the_earlier_ones_leave():
    (finding,) = blockers(running("1.32.3", pinned=False), "etcd-minor-unsafe", "1.33.13", NEXT)
    assert "from 3.5.24 to 3.6.5" in finding.message


def test_etcd_cannot_skip_a_minor():
    cluster = running(pinned=False)
    etcd(cluster)["status"]["version"] = "3.4.13"
    assert "skip" in blockers(cluster, "etcd-minor-unsafe", NEXT)[0].message


def test_external_etcd_gets_no_snapshot_and_must_be_new_enough():
    cluster = running(pinned=False)
    del cluster.hosts["cp-1"]["files"][f"{MANIFESTS}/etcd.yaml"]
    told = [(each.id, each.severity) for each in cluster.findings(NEXT) if each.id.startswith("etcd-")]
    assert told == [("etcd-external", "warning")]
    etcd(cluster)["status"]["version"] = "3.5.9"
    assert blockers(cluster, "etcd-too-old", NEXT)
