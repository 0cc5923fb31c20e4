"""Judges the cluster by what runs, and starts a pause pod on each node for traffic to be sent from."""

from __future__ import annotations

import json
from typing import Any, Mapping

from ..module_utils import kw_nodes, kw_proof_objects
from ..module_utils.kw_host import log, require, until
from ..module_utils.kw_inputs import ProofPods
from ..module_utils.kw_kube import get, is_ready, kubectl
from ..module_utils.kw_module import serve
from ..module_utils.kw_proof_objects import NAME

SECONDS = 300
PEERS = 3
SYSTEM = "/api/v1/namespaces/kube-system"


def proof_pods(task: ProofPods) -> dict[str, Any]:
    until(lambda: kubectl("delete", "pods,services", "-nkube-system", f"--selector=app={NAME}", "--grace-period=1"), 60)
    items = [kw_proof_objects.pod(node, image) for node, image in task.pause.items()]
    items[:0] = [kw_proof_objects.service(task.port)] * bool(items)
    until(lambda: _nodes_ready(task.kubelets), SECONDS)
    if items:
        listed = json.dumps({"apiVersion": "v1", "kind": "List", "items": items})
        # To validate a List, kubectl has the API server build one OpenAPI document of all CRDs, and Calico's are huge.
        until(lambda: kubectl("apply", "--validate=false", "--filename=-", stdin=listed), 60)
    pods = until(lambda: _system_pods_ready(task.images, set(task.kubelets)), SECONDS)
    log.append("every node is Ready, and every component runs its planned image")
    return {"pods": _with_peers(pods), "service": items and get(f"{SYSTEM}/services/{NAME}")["spec"]["clusterIP"]}


def _with_peers(pods: list[dict[str, Any]]) -> dict[str, dict[str, Any]]:
    """For each node, its own pod and those of the nodes that follow it in a ring."""
    by_node = {pod["spec"]["nodeName"]: {"uid": pod["metadata"]["uid"], "ip": pod["status"]["podIP"]} for pod in pods}
    ring = sorted(by_node) * 2
    return {
        node: {name: by_node[name] for name in ring[place : place + PEERS + 1]}
        for place, node in enumerate(sorted(by_node))
    }


def _nodes_ready(kubelets: Mapping[str, str]) -> None:
    nodes = {node["metadata"]["name"]: node for node in get("/api/v1/nodes")["items"]}
    for name, version in kubelets.items():
        require(name in nodes, f"there is no Node {name}")
        kw_nodes.require_ready(nodes[name], version)


def _system_pods_ready(images: Mapping[str, str], nodes: set[str]) -> list[dict[str, Any]]:
    proving = []
    for pod in get(f"{SYSTEM}/pods")["items"]:
        name, container = pod["metadata"]["name"], pod["spec"]["containers"][0]
        node, labels = pod["spec"].get("nodeName"), pod["metadata"].get("labels", {})
        # Another pod may have a container named etcd too.
        ours = name == f"{container['name']}-{node}" or container["name"] in (labels.get("k8s-app"), NAME)
        if node not in nodes or container["name"] not in (*images, NAME) or not ours:
            continue
        leaving = "deletionTimestamp" in pod["metadata"] or pod["status"].get("phase") in ("Failed", "Succeeded")
        if leaving and container["name"] != NAME:
            continue
        require(is_ready(pod), f"pod kube-system/{name} is not ready: {kw_nodes.why(pod)}")
        if container["name"] == NAME:
            proving.append(pod)
        else:
            wanted = images[container["name"]]
            require(wanted.endswith(container["image"]), f"{name} runs {container['image']}, not {wanted}")
    return proving


if __name__ == "__main__":
    serve(ProofPods, proof_pods)
