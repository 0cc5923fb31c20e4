"""Judges the cluster by what runs, and starts a pause pod on each node for traffic to be sent from."""

from __future__ import annotations

import json
from typing import Any

from ..module_utils import kw_nodes
from ..module_utils.kw_host import log, require, until
from ..module_utils.kw_kube import get, is_ready, kubectl
from ..module_utils.kw_module import serve

NAME = "kubewright-proof"
SYSTEM = "/api/v1/namespaces/kube-system"


def proof_pods(
    kubelets: dict[str, str], images: dict[str, str], pause: dict[str, str], port: int, seconds: int = 300
) -> dict[str, Any]:
    """`kubelets` has each node's version, `images` each system container's image, `pause` each proving node's."""
    until(lambda: kubectl("delete", "pods,services", "-nkube-system", f"--selector=app={NAME}", "--grace-period=1"), 60)
    items = [_service(port), *(_pod(node, image) for node, image in pause.items())] if pause else []
    until(lambda: _nodes_ready(kubelets), seconds)
    if items:
        listed = json.dumps({"apiVersion": "v1", "kind": "List", "items": items})
        until(lambda: kubectl("apply", "--filename=-", stdin=listed), 60)
    pods = until(lambda: _system_pods_ready(images, set(kubelets)), seconds)
    log.append("every node is Ready, and every component runs its planned image")
    return {
        "pods": {
            pod["spec"]["nodeName"]: {"uid": pod["metadata"]["uid"], "ip": pod["status"]["podIP"]} for pod in pods
        },
        "service": items and get(f"{SYSTEM}/services/{NAME}")["spec"]["clusterIP"],
    }


def _nodes_ready(kubelets: dict[str, str]) -> None:
    nodes = {node["metadata"]["name"]: node for node in get("/api/v1/nodes")["items"]}
    for name, version in kubelets.items():
        require(name in nodes, f"there is no Node {name}")
        kw_nodes.require_ready(nodes[name], version)


def _system_pods_ready(images: dict[str, str], nodes: set[str]) -> list[dict[str, Any]]:
    proving = []
    for pod in get(f"{SYSTEM}/pods")["items"]:
        name, container = pod["metadata"]["name"], pod["spec"]["containers"][0]
        if pod["spec"].get("nodeName") not in nodes or container["name"] not in (*images, NAME):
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


def _service(port: int) -> dict[str, Any]:
    return {
        "apiVersion": "v1",
        "kind": "Service",
        "metadata": {"name": NAME, "namespace": "kube-system", "labels": {"app": NAME}},
        "spec": {"selector": {"app": NAME}, "ports": [{"port": port}]},
    }


def _pod(node: str, image: str) -> dict[str, Any]:
    restricted = {
        "allowPrivilegeEscalation": False,
        "capabilities": {"drop": ["ALL"]},
        "runAsNonRoot": True,
        "runAsUser": 65535,
        "seccompProfile": {"type": "RuntimeDefault"},
    }
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": f"{NAME}-{node}"[:253], "namespace": "kube-system", "labels": {"app": NAME}},
        "spec": {
            "nodeName": node,
            "hostname": NAME,
            "tolerations": [{"operator": "Exists"}],
            "automountServiceAccountToken": False,
            "activeDeadlineSeconds": 3600,
            "containers": [
                {"name": NAME, "image": image, "imagePullPolicy": "IfNotPresent", "securityContext": restricted}
            ],
        },
    }


if __name__ == "__main__":
    serve(proof_pods)
