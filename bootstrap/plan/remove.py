"""Taking one node out of a cluster. The node itself need not answer."""

from collections.abc import Iterator
from urllib.parse import urlsplit

from bootstrap.model.change import Change
from bootstrap.model.removal import RemovedNode
from bootstrap.model.roster import Host, Standing
from bootstrap.plan.approver import forget_node
from bootstrap.plan.endpoint import point_endpoint
from bootstrap.plan.late import Delegate
from bootstrap.plan.network import route_pods
from bootstrap.plan.plays import DeleteNodePlay
from bootstrap.plan.reset import reset_hosts
from bootstrap.plan.roll import drain
from bootstrap.plan.steps import Step, single_step
from bootstrap.plan.virtual_ip import stop_kube_vip
from playbooks.module_utils.kw_inputs import DeleteNode, EtcdMember


def removal_steps(change: Change, removed: RemovedNode, staying: list[Host], delegate: Host) -> Iterator[Step]:
    assert change.facts.cluster
    yield from point_endpoint(change, staying, [host for host in staying if host.control_plane])
    yield from stop_kube_vip(change, [removed.host] if removed.host else [])
    if removed.node or removed.member:
        peer = removed.member
        member = EtcdMember(peer.name, urlsplit(peer.peer_url).hostname) if peer else None
        # Without a kubelet, no evicted pod would ever finish.
        draining = drain(change, removed.name, change.version) if removed.node and removed.node.ready else None
        play = DeleteNodePlay(DeleteNode(removed.name, member), draining, Delegate(delegate.address))
        details = [*["drain it"] * bool(draining), *["remove its etcd member"] * bool(member), "delete its Node"]
        yield single_step("forget", f"Take {removed.name} out of the cluster", delegate.address, play, details)
    if removed.host and removed.host.standing in (Standing.MEMBER, Standing.UNFINISHED):
        yield from reset_hosts(change.spec, [removed.host])
    nodes = {name: node for name, node in change.facts.cluster.nodes.items() if name != removed.name}
    yield from route_pods(change, staying, nodes)
    yield from forget_node(staying, removed.name)
