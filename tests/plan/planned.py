"""Plans for any goal from a recording, and the steps' variables as a run would bind them."""

import json
from dataclasses import replace
from types import SimpleNamespace

from bootstrap.core.findings import Severity, finding
from bootstrap.core.versions import Version
from bootstrap.model.backup import LocalFile, OpenedBackup
from bootstrap.plan.late import SharedMapping
from bootstrap.probe.host import STATE
from tests.facts.recording import recorded
from tests.facts.running import certificate, running, three_control_planes

HAPROXY = "/etc/kubernetes/manifests/kubewright-haproxy.yaml"
CA = "/etc/kubernetes/pki/ca.crt"
SAVED = ("admin.conf", "manifests/etcd.yaml", "pki/apiserver.key", "pki/ca.key", "pki/etcd/ca.key", "pki/etcd/peer.crt")


def ids(plan):
    return [step.id for step in plan.steps]


def step(plan, id):
    (found,) = (each for each in plan.steps if each.id == id)
    return found


def blocking(plan):
    return [each.id for each in (*plan.findings, *plan.refusals) if each.severity is Severity.BLOCKER]


def note(cluster, host, **lists):
    """Replace lists of the host's state, and keep the rest."""
    files = cluster.hosts[host]["files"]
    files[STATE] = json.dumps(json.loads(files.get(STATE, "{}")) | lists)


def facts_of(cluster):
    """A host of the file that the recording lacks does not answer."""
    silent = [node.address for node in cluster.spec().nodes if node.address not in cluster.hosts]
    failures = tuple(finding("ssh-unreachable", "no answer", host=address) for address in silent)
    return replace(cluster.facts(), failures=failures)


def change_of(cluster):
    return replace(cluster.change(), facts=facts_of(cluster))


def give_another_ca(cluster, host):
    cluster.hosts[host]["certificates"][CA] = certificate(cluster, 3000)


def balanced():
    """Three control planes, and workers that have HAProxy's files as a plan writes them. Written, not recorded."""
    cluster = three_control_planes()
    for address, given in step(cluster.plan(), "endpoint").variables.items():
        files = cluster.hosts[address]["files"]
        files |= {file["path"]: file["content"] for file in given.get("configure", {}).get("files", ())}
        files["/etc/hosts"] = f"{given['endpoint']['hosts_line']} # kubewright\n"
    return cluster


def lost_control_plane():
    """The running cluster's workers, and a bare cp-4."""
    cluster, bare = running(), json.dumps(recorded("bare").hosts["cp-1"])
    del cluster.hosts["cp-1"]
    cluster.hosts["cp-4"] = json.loads(bare.replace("cp-1", "cp-4").replace(".0.11", ".0.14"))
    cluster.hosts["cp-4"]["time"], cluster.cluster = cluster.hosts["w-1"]["time"], None
    cluster.edit("[cp-1]", "[cp-4]")
    return cluster


def backup_of(cluster, /, **differences):
    roster, version = cluster.change().roster, Version(1, 33, 4)
    names = [host.name for host in roster.hosts]
    backup = OpenedBackup(
        path="before.tar",
        cluster="lab",
        taken="2026-01-01T00:00:00+00:00",
        ca_hash=roster.ca_hash,
        version=version,
        snapshot_from="cp-1",
        etcd_image="registry.k8s.io/etcd:3.5.16-0",
        archives={name: LocalFile(f"{name}.tar", "0" * 64) for name in names},
        control_planes=frozenset(host.name for host in roster.control_planes),
        kubelets=dict.fromkeys(names, version),
        ahead={},
        addresses=frozenset(host.ip for host in roster.control_planes),
        files=tuple(f"/etc/kubernetes/{name}" for name in SAVED),
        static_pods={pod.name: pod for pod in roster.hosts[0].facts.static_pods},
    )
    return replace(backup, **differences)


def step_context(change):
    return SimpleNamespace(
        token="abcdef.0123456789abcdef",
        certificate_key="1f" * 32,
        ca_hash=f"sha256:{'0' * 64}",
        control_plane=change.roster.hosts[0],
        key_pair=lambda host: ("certificate", "key"),
        registries=lambda servers: SharedMapping.fromkeys(servers.values(), "certificate"),
    )
