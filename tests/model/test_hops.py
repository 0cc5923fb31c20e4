"""Each hop starts from the cluster as the hop before leaves it."""

from bootstrap.core.versions import Version
from bootstrap.model.upgrade_progress import unready_daemon_sets
from bootstrap.probe.cluster import CORDON
from tests.facts.recording import recorded
from tests.facts.running import NEXT, begin, item, running
from tests.facts.workloads import pod


def versions(change):
    cluster = change.facts.cluster
    return (
        (change.version, change.roster.version, cluster.stored_version, cluster.proxy_image, cluster.coredns_image),
        [(host.kubelet_version, host.node.kubelet, host.facts.kubeadm) for host in change.roster.members],
        [sorted(pod.image for pod in host.facts.static_pods) for host in change.roster.control_planes],
    )


def test_the_result_of_a_hop_is_what_the_probe_read_after_a_real_one():
    real = recorded("upgraded").change()
    predicted = running().change(str(real.version)).planned_hops[-1].result
    assert versions(predicted) == versions(real)
    assert not predicted.upgrading


def test_a_later_hop_starts_from_the_release_before_it():
    _, first, second = running("1.32.9").change("1.33.4", NEXT).planned_hops
    assert (first.previous_version, second.previous_version) == (Version(1, 32, 9), Version(1, 33, 4))
    assert {host.facts.kubeadm for batch in second.batches for host in batch} == {Version(1, 33, 4)}
    assert second.change.hops == (Version.parse(NEXT),)


def test_what_the_first_hop_finishes_is_not_left_for_the_next():
    cluster = running()
    begin(cluster, "w-2", "kubelet")
    item(cluster, "nodes", "w-2")["spec"]["unschedulable"] = True
    item(cluster, "nodes", "w-2")["metadata"]["annotations"][CORDON] = "true"
    first, second = cluster.change(NEXT).planned_hops
    assert first.kubelets == {"w-2"}
    assert not second.change.facts.cluster.nodes["w-2"].cordoned
    assert [host.name for (host,) in second.batches] == ["w-1", "w-2", "cp-1"]


def test_a_waiting_worker_keeps_its_kubelet_through_every_hop():
    last = running("1.32.9").change("1.33.4", NEXT, only_workers=frozenset({"w-1"})).planned_hops[-1]
    assert [(host.name, str(host.kubelet_version)) for host in last.waiting_workers] == [("w-2", "1.32.9")]
    assert "w-2" in last.addresses - last.kubelets


def test_a_daemon_set_is_excused_only_if_it_was_unready_before_any_run():
    cluster = running()
    for name in ("agent", "kube-proxy"):
        cluster.workloads["pods"].append(pod(name, "w-1", namespace="kube-system", ready=False, owner="DaemonSet"))

    def excused():
        change = cluster.change(NEXT)
        return [unready_daemon_sets(change, host) for host in change.roster.members]

    assert excused() == [[], ["agent"], []]
    begin(cluster, "w-1", "kubelet")
    assert excused() == [[], [], []]
