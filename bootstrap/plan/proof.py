"""The last step: success is judged from what runs, and from real traffic."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from bootstrap.checks.change import Change
from bootstrap.checks.course import etcd_moves
from bootstrap.core.versions import Version
from bootstrap.plan.binaries import RELEASES
from bootstrap.plan.late import VIA
from bootstrap.plan.steps import Step, step
from bootstrap.probe.roster import Host, Standing

PORT = 8080
CLEANUP = [{"words": ["delete", "pods,services", "-nkube-system", "--selector=app=kubewright-proof", "--wait=false"]}]


def prove(
    change: Change, hosts: Sequence[Host], version: Version, moved: Mapping[Host, Version] = {}
) -> Iterator[Step]:
    images, spec = change.images(version), change.spec
    # With no pod network, nodes stay NotReady until the operator brings one.
    networked = change.routed or bool(spec.addons) or any(host.node and host.node.ready for host in hosts)
    expected = {
        "kube-apiserver": images.apiserver,
        "kube-controller-manager": images.controller_manager,
        "kube-scheduler": images.scheduler,
        "etcd": images.etcd if _etcd_ends_at(change, images.etcd) else None,
    }
    cluster, skipped = change.facts.cluster, spec.get("InitConfiguration", "skipPhases", default=())
    has_proxy = cluster.proxy_image if cluster else images.proxy and "addon/kube-proxy" not in skipped
    has_dns = cluster.coredns_image if cluster else images.coredns and "addon/coredns" not in skipped
    expected |= {"kube-proxy": images.proxy if has_proxy else None}
    kubelets = {host.name: (moved.get(host) or _kubelet(change, host, version)).tag for host in hosts if networked}
    pods = {
        "kubelets": kubelets,
        "images": {name: image for name, image in expected.items() if image},
        "pause": dict.fromkeys(kubelets, images.pause),
        "port": PORT,
    }
    services = spec.primary_services.network_address
    dns = next(iter(spec.get("KubeletConfiguration", "clusterDNS", default=())), None) or str(services + 10)
    targets = {
        "api": str(services + 1) if has_proxy else None,
        "dns": dns if has_dns else None,
        "name": f"kubewright-proof.kube-system.svc.{spec.dns_domain}",
    }

    def variables(host: Host) -> dict[str, Any]:
        finish = {"stale": _stale(change, host, version), "proven": True}
        traffic = {"traffic": {"node": host.name, **targets}} if networked else {}
        return {"via": VIA, "pods": pods, "cleanup": CLEANUP, "finish": finish} | traffic

    title = "Prove it: versions, readiness, DNS, and traffic between nodes" if networked else "Finish"
    yield from step("proof", title, "proof", hosts, variables)


def _etcd_ends_at(change: Change, image: str | None) -> bool:
    """kubeadm leaves an etcd that is newer than its own, or that it is told to leave."""
    now = [pod.version for host in change.roster.control_planes if (pod := host.facts.static_pod("etcd"))]
    last = [move.after for move in etcd_moves(change)][-1:]
    return all(each == Version.search((image or "").rpartition(":")[2]) for each in last or now)


def _kubelet(change: Change, host: Host, version: Version) -> Version:
    waiting = host.standing is Standing.MEMBER and change.waits(host)
    return host.kubelet_version or version if waiting else version


def _stale(change: Change, host: Host, version: Version) -> list[str]:
    """Staged releases, but for the newest two: a restore can go back to the one before with no bundle."""
    staged = {Version.search(path) for path in host.facts.paths if path.startswith(f"{RELEASES}/v")}
    older = sorted(each for each in {*staged, *change.stops} if each and each < version)
    return [f"{RELEASES}/{each.tag}" for each in older[:-1]]
