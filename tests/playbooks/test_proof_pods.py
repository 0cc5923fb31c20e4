from itertools import permutations
from unittest.mock import Mock

import pytest

from playbooks.library import kw_proof_pods, kw_proof_traffic
from playbooks.module_utils.kw_host import Failure
from playbooks.module_utils.kw_inputs import ProofPods, ProofTraffic


def etcd_pod(name):
    return {
        "metadata": {"name": name},
        "spec": {"nodeName": "cp-1", "containers": [{"name": "etcd", "image": "other/etcd:3.4"}]},
        "status": {"conditions": [{"type": "Ready", "status": "True"}]},
    }


def test_only_the_clusters_own_etcd_is_judged(monkeypatch):
    pods = [etcd_pod("cilium-etcd-0")]
    monkeypatch.setattr(kw_proof_pods, "get", lambda _: {"items": pods})
    assert kw_proof_pods._system_pods_ready({"etcd": "etcd:3.6"}, {"cp-1"}) == []
    pods.append(etcd_pod("etcd-cp-1"))
    with pytest.raises(Failure, match="etcd-cp-1 runs other/etcd"):
        kw_proof_pods._system_pods_ready({"etcd": "etcd:3.6"}, {"cp-1"})


def test_the_pods_are_made_without_asking_for_the_schema_of_every_crd(monkeypatch):
    kubectl = Mock()
    monkeypatch.setattr(kw_proof_pods, "kubectl", kubectl)
    monkeypatch.setattr(kw_proof_pods, "get", lambda _: {"items": [], "spec": {"clusterIP": "10.96.0.7"}})
    kw_proof_pods.proof_pods(ProofPods({}, {}, {"cp-1": "pause"}, 8080))
    (creation,) = (call for call in kubectl.call_args_list if "stdin" in call.kwargs)
    assert "--validate=false" in creation.args


@pytest.mark.parametrize("count", [1, 2, 3, 4, 5, 40])
def test_each_node_reaches_three_others_and_so_every_other_in_a_small_cluster(monkeypatch, tmp_path, count):
    names, reached = [f"w-{number}" for number in range(count)], []
    pods = [{"spec": {"nodeName": n}, "metadata": {"uid": n}, "status": {"podIP": f"ip of {n}"}} for n in names]
    (namespace := tmp_path / "net").touch()
    monkeypatch.setattr(kw_proof_traffic, "_namespace", lambda _: namespace)
    monkeypatch.setattr(kw_proof_traffic, "ctypes", Mock(**{"CDLL.return_value.setns.return_value": 0}))
    monkeypatch.setattr(kw_proof_traffic, "_answer", lambda *_: "another")
    monkeypatch.setattr(kw_proof_traffic, "_reach", lambda *call: reached.append(call))
    for node, given in kw_proof_pods._with_peers(pods).items():
        kw_proof_traffic.traffic(ProofTraffic(node, 80, "name", pods=given, service="service"))
    assert all(address == f"ip of {peer}" for _, peer, address, _ in reached)
    for side in ("the host ", "a pod on "):
        pairs = [(source.removeprefix(side), peer) for source, peer, *_ in reached if source.startswith(side)]
        if count <= 4:
            assert sorted(pairs) == (list(permutations(names, 2)) or [("w-0", "w-0")])
        else:
            assert [sorted(ends) for ends in zip(*pairs, strict=True)] == [sorted(names * 3)] * 2
