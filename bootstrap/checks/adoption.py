"""From the facts of a running cluster to the file that describes it, and what the operator should know of that file."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from bootstrap.checks.config.validate import check_spec
from bootstrap.checks.topics.drift import hand_edits_are_in_the_file
from bootstrap.checks.topics.members import windows_nodes_are_left_alone
from bootstrap.config.adopted import adopted_config
from bootstrap.config.cluster import Ssh
from bootstrap.config.dump import inline
from bootstrap.config.hardening import is_hardened
from bootstrap.config.load import read_spec
from bootstrap.config.settings import CLUSTER, KUBELET, PROXY, SOMETIMES_WRITTEN, Settings, flatten, nested
from bootstrap.config.spec import Spec
from bootstrap.core.architectures import ARCHITECTURES
from bootstrap.core.findings import Blocked, Finding, blocks, finding
from bootstrap.knowledge import behaviours
from bootstrap.knowledge.base import Knowledge
from bootstrap.model.adopted_settings import AdoptedSettings, adopted_settings, own_files
from bootstrap.model.change import Change, Supplies
from bootstrap.model.roster import Roster, make_roster
from bootstrap.model.settings.host_files import cgroup_driver
from bootstrap.model.settings.kubelet_flags import Flags, shared_flags
from bootstrap.model.settings.wanted import DRIVER
from bootstrap.probe.cluster import ClusterFacts
from bootstrap.probe.facts import Facts
from bootstrap.probe.host import CA
from playbooks.module_utils.kw_operations import Operation

OLDEST = behaviours.MANAGED.first


def refuse_unadoptable(facts: Facts, address: str) -> None:
    """Kubewright works from kubeadm's stored configuration and the CA in its usual place, and from 1.19 on."""
    version = facts.cluster and facts.cluster.stored_version
    if not version:
        message = "the ConfigMap kube-system/kubeadm-config is missing, or holds no ClusterConfiguration with a version"
        fix = "on this host, with the config that made the cluster: kubeadm init phase upload-config all --config FILE"
        raise Blocked(finding("adopt-no-configuration", message, fix, host=address))
    if not facts.hosts[address].ca_hash:
        message, fix = (
            f"it has no {CA}, where Kubewright looks for a cluster's CA",
            "link the certificates' folder there",
        )
        raise Blocked(finding("adopt-no-authority", message, fix, host=address))
    if version.branch < OLDEST:
        message = f"the cluster runs {version}, and Kubewright works from {OLDEST}"
        raise Blocked(finding("adopt-too-old", message, f"take it to {OLDEST} with kubeadm first", host=address))


def adopted_text(facts: Facts, addresses: Mapping[str, str], *, name: str | None, ssh: Ssh, bundle: Path | None) -> str:
    """`addresses` has every Node's. The file says what is stored: a hand edit in it would be a change to apply."""
    assert facts.cluster
    nodes, stored = facts.cluster.nodes, flatten(CLUSTER, facts.cluster.configuration)
    linux = sorted(name for name in addresses if not (name in nodes and nodes[name].windows))

    def is_control_plane(node: str) -> bool:
        host = facts.hosts.get(addresses[node])
        return host.api is not None if host else nodes[node].control_plane

    routed = any(Operation.NETWORK in host.state.finished for host in facts.hosts.values())

    def text(own: AdoptedSettings, documents: Mapping[str, Mapping[str, Any]]) -> str:
        def entry(address: str) -> str | dict[str, Any]:
            return {"address": address, **own.hosts[address]} if own.hosts.get(address) else address

        return adopted_config(
            name=_name(name, stored, facts),
            ssh=ssh,
            control_planes=[entry(addresses[node]) for node in linux if is_control_plane(node)],
            workers=[entry(addresses[node]) for node in linux if not is_control_plane(node)],
            network="routed" if routed else "none",
            bundle=bundle,
            architectures={host.arch for host in facts.hosts.values()} & {*ARCHITECTURES.values()},
            packages={host.packages["kubelet"].form for host in facts.hosts.values() if "kubelet" in host.packages},
            settings=own.cluster,
            documents=documents,
        )

    roster = make_roster(_sound(text(AdoptedSettings({}, {}), {})), facts)
    own = adopted_settings(roster, facts)
    return text(own, _documents(facts.cluster, stored, roster, _sound(text(own, {}))))


def _sound(text: str) -> Spec:
    spec, faults = read_spec(Path("cluster.yaml"), text.encode())
    if not spec or blocks(faults):
        raise Blocked(*(replace(fault, file=None, line=None) for fault in faults))
    return spec


def adoption_findings(spec: Spec, facts: Facts, knowledge: Knowledge) -> list[Finding]:
    roster = make_roster(spec, facts)
    assert spec.version
    change = Change(spec, facts, roster, knowledge, Supplies(False, {}), spec.version)
    return [
        *check_spec(spec, change.version, knowledge, facts.taken.date()),
        *hand_edits_are_in_the_file(change),
        *windows_nodes_are_left_alone(change),
        *_files_left_out(change),
    ]


def _files_left_out(change: Change) -> Iterator[Finding]:
    holders: dict[str, list[str]] = {}
    for host in change.roster.members:
        for path in set(own_files(host.facts.state.listed)) - {
            file.path for file in change.spec.files_of(host.address)
        }:
            holders.setdefault(path, []).append(host.address)
    for path, addresses in sorted(holders.items()):
        message = (
            f"{path} came from `files`, and was not read, as it may hold a secret: the next `apply` would remove it"
        )
        fix = f"add to `files`: {inline({'path': path, 'content': {'fromFile': 'FILE'}, 'hosts': addresses})}"
        yield finding("adopt-file-unread", message, fix, host=addresses[0])


def _name(given: str | None, stored: Settings, facts: Facts) -> str:
    """Kubewright takes an endpoint called NAME-api for its own, and would rewrite each host's way to it."""
    name = given or re.sub(r"[^a-z0-9]+", "-", stored.get(("clusterName",), "").lower())[:50].strip("-") or "kubernetes"
    ours = any("# kubewright" in host.files.get("/etc/hosts", "") for host in facts.hosts.values())
    endpoint = stored.get(("controlPlaneEndpoint",), "").partition(":")[0]
    if ours and not given and endpoint.endswith("-api"):
        return str(endpoint.removesuffix("-api"))
    if ours or endpoint != f"{name}-api":
        return name
    if given:
        message = f"with the name {name}, Kubewright would take over the cluster's endpoint, {endpoint}"
        raise Blocked(finding("adopt-name-taken", message, "choose another --name"))
    return f"{name}-cluster"


def _documents(cluster: ClusterFacts, stored: Settings, roster: Roster, own: Spec) -> dict[str, dict[str, Any]]:
    """`own` has the Cluster document alone. What follows from that is not written a second time."""
    version = roster.newest_version or cluster.stored_version
    assert version
    kubelet = flatten(KUBELET, cluster.kubelet_configuration, stored)
    if kubelet.setdefault(DRIVER, next(map(cgroup_driver, roster.members), "systemd")) == "systemd":
        del kubelet[DRIVER]
    implied = flatten(CLUSTER, own.documents.get(CLUSTER, {}))
    if is_hardened(own) and not kubelet.pop(("serverTLSBootstrap",), None):
        kubelet["serverTLSBootstrap",] = False
    settings = _chosen({key: value for key, value in stored.items() if implied.get(key) != value})
    # Early patches of these releases would look in the old registry.
    if (
        version.branch not in behaviours.DEFAULT_REGISTRY_IS_K8S_IO
        and stored.get(("imageRepository",)) == "registry.k8s.io"
    ):
        settings["imageRepository"] = "registry.k8s.io"
    # Otherwise an upgrade installs the add-on again. Older releases have no field for this.
    for section, image in (("proxy", cluster.proxy_image), ("dns", cluster.coredns_image)):
        if not image and version in behaviours.KUBEADM_V1BETA4:
            settings.setdefault(section, {})["disabled"] = True
    control_planes = shared_flags(roster.control_planes)
    workers = shared_flags(host for host in roster.members if not host.control_plane)
    init = _registration(control_planes) if control_planes else {}
    port = next((host.facts.api.url.rpartition(":")[2] for host in roster.control_planes if host.facts.api), "")
    if port.isdigit() and port != "6443":
        init["localAPIEndpoint"] = {"bindPort": int(port)}
    differ = workers != control_planes and len(roster.members) > len(roster.control_planes)
    return {
        CLUSTER: {"kubernetesVersion": version.tag} | settings,
        "InitConfiguration": init,
        "JoinConfiguration": _registration(workers) if differ else {},
        KUBELET: _chosen(kubelet),
        PROXY: _chosen(flatten(PROXY, cluster.proxy_configuration, stored)),
    }


def _chosen(settings: Settings) -> dict[str, Any]:
    return nested({key: value for key, value in settings.items() if value not in SOMETIMES_WRITTEN.get(key, ())})


def _registration(flags: Flags) -> dict[str, Any]:
    listed = [{"name": name, "value": value} for name, values in flags.items() for value in values]
    return {"nodeRegistration": {"kubeletExtraArgs": listed}}
