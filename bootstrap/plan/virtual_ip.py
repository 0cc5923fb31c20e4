"""`virtualIP`: kube-vip as a static pod on each control plane. The one that leads holds the address, by ARP."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from bootstrap.config.dump import dump
from bootstrap.core.text import with_port
from bootstrap.model.change import Change
from bootstrap.model.roster import Host
from bootstrap.model.virtual_ip import address_on, interface_for, is_new
from bootstrap.plan.edits import HEADER, describe_file
from bootstrap.plan.plays import VirtualIpPlay
from bootstrap.plan.runtimes.wanted import RuntimeFile
from bootstrap.plan.steps import Step, single_step, step
from bootstrap.probe.host import ADMIN
from playbooks.module_utils.kw_inputs import VirtualIp
from playbooks.module_utils.kw_kube import KUBE_VIP
from playbooks.module_utils.kw_operations import Operation

SUPER_ADMIN = "/etc/kubernetes/super-admin.conf"


def before_init(change: Change, host: Host) -> Iterator[Step]:
    """admin.conf gets its rights during the init, through the endpoint, which may be the virtual IP itself."""
    if change.spec.cluster.virtual_ip:
        task = replace(_task(change, host, ADMIN if change.endpoint_name else SUPER_ADMIN), wait=False)
        title = f"Put kube-vip on {host.name}, for {task.address}"
        yield single_step("virtual-ip-first", title, host.address, VirtualIpPlay(task), [f"write {KUBE_VIP}"])


def start_kube_vip(change: Change, hosts: Sequence[Host], *, restored: bool = False) -> Iterator[Step]:
    """Those that hold the address now are replaced last, one at a time. After a restore the manifests are not known."""
    if not (address := change.spec.cluster.virtual_ip):
        return
    tasks = {host: _task(change, host) for host in hosts if host.control_plane}
    before = {host: None if host.joins else host.facts.files.get(str(KUBE_VIP)) for host in tasks}
    begun = {host for host in tasks if restored or Operation.VIRTUAL_IP in host.facts.state.begun}
    due = [host for host in tasks if before[host] != tasks[host].manifest or host in begun]
    in_turn = [] if restored or is_new(change) else [host for host in due if before[host]]
    together = [host for host in due if host not in in_turn]

    def play(host: Host) -> VirtualIpPlay:
        return VirtualIpPlay(tasks[host])

    def changes(host: Host) -> list[str]:
        return [describe_file(RuntimeFile(str(KUBE_VIP), tasks[host].manifest or ""), before[host])]

    yield from step("virtual-ip", f"Start kube-vip, and wait for the API at {address}", together, play, changes)
    for host in in_turn:
        yield from step(f"virtual-ip-{host.name}", f"Replace kube-vip on {host.name}", [host], play, changes)


def stop_kube_vip(change: Change, hosts: Sequence[Host]) -> Iterator[Step]:
    def play(host: Host) -> VirtualIpPlay | None:
        address = address_on(host)
        return VirtualIpPlay(VirtualIp(host.endpoint, address, change.spec.api_port)) if address else None

    return step("virtual-ip-remove", "Remove kube-vip", hosts, play, lambda _: [f"remove {KUBE_VIP}"])


def hand_over(change: Change, host: Host, id: str) -> Iterator[Step]:
    """Without it, the address would stay with an API server that is down until the lease runs out."""
    if address := address_on(host):
        task = VirtualIp(host.endpoint, address, change.spec.api_port, hand_over=True)
        title = f"Move the virtual IP off {host.name}"
        yield single_step(f"{id}-virtual-ip", title, host.address, VirtualIpPlay(task))


def manifest(change: Change, host: Host, kubeconfig: str = ADMIN) -> str:
    address = change.spec.cluster.virtual_ip or ""
    variables = {
        "address": address,
        "vip_subnet": "32",
        "vip_interface": interface_for(host, address) or f"<interface of {host.address}>",
        "vip_nodename": host.name,
        "port": str(change.spec.api_port),
        # Its own API server, so that it gives the address up when that one is down.
        "kubernetes_addr": f"https://{with_port(host.ip or '', change.spec.api_port)}",
        **dict.fromkeys(("vip_arp", "cp_enable", "vip_leaderelection"), "true"),
        "vip_retryperiod": "1",
    }
    container = {
        "name": "kube-vip",
        "image": change.kube_vip_image,
        "imagePullPolicy": "IfNotPresent",
        "args": ["manager", "--prometheusHTTPServer="],
        "env": [{"name": name, "value": value} for name, value in variables.items()],
        "securityContext": {"capabilities": {"add": ["NET_ADMIN", "NET_RAW"], "drop": ["ALL"]}},
        "resources": {"requests": {"cpu": "25m", "memory": "32Mi"}},
        "volumeMounts": [{"name": "kubeconfig", "mountPath": ADMIN, "readOnly": True}],
    }
    spec = {
        "hostNetwork": True,
        "priorityClassName": "system-node-critical",
        "containers": [container],
        "volumes": [{"name": "kubeconfig", "hostPath": {"path": kubeconfig, "type": "File"}}],
    }
    metadata = {"name": KUBE_VIP.stem, "namespace": "kube-system"}
    return HEADER + dump({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})


def _task(change: Change, host: Host, kubeconfig: str = ADMIN) -> VirtualIp:
    address = change.spec.cluster.virtual_ip or ""
    return VirtualIp(host.endpoint, address, change.spec.api_port, manifest(change, host, kubeconfig))
