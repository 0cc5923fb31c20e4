"""The text of a new config file."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from bootstrap.config.dump import inline
from bootstrap.config.kinds import V1BETA4
from bootstrap.config.network_charts import network_documents
from bootstrap.config.spec import POD_SUBNET
from bootstrap.core.versions import Version
from bootstrap.knowledge.behaviours import INSTALLED
from bootstrap.knowledge.network_charts import NETWORK_CHARTS

Hosts = Sequence[str | Mapping[str, Any]]

_NETWORKS = {
    "routed": "Plain routes between the nodes, which must share one subnet. For another CNI: none.",
    "none": "Add your CNI's chart or manifests at the end of this file, each after a --- line.",
    **dict.fromkeys(NETWORK_CHARTS, "The pod network is the Chart below."),
}


def new_config(
    *,
    name: str,
    control_planes: Hosts,
    workers: Hosts,
    version: Version | str | None,
    ssh_user: str | None = None,
    ssh: Mapping[str, Any] | None = None,
    bundle: Path | str | None = None,
    network: str = "routed",
    pod_subnet: str | None = None,
    virtual_ip: str | None = None,
    hardening: str = "none",
) -> str:
    """The values are quoted but not checked: read the result with `read_spec`. A network's chart needs `version`."""
    tag = version.tag if isinstance(version, Version) else version
    login = {**(ssh or {}), **({"user": ssh_user} if ssh_user else {})}
    charts: list[str] = []
    if network in NETWORK_CHARTS:
        pod_subnet, hosts = pod_subnet or POD_SUBNET, len(control_planes) + len(workers)
        minor = version.branch if isinstance(version, Version) else INSTALLED.first
        charts += network_documents(network, minor, cluster=name, pod_subnet=pod_subnet, hosts=hosts)
    return "\n".join(
        [
            "# Check with `kubewright validate`, then see the plan with `kubewright apply --dry-run`.",
            "apiVersion: kubewright/v1",
            "kind: Cluster",
            f"name: {inline(name)}",
            "# ~/.ssh/config, the agent and known_hosts apply. The user is root, or may use sudo.",
            f"ssh: {inline(login)}" if login else "# ssh: {user: ops}",
            "# A host is what you give to ssh, or a mapping with address, name, nodeIP, labels, taints and ssh.",
            *_hosts("controlPlanes", control_planes),
            *_hosts("workers", workers),
            *([f"virtualIP: {inline(virtual_ip)}"] if virtual_ip else []),
            *([f"hardening: {inline(hardening)}"] if hardening != "none" else []),
            *([f"# {_NETWORKS[network]}"] if network in _NETWORKS else []),
            f"network: {inline('none' if charts else network)}",
            "# With a bundle from `kubewright bundle create`, nothing is downloaded.",
            f"bundle: {inline(str(bundle))}" if bundle else "# bundle: ./bundle.tar",
            "---",
            "# kubeadm's own kinds go in unchanged, as do KubeletConfiguration and KubeProxyConfiguration.",
            f"apiVersion: {V1BETA4}",
            "kind: ClusterConfiguration",
            f"kubernetesVersion: {inline(tag)}"
            if tag
            else "# kubernetesVersion is left out, so it is chosen at install.",
            *(["networking:", f"  podSubnet: {inline(pod_subnet)}"] if pod_subnet else []),
            *(["# Cilium does kube-proxy's work.", "proxy:", "  disabled: true"] if network == "cilium" else []),
            *charts,
            "",
        ]
    )


def _hosts(role: str, hosts: Hosts) -> list[str]:
    return [f"{role}:", *(f"  - {inline(host)}" for host in hosts)] if hosts else [f"{role}: []"]
