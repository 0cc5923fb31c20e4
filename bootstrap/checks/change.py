"""A change to a cluster, as checks and plans see it: the file, the facts, and the releases on the way."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import Any

from bootstrap.artifacts.needs import ReleaseImages, haproxy_image, release_images, workload_images
from bootstrap.config.kubeadm import cluster_configuration
from bootstrap.config.spec import Spec
from bootstrap.core.versions import Version
from bootstrap.knowledge.base import ImageTags, Knowledge
from bootstrap.probe.facts import Facts
from bootstrap.probe.roster import Host, Roster, Standing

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
        return {each: release_images(self.configuration(each), each, tags) for each, tags in self.supplies.tags.items()}

    @cached_property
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
        return haproxy_image(self.spec) if several and self.endpoint_name else None

    @property
    def routed(self) -> bool:
        return self.spec.cluster.network == "routed"

    def control_planes_behind(self, version: Version) -> list[Host]:
        """Those that `kubeadm upgrade` has yet to finish with, in the order in which it runs on them."""
        everyone, cluster = self.roster.control_planes, self.facts.cluster
        behind = [
            host
            for host in everyone
            if min(host.component_versions, default=version) < version
            or (version == self.version and "upgrade" in host.facts.state.begun and not self._began_next_hop(host))
        ]
        proxy = cluster and Version.search((cluster.proxy_image or "").rpartition(":")[2])
        recorded = (cluster and cluster.stored_version, proxy)
        if not behind and any(each and each.branch < version.branch for each in recorded):
            return list(everyone[:1])
        return behind

    def _began_next_hop(self, host: Host) -> bool:
        """A kubelet moves only once kubeadm is done. That hop must begin with this host, whose etcd may be down."""
        return bool(self.hops) and host.kubelet_version == self.version and host is self.roster.control_planes[0]

    def kubelet_is_behind(self, host: Host, version: Version) -> bool:
        seen = (host.kubelet_version, host.node and host.node.kubelet)
        unfinished = "kubelet" in host.facts.state.begun or bool(host.node and host.node.cordoned_by_us)
        behind = any(each and each < version for each in seen) or (version == self.version and unfinished)
        return behind and host.standing is Standing.MEMBER

    def kubelets_behind(self, version: Version) -> list[Host]:
        return [host for host in self.roster.members if self.kubelet_is_behind(host, version)]

    def waits(self, host: Host) -> bool:
        """Its kubelet is left for a later run."""
        return not host.control_plane and self.only_workers is not None and host.name not in self.only_workers

    def batches(self, version: Version) -> list[tuple[Host, ...]]:
        """The order of the drains: control planes one by one, a canary worker, and then the rest."""
        # A node that an earlier run left cordoned goes first, or two would be out at once.
        moving = sorted(
            (host for host in self.kubelets_behind(version) if not self.waits(host)),
            key=lambda host: not (host.node and host.node.cordoned_by_us),
        )
        workers = (host for host in moving if not host.control_plane)
        alone = [(host,) for host in (*(host for host in moving if host.control_plane), *islice(workers, 1))]
        return alone + list(iter(lambda: tuple(islice(workers, self.spec.cluster.upgrade.max_unavailable)), ()))

    @cached_property
    def upgrading(self) -> bool:
        return any(self.control_planes_behind(stop) or self.batches(stop) for stop in self.stops)
