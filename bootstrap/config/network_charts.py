"""The Chart documents of a pod network, for a new config file."""

from collections.abc import Iterator, Mapping
from typing import Any

from bootstrap.config.dump import dump
from bootstrap.core.versions import Minor, Version
from bootstrap.knowledge.network_charts import CALICO_CRDS, CALICO_CRDS_APART, NETWORK_CHARTS

_COMMENTS = {
    "flannel": "flannel over VXLAN. It does not enforce NetworkPolicy. Keep podCidr the same as podSubnet.",
    "calico": "Calico over VXLAN, from its operator. Keep ipPools inside podSubnet.",
    "cilium": "Cilium over VXLAN, in place of kube-proxy. With a controlPlaneEndpoint, make that k8sServiceHost.",
}


def network_documents(network: str, minor: Minor, *, cluster: str, pod_subnet: str, hosts: int) -> Iterator[str]:
    """Each starts with its separator."""
    chart = NETWORK_CHARTS[network]
    version = chart.version_for(minor)

    def document(comment: str, name: str, source: str, **more: Mapping[str, Any]) -> str:
        head = {"apiVersion": "kubewright/v1", "kind": "Chart", "name": name, "namespace": chart.namespace}
        origin = {"chart": source, "repository": chart.repository, "version": version}
        return f"---\n# {comment}\n{dump(head | origin | more).rstrip()}"

    ranges = {6 if ":" in cidr else 4: cidr.strip() for cidr in pod_subnet.split(",")}
    values = {"flannel": _flannel(ranges), "calico": _calico(ranges), "cilium": _cilium(ranges, cluster, hosts)}
    if network == "calico" and Version.parse(version) >= CALICO_CRDS_APART:
        yield document("Calico's CRDs. Keep both charts at the same version.", "calico-crds", CALICO_CRDS)
    yield document(_COMMENTS[network], network, chart.chart, values=values[network])


def _flannel(ranges: Mapping[int, str]) -> dict[str, Any]:
    return {"podCidr" if family == 4 else "podCidrv6": cidr for family, cidr in ranges.items()}


def _calico(ranges: Mapping[int, str]) -> dict[str, Any]:
    """Its defaults are BGP with IP-in-IP, which many networks drop, and the first address that it finds on a host."""
    pools = [{"cidr": cidr, "encapsulation": "VXLAN", "natOutgoing": "Enabled"} for cidr in ranges.values()]
    network = {"bgp": "Disabled", "ipPools": pools, "nodeAddressAutodetectionV4": {"kubernetes": "NodeInternalIP"}}
    return {"installation": {"calicoNetwork": network}}


def _cilium(ranges: Mapping[int, str], cluster: str, hosts: int) -> dict[str, Any]:
    return {
        # Its default ignores podSubnet, and takes 10.0.0.0/8.
        "ipam": {"mode": "kubernetes"},
        **({"ipv6": {"enabled": True}} if 6 in ranges else {}),
        "kubeProxyReplacement": True,
        "k8sServiceHost": f"{cluster}-api",
        "k8sServicePort": 6443,
        # Its two replicas must be on two nodes.
        **({"operator": {"replicas": 1}} if hosts == 1 else {}),
    }
