"""The API endpoint with no load balancer: a name in /etc/hosts, which leads workers to HAProxy or the virtual IP."""

import hashlib
from collections.abc import Iterator, Sequence
from typing import Any

from bootstrap.artifacts.needs import MANY_HOSTS
from bootstrap.config.dump import dump
from bootstrap.core.text import with_port
from bootstrap.model.change import Change
from bootstrap.model.host.etc_hosts import hosts_files
from bootstrap.model.roster import Host, Standing
from bootstrap.model.upgrade_progress import resumes
from bootstrap.plan.edits import HEADER, Edits
from bootstrap.plan.plays import EndpointPlay, HaproxyPlay
from bootstrap.plan.runtimes.wanted import RuntimeFile
from bootstrap.plan.steps import Step, step
from bootstrap.plan.virtual_ip import hand_over
from playbooks.module_utils.kw_host import HOSTS_MARK
from playbooks.module_utils.kw_inputs import Endpoint, Haproxy
from playbooks.module_utils.kw_operations import Operation

FOLDER = "/etc/kubewright/haproxy"
MANIFEST = "/etc/kubernetes/manifests/kubewright-haproxy.yaml"
SOCKET = "/run/kubewright/haproxy/admin.sock"
# A watch may be silent for an hour. A server that fails its check loses its connections, so that clients move at once.
CONFIG = f"""\
global
    maxconn 4000
    stats socket {SOCKET} mode 600 level admin
defaults
    mode tcp
    timeout connect 2s
    timeout client 2h
    timeout server 2h
    option redispatch 1
    retries 3
listen api
    bind 127.0.0.1:{{port}}
    option httpchk GET /readyz
    http-check expect rstatus ^(200|401|403)$
    timeout check 2s
    default-server check check-ssl verify none inter 1s fall 2 rise 2 on-marked-down shutdown-sessions
"""


def point_endpoint(
    change: Change, hosts: Sequence[Host], control_planes: Sequence[Host], id: str = "endpoint"
) -> Iterator[Step]:
    if not change.endpoint_name or not control_planes:
        return
    edits = {host: _edits(change, host, control_planes) for host in hosts}

    def play(host: Host) -> EndpointPlay | None:
        address = _address(change, host, control_planes)
        line = f"{address} {change.endpoint_name}"
        if host.standing is Standing.MEMBER:
            texts = (host.facts.files.get(path, "") for path in hosts_files(host))
            pointed = all(f"{line} {HOSTS_MARK}" in text.splitlines() for text in texts)
        else:
            # An init or join leaves the name pointing at a control plane.
            pointed = len(control_planes) == 1
        if pointed and not edits[host] and Operation.ENDPOINT not in host.facts.state.begun:
            return None
        url = f"https://{with_port(address, change.spec.api_port)}"
        return EndpointPlay(Endpoint(line, url, host.endpoint), edits[host].task() if edits[host] else None)

    def details(host: Host) -> list[str]:
        return [
            *edits[host].describe(),
            *(f"{path}: {_address(change, host, control_planes)} {change.endpoint_name}" for path in hosts_files(host)),
        ]

    yield from step(id, "Point each node at the API", hosts, play, details)


def rotation(change: Change, out: Host | None, id: str) -> Iterator[Step]:
    """Every other server is put back, so a run that died between two of these steps is corrected by the next.

    Many workers are not told. Their health checks find a server gone a few seconds later, and their kubelets try again.
    """
    commands = [f"set server api/{host.name} state ready" for host in change.roster.control_planes if host is not out]
    if out:
        commands += [f"set server api/{out.name} state maint", f"shutdown sessions server api/{out.name}"]
    workers = [host for host in change.roster.members if MANIFEST in host.facts.files]
    if len(workers) >= MANY_HOSTS and (out or not resumes(change)):
        workers = []
    title = f"Take the API server of {out.name} out of rotation" if out else "Put every API server back in rotation"
    if len(change.roster.control_planes) > 1:
        yield from step(id, title, workers, lambda _: HaproxyPlay(Haproxy(SOCKET, commands)))
        yield from hand_over(change, out, id) if out else ()


def _address(change: Change, host: Host, control_planes: Sequence[Host]) -> str:
    if host.control_plane or len(control_planes) == 1:
        return (host if host.control_plane else control_planes[0]).ip or ""
    return change.spec.cluster.virtual_ip or "127.0.0.1"


def _edits(change: Change, host: Host, control_planes: Sequence[Host]) -> Edits:
    edits, port = Edits(host, Operation.HAPROXY), change.spec.api_port
    if host.control_plane or not change.haproxy_image or len(control_planes) == 1:
        edits.remove += [MANIFEST] * (MANIFEST in host.facts.files)
        return edits
    servers = "".join(f"    server {server.name} {with_port(server.ip or '', port)}\n" for server in control_planes)
    config = HEADER + CONFIG.format(port=port) + servers
    edits.write(RuntimeFile(f"{FOLDER}/haproxy.cfg", config))
    edits.write(RuntimeFile(MANIFEST, HEADER + dump(_pod(change.haproxy_image, config))))
    return edits


def _pod(image: str, config: str) -> dict[str, Any]:
    folders = {"config": FOLDER, "socket": SOCKET.rpartition("/")[0]}
    container = {
        "name": "haproxy",
        "image": image,
        "imagePullPolicy": "IfNotPresent",
        "command": ["haproxy", "-db", "-f", f"{FOLDER}/haproxy.cfg"],
        "securityContext": {"runAsUser": 0, "allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}},
        "resources": {"requests": {"cpu": "25m", "memory": "32Mi"}},
        "volumeMounts": [
            {"name": name, "mountPath": path, "readOnly": name == "config"} for name, path in folders.items()
        ],
    }
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {
            "name": "kubewright-haproxy",
            "namespace": "kube-system",
            # The kubelet restarts the pod when its manifest changes, not when a mounted file does.
            "annotations": {"kubewright/config": hashlib.sha256(config.encode()).hexdigest()},
        },
        "spec": {
            "hostNetwork": True,
            "priorityClassName": "system-node-critical",
            "terminationGracePeriodSeconds": 1,
            "containers": [container],
            "volumes": [
                {"name": n, "hostPath": {"path": path, "type": "DirectoryOrCreate"}} for n, path in folders.items()
            ],
        },
    }
