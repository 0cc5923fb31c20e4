import pytest

from bootstrap.config.settings import CLUSTER, KUBELET, PROXY, differing, flatten, nested


def flags(*pairs):
    return {"apiServer": {"extraArgs": [{"name": name, "value": value} for name, value in pairs]}}


@pytest.mark.parametrize(
    ("kind", "written", "stored"),
    [
        (KUBELET, {"syncFrequency": "90s"}, {"syncFrequency": "1m30s"}),
        (KUBELET, {"syncFrequency": "0m30s"}, {"syncFrequency": "30s"}),
        (KUBELET, {"syncFrequency": "1.5h"}, {"syncFrequency": "1h30m0s"}),
        (KUBELET, {"logging": {"flushFrequency": "5s"}}, {"logging": {"flushFrequency": 5000000000, "verbosity": 0}}),
        (KUBELET, {"readOnlyPort": 0, "rotateCertificates": False}, {"rotateCertificates": True, "memorySwap": {}}),
        (KUBELET, {}, {"clusterDNS": ["10.96.0.10"], "clusterDomain": "cluster.local", "healthzPort": 10248}),
        (
            KUBELET,
            {"reservedMemory": [{"numaNode": 0, "limits": {"memory": "1024Mi"}}]},
            {"reservedMemory": [{"limits": {"memory": "1Gi"}, "numaNode": 0}]},
        ),
        (PROXY, {}, {"conntrack": {"min": None, "udpTimeout": "0s"}, "mode": "", "ipvs": {"strictARP": False}}),
        (CLUSTER, flags(("b", "1"), ("a", "2")), flags(("a", "2"), ("b", "1"), ("authorization-mode", "Node,RBAC"))),
        (CLUSTER, {"apiServer": {"certSANs": ["B.example", "a"]}}, {"apiServer": {"certSANs": ["a", "b.example"]}}),
        (CLUSTER, {}, {"certificateValidityPeriod": "8760h0m0s", "etcd": {"local": {"dataDir": "/var/lib/etcd"}}}),
        (
            CLUSTER,
            {"scheduler": {"extraVolumes": [{"name": "a", "hostPath": "/a", "mountPath": "/a", "readOnly": False}]}},
            {"scheduler": {"extraVolumes": [{"hostPath": "/a", "mountPath": "/a", "name": "a"}]}},
        ),
    ],
)
def test_what_kubeadm_fills_in_or_respells_is_no_difference(kind, written, stored):
    assert flatten(kind, written) == flatten(kind, stored)


@pytest.mark.parametrize(
    ("kind", "document"),
    [
        (KUBELET, {"failSwapOn": False}),
        (KUBELET, {"oomScoreAdj": 0}),
        (KUBELET, {"featureGates": {"A": False}}),
        (KUBELET, {"authentication": {"webhook": {"enabled": False}}}),
        (KUBELET, {"clusterDNS": ["169.254.20.10"]}),
        (PROXY, {"conntrack": {"tcpCloseWaitTimeout": "0s"}}),
        (CLUSTER, flags(("a", ""))),
        (CLUSTER, flags(("a", "2"), ("a", "1"))),
    ],
)
def test_a_setting_that_means_something_counts_and_can_be_written_back(kind, document):
    settings = flatten(kind, document)
    assert len(differing(settings, {})) == 1
    assert nested(settings) == document
