"""What `kubeadm init` does once its control plane answers, and the two add-ons that it installs."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any, Iterator

from . import kw_rehearsal_kubeadm
from .kw_host import Failure, read, require, until
from .kw_inputs import FirstStart
from .kw_readback import Copy
from .kw_rehearsal_control_plane import pointed_at
from .kw_rehearsal_health import probe, wait_for
from .kw_rehearsal_network import unprivileged
from .kw_sandbox import Refusal, Sandbox, quotable, refused

PATIENCE_SECONDS = 30
SYSTEM = "/api/v1/namespaces/kube-system"
ACCOUNT = "/var/run/secrets/kubernetes.io/serviceaccount"


def finish_init(copy: Copy, kubeadm: Sandbox, task: FirstStart) -> None:
    """No kubelet registers the Node that kubeadm looks for. Raises Refusal."""
    labels = {"kubernetes.io/hostname": task.node[:63].rstrip("-."), "kubernetes.io/os": "linux"}
    try:
        copy.ask("/api/v1/nodes", "no Node can be registered", {"metadata": {"name": task.node, "labels": labels}})
    except Failure as failure:
        raise Refusal("kube-apiserver", str(failure)) from None
    for path in kubeadm.at("/etc/kubernetes").glob("*admin.conf"):
        name = f"/etc/kubernetes/{path.name}"
        kubeadm.write(name, pointed_at(read(kubeadm.at(name)), copy.server))
    kw_rehearsal_kubeadm.run_phases(kubeadm, task.phases)


def pods_are_created(copy: Copy, task: FirstStart) -> Iterator[dict[str, Any]]:
    for name, label in task.pods.items():
        try:
            until(lambda: _require_pod(copy, name, label), PATIENCE_SECONDS)  # noqa: B023
        except Failure as failure:
            yield refused(Refusal(name, str(failure)))


def _require_pod(copy: Copy, name: str, label: str) -> None:
    if not copy.ask(f"{SYSTEM}/pods?labelSelector=k8s-app%3D{label}", "pods cannot be listed")["items"]:
        events = copy.ask(f"{SYSTEM}/events?fieldSelector=reason%3DFailedCreate", "events cannot be listed")["items"]
        causes = [event["message"] for event in events if event["involvedObject"]["name"].startswith(name)]
        require(False, quotable(causes[-1]) if causes else "the controller manager creates no pod for it")


def try_coredns(copy: Copy, root: Path, archive: Path, authority: str, task: FirstStart) -> None:
    """With the Corefile and the account that kubeadm has made. Raises Refusal."""
    assert task.coredns
    sandbox, lacking = Sandbox(root), "kubeadm's CoreDNS cannot be read back"
    entry = sandbox.unpack(archive, task.coredns)
    deployment = copy.ask("/apis/apps/v1/namespaces/kube-system/deployments/coredns", lacking)
    container = deployment["spec"]["template"]["spec"]["containers"][0]
    corefile = copy.ask(f"{SYSTEM}/configmaps/coredns", lacking)["data"]["Corefile"]
    token = copy.ask(f"{SYSTEM}/serviceaccounts/coredns/token", lacking, {"spec": {}})["status"]["token"]
    sandbox.write("/etc/coredns/Corefile", re.sub(r":53\b", f":{unprivileged(53)}", corefile))
    sandbox.write(f"{ACCOUNT}/token", token)
    sandbox.write(f"{ACCOUNT}/ca.crt", authority)
    sandbox.write("/etc/resolv.conf", task.resolver)
    sandbox.folder("/dev/shm")
    host, _, port = copy.server.partition("://")[2].rpartition(":")
    environment = {"KUBERNETES_SERVICE_HOST": host.strip("[]"), "KUBERNETES_SERVICE_PORT": port}
    with sandbox.start([*(container.get("command") or entry), *container.get("args", ())], environment) as coredns:
        wait_for("coredns", coredns, lambda: probe(container, "127.0.0.1"), PATIENCE_SECONDS)
