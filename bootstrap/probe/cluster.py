"""What the Kubernetes API says of a running cluster."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

from bootstrap.config.convert import to_v1beta4
from bootstrap.core.api import KubeApi, list_all
from bootstrap.core.documents import mapping_in
from bootstrap.core.versions import Version

CORDON = "kubewright/cordoned"
LABELS_AND_TAINTS = "kubewright/labels-and-taints"
LISTS = {
    "nodes": "/api/v1/nodes",
    "configmaps": "/api/v1/namespaces/kube-system/configmaps",
    "daemonsets": "/apis/apps/v1/namespaces/kube-system/daemonsets",
    "deployments": "/apis/apps/v1/namespaces/kube-system/deployments",
    "mirror_pods": "/api/v1/namespaces/kube-system/pods?labelSelector=tier%3Dcontrol-plane",
}
Item = Mapping[str, Any]


@dataclass(frozen=True)
class NodeFacts:
    name: str
    ready: bool
    kubelet: Version | None
    runtime: str
    addresses: tuple[str, ...]
    pod_cidrs: tuple[str, ...]
    cordoned: bool
    labels: Mapping[str, str]
    annotations: Mapping[str, str]
    taints: tuple[Item, ...]
    item: Item = field(repr=False)

    @property
    def control_plane(self) -> bool:
        return any(f"node-role.kubernetes.io/{role}" in self.labels for role in ("control-plane", "master"))

    @property
    def windows(self) -> bool:
        return self.labels.get("kubernetes.io/os") == "windows"

    @property
    def cordoned_by_us(self) -> bool:
        return CORDON in self.annotations


@dataclass(frozen=True)
class ClusterFacts:
    nodes: Mapping[str, NodeFacts]
    configuration: Item = field(repr=False)
    """The stored ClusterConfiguration, in its v1beta4 form."""
    kubelet_configuration: Item = field(repr=False)
    proxy_configuration: Item = field(repr=False)
    config_maps: Mapping[str, Mapping[str, str]] = field(repr=False)
    """kube-system's, by name."""
    addons: Mapping[str, Item] = field(repr=False)
    """The DaemonSet kube-proxy and the Deployment coredns, where they exist."""
    proxy_image: str | None
    coredns_image: str | None
    mirror_pods: Mapping[str, Item] = field(repr=False)

    @property
    def stored_version(self) -> Version | None:
        return Version.search(str(self.configuration.get("kubernetesVersion", "")))

    @property
    def kubelet_config_map(self) -> str:
        return _kubelet_config_map(self.config_maps)


def read_cluster(api: KubeApi) -> dict[str, list[Item]]:
    with ThreadPoolExecutor() as pool:
        return dict(zip(LISTS, pool.map(lambda path: list[Item](list_all(api, path)), LISTS.values()), strict=True))


def parse_cluster(raw: Mapping[str, list[Item]]) -> ClusterFacts:
    maps = {name: item.get("data") or {} for name, item in _by_name(raw["configmaps"]).items()}
    stored = mapping_in(maps.get("kubeadm-config", {}).get("ClusterConfiguration", ""))
    proxy, coredns = _by_name(raw["daemonsets"]).get("kube-proxy"), _by_name(raw["deployments"]).get("coredns")
    return ClusterFacts(
        nodes={name: parse_node(item) for name, item in _by_name(raw["nodes"]).items()},
        configuration=to_v1beta4(stored) if stored else {},
        kubelet_configuration=mapping_in(maps.get(_kubelet_config_map(maps), {}).get("kubelet", "")),
        proxy_configuration=mapping_in(maps.get("kube-proxy", {}).get("config.conf", "")),
        config_maps=maps,
        addons=_by_name([item for item in (proxy, coredns) if item]),
        proxy_image=_image(proxy),
        coredns_image=_image(coredns),
        mirror_pods=_by_name(raw["mirror_pods"]),
    )


def parse_node(item: Item) -> NodeFacts:
    metadata, spec, status = item["metadata"], item.get("spec", {}), item.get("status", {})
    return NodeFacts(
        name=metadata["name"],
        ready=any(
            condition["type"] == "Ready" and condition["status"] == "True" for condition in status.get("conditions", ())
        ),
        kubelet=Version.search(status.get("nodeInfo", {}).get("kubeletVersion", "")),
        runtime=status.get("nodeInfo", {}).get("containerRuntimeVersion", ""),
        addresses=tuple(
            address["address"] for address in status.get("addresses", ()) if address["type"] == "InternalIP"
        ),
        pod_cidrs=tuple(spec.get("podCIDRs", ())),
        cordoned=spec.get("unschedulable", False),
        labels=metadata.get("labels", {}),
        annotations=metadata.get("annotations", {}),
        taints=tuple(spec.get("taints", ())),
        item=item,
    )


def _by_name(items: list[Item]) -> dict[str, Item]:
    return {item["metadata"]["name"]: item for item in items}


def _kubelet_config_map(maps: Mapping[str, object]) -> str:
    """Up to 1.23 its name ends in the minor."""
    if "kubelet-config" in maps:
        return "kubelet-config"
    return max((name for name in maps if name.startswith("kubelet-config-1.")), default="kubelet-config")


def _image(workload: Item | None) -> str | None:
    return str(workload["spec"]["template"]["spec"]["containers"][0]["image"]) if workload else None
