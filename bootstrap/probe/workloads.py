"""What runs in the cluster, as far as it decides whether a node can be drained."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from bootstrap.core.api import KubeApi, list_all
from bootstrap.probe.cluster import Item

LISTS = {
    "pods": "/api/v1/pods",
    "budgets": "/apis/policy/v1/poddisruptionbudgets",
    "namespaces": "/api/v1/namespaces",
    "volumes": "/api/v1/persistentvolumes",
    "endpoint_slices": "/apis/discovery.k8s.io/v1/endpointslices",
    "validating": "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations",
    "mutating": "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations",
}


@dataclass(frozen=True)
class Workloads:
    lists: Mapping[str, list[Item]]


def read_workloads(api: KubeApi) -> dict[str, list[Item]]:
    with ThreadPoolExecutor() as pool:
        return dict(zip(LISTS, pool.map(lambda path: list[Item](list_all(api, path)), LISTS.values()), strict=True))


def parse_workloads(raw: Mapping[str, list[Item]]) -> Workloads:
    return Workloads(raw)
