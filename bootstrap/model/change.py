"""A change to a cluster, as checks and plans see it: the file, the facts, and the releases on the way."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from typing import Any

from bootstrap.artifacts.needs import (
    Image,
    ReleaseImages,
    haproxy_image,
    kube_vip_image,
    release_images,
    workload_images,
)
from bootstrap.config.kubeadm import cluster_configuration
from bootstrap.config.spec import Addon, Chart, Spec
from bootstrap.core.versions import Version
from bootstrap.knowledge.base import ImageTags, Knowledge
from bootstrap.model import upgraded_facts
from bootstrap.model.drift import Drift
from bootstrap.model.network_first import with_network_first
from bootstrap.model.pod_network import PodNetwork, pod_network
from bootstrap.model.releases import Release, is_current
from bootstrap.model.roster import Host, Roster, Standing
from bootstrap.probe.facts import Facts
from playbooks.module_utils.kw_operations import Operation

# Without it an API server that is told to stop waits for its watches, unreachable, until it is killed 30 s later.
END_WATCHES = {"name": "shutdown-watch-termination-grace-period", "value": "10s"}


@dataclass(frozen=True)
class Supplies:
    """What the controller has to offer, read before planning so that planning stays pure."""

    online: bool
    """The runtimes pull images. Otherwise the controller sends them."""
    tags: Mapping[Version, ImageTags]
    ca_pem: str | None = None
    credentials: Mapping[str, tuple[str, str]] = field(default_factory=dict, repr=False)
    addon_images: frozenset[Image] = frozenset()
    """Of the images that add-ons name outside their pod templates, those that the controller can send."""
    etcd_patches: bool = True
    static_containerd: bool = True
    """Either is False with a bundle that lacks it. Such a bundle stays usable, with a finding."""
    recipients: tuple[str, ...] = ()
    """The public keys to which backups are encrypted."""
    registry: frozenset[str] = frozenset()
    """The architectures for which the `distribution` registry can be had, if there are hosts enough to need it."""


@dataclass(frozen=True)
class Change:
    spec: Spec
    facts: Facts
    roster: Roster
    knowledge: Knowledge
    supplies: Supplies
    version: Version
    """What is to be installed or, on a running cluster, the newest that any control plane runs."""
    hops: tuple[Version, ...] = ()
    only_workers: frozenset[str] | None = None
    """The names of the workers whose kubelets move. None means all."""
    reboot: str | None = None
    """When a node is rebooted, in the drain for its kubelet."""
    releases: Mapping[str, Release | None] = field(default_factory=dict)
    """Of the file's charts, by NAMESPACE/NAME."""
    drift: Drift = field(default_factory=Drift)

    @cached_property
    def in_sequence(self) -> list[list[Addon] | Chart]:
        """The file's order, but for a pod network that is not up yet."""
        up = any(host.node and host.node.ready for host in self.roster.members)
        return (self.spec if up else with_network_first(self.spec)).in_sequence

    @cached_property
    def pending_charts(self) -> list[Chart]:
        rendered = (part for part in self.in_sequence if isinstance(part, Chart) and part.rendered)
        return [chart for chart in rendered if not is_current(chart, self.releases.get(str(chart)))]

    @property
    def target(self) -> Version:
        return self.stops[-1]

    @property
    def stops(self) -> tuple[Version, ...]:
        """Whatever lags is brought to `version` before the first hop."""
        return (self.version, *self.hops)

    @property
    def installing(self) -> bool:
        return not self.roster.members

    @property
    def stored(self) -> Mapping[str, Any]:
        """The running cluster's ClusterConfiguration. Empty before an install."""
        return self.facts.cluster.configuration if self.facts.cluster else {}

    def configuration(self, version: Version) -> dict[str, Any]:
        """The file's ClusterConfiguration. Kubewright's own defaults never replace what a running cluster has."""
        wanted = cluster_configuration(self.spec, version)
        if self.stored:
            for key in ("clusterName", "controlPlaneEndpoint"):
                wanted[key] = self.spec.get("ClusterConfiguration", key, default=self.stored.get(key, ""))
            if not self.spec.get("ClusterConfiguration", "networking", "podSubnet"):
                wanted.setdefault("networking", {})["podSubnet"] = self.stored.get("networking", {}).get(
                    "podSubnet", ""
                )
        if self.installing or END_WATCHES in self.stored.get("apiServer", {}).get("extraArgs", ()):
            flags = wanted.setdefault("apiServer", {}).setdefault("extraArgs", [])
            flags += [END_WATCHES] * all(flag["name"] != END_WATCHES["name"] for flag in flags)
        return wanted

    def images(self, version: Version) -> ReleaseImages:
        return self._images[version]

    @cached_property
    def _images(self) -> dict[Version, ReleaseImages]:
        return {stop: release_images(self.configuration(stop), stop, tags) for stop, tags in self.supplies.tags.items()}

    @property
    def workload_images(self) -> tuple[str, ...]:
        return workload_images(self.spec)

    @cached_property
    def endpoint(self) -> str:
        """Empty for a cluster that was made without one."""
        return str(self.configuration(self.version)["controlPlaneEndpoint"])

    @cached_property
    def endpoint_name(self) -> str | None:
        """The name that Kubewright keeps in /etc/hosts, if the endpoint is that."""
        name = self.spec.managed_endpoint_name
        return name if self.endpoint.partition(":")[0] == name else None

    @cached_property
    def haproxy_image(self) -> str | None:
        """None unless the workers balance over several control planes by themselves."""
        several = len(self.spec.cluster.control_planes) > 1
        return haproxy_image(self.spec) if several and self.endpoint_name and not self.kube_vip_image else None

    @cached_property
    def kube_vip_image(self) -> str | None:
        return kube_vip_image(self.spec)

    @property
    def endpoint_image(self) -> str | None:
        """Of the static pod that keeps the control plane's endpoint reachable, if there is one."""
        return self.haproxy_image or self.kube_vip_image

    @cached_property
    def network(self) -> PodNetwork:
        return pod_network(self.spec, self.facts.cluster, self.roster.members)

    @property
    def has_kube_proxy(self) -> bool:
        cluster = self.facts.cluster
        return bool(cluster.proxy_image if cluster else self.spec.installs("kube-proxy"))

    @property
    def has_coredns(self) -> bool:
        cluster = self.facts.cluster
        return bool(cluster.coredns_image if cluster else self.spec.installs("coredns"))

    def control_planes_behind(self, version: Version) -> list[Host]:
        """Those that `kubeadm upgrade` has yet to finish with, in the order in which it runs on them."""
        everyone, cluster = self.roster.control_planes, self.facts.cluster
        behind = [
            host
            for host in everyone
            if min(host.component_versions, default=version) < version
            or (
                version == self.version
                and Operation.UPGRADE in host.facts.state.begun
                and not self._began_next_hop(host)
            )
        ]
        proxy = cluster and Version.search((cluster.proxy_image or "").rpartition(":")[2])
        recorded = (cluster and cluster.stored_version, proxy)
        if not behind and any(old and old.branch < version.branch for old in recorded):
            return list(everyone[:1])
        return behind

    def _began_next_hop(self, host: Host) -> bool:
        """A kubelet moves only once kubeadm is done. That hop must begin with this host, whose etcd may be down."""
        return bool(self.hops) and host.kubelet_version == self.version and host is self.roster.control_planes[0]

    def kubelet_is_behind(self, host: Host, version: Version) -> bool:
        seen = (host.kubelet_version, host.node and host.node.kubelet)
        unfinished = Operation.KUBELET in host.facts.state.begun or host.is_out
        behind = any(old and old < version for old in seen) or (version == self.version and unfinished)
        return behind and host.standing is Standing.MEMBER

    def kubelets_behind(self, version: Version) -> list[Host]:
        return [host for host in self.roster.members if self.kubelet_is_behind(host, version)]

    def waits(self, host: Host) -> bool:
        """Its kubelet is left for a later run."""
        return not host.control_plane and self.only_workers is not None and host.name not in self.only_workers

    def batches(self, version: Version) -> list[tuple[Host, ...]]:
        batches = self.in_batches([host for host in self.kubelets_behind(version) if not self.waits(host)])
        return sorted(batches, key=lambda batch: self._goes_last(batch[0]))

    def _goes_last(self, host: Host) -> bool:
        """Its new kubelet restarts the only API server, and the others then take up to a minute to see an eviction."""
        unfinished = host.is_out or Operation.KUBELET in host.facts.state.begun
        return host.control_plane and len(self.roster.control_planes) == 1 and not unfinished

    def in_batches(self, moving: list[Host]) -> list[tuple[Host, ...]]:
        """The order of the drains: control planes one by one, a canary worker, and then the rest.

        What an earlier run left cordoned goes before them all, or two would be out at once.
        """
        out, rest = ([host for host in moving if host.is_out is wanted] for wanted in (True, False))
        workers = (host for host in rest if not host.control_plane)
        alone = [(host,) for host in (*out, *(host for host in rest if host.control_plane), *islice(workers, 1))]
        return alone + list(iter(lambda: tuple(islice(workers, self.spec.cluster.upgrade.max_unavailable)), ()))

    @cached_property
    def planned_hops(self) -> tuple["Hop", ...]:
        """One for each of `stops`. The first only finishes what lags, and often has nothing to do."""
        hops = [Hop(self, self.version)]
        for version in self.hops:
            hops.append(Hop(hops[-1].result, version))
        return tuple(hops)

    @cached_property
    def upgrading(self) -> bool:
        return any(hop.control_planes or hop.batches for hop in self.planned_hops)


@dataclass(frozen=True)
class Hop:
    """Takes the cluster to one release."""

    change: Change
    """The cluster as the hop before leaves it. The hosts below are its hosts: match others by `address`."""
    version: Version

    @property
    def previous_version(self) -> Version:
        return self.change.version if self.version > self.change.version else self.change.roster.version or self.version

    @cached_property
    def control_planes(self) -> list[Host]:
        return self.change.control_planes_behind(self.version)

    @cached_property
    def batches(self) -> list[tuple[Host, ...]]:
        return self.change.batches(self.version)

    @cached_property
    def kubelets(self) -> frozenset[str]:
        """The addresses of the hosts that are drained, and get this release's kubelet."""
        return frozenset(host.address for batch in self.batches for host in batch)

    @cached_property
    def has_work(self) -> bool:
        """A run that stopped after its last kubelet may have left a server out of rotation, and the waiting workers."""
        states = (host.facts.state for host in self.change.roster.control_planes)
        unproven = any(Operation.UPGRADE in state.finished and Operation.PROOF in state.begun for state in states)
        return bool(unproven or self.control_planes or self.batches)

    @cached_property
    def waiting_workers(self) -> list[Host]:
        """kubeadm clears a removed flag in one release only, so it rewrites their files at every hop."""
        change, done = self.change, Operation.KUBELET_CONFIG.of(self.version)
        behind = change.kubelets_behind(self.version) if self.has_work else ()
        return [host for host in behind if change.waits(host) and done not in host.facts.state.finished]

    @cached_property
    def addresses(self) -> frozenset[str]:
        """Of the hosts that need this release."""
        return self.kubelets | {host.address for host in (*self.control_planes, *self.waiting_workers)}

    def runs_kubeadm_on(self, host: Host) -> bool:
        """`kubeadm upgrade` then writes its manifests and its kubelet's config anew."""
        if host.control_plane:
            return any(plane.address == host.address for plane in self.control_planes)
        return host.address in self.addresses

    @cached_property
    def result(self) -> Change:
        """The cluster as this hop leaves it, with the hops that are still to come."""
        change, version = self.change, self.version
        images = change.images(version)
        moves_etcd = change.spec.get("UpgradeConfiguration", "apply", "etcdUpgrade", default=True)
        hosts = []
        for before in change.roster.hosts:
            host = before
            if before in self.control_planes:
                host = upgraded_facts.with_control_plane(host, version, images, moves_etcd=moves_etcd)
            hosts.append(upgraded_facts.with_kubelet(host, version, images) if host.address in self.kubelets else host)
        if cluster := change.facts.cluster:
            nodes = {**cluster.nodes, **{host.name: host.node for host in hosts if host.node and not host.joins}}
            cluster = replace(cluster, nodes=nodes)
            if self.control_planes:
                cluster = upgraded_facts.with_stored_version(cluster, version, images)
        return replace(
            change,
            facts=replace(change.facts, hosts={host.address: host.facts for host in hosts}, cluster=cluster),
            roster=replace(change.roster, hosts=tuple(hosts)),
            version=version,
            hops=tuple(hop for hop in change.hops if hop > version),
        )
