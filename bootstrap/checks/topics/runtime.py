"""The container runtime, where the plan does not put it right by itself."""

import shlex
from collections.abc import Iterator, Sequence

from bootstrap.checks.affected import affected, in_cluster, joins, kubelet_config, kubelet_flags, warning_if
from bootstrap.checks.change import Change
from bootstrap.checks.host.distributions import FAMILIES, release
from bootstrap.checks.registry import check
from bootstrap.checks.settings.parts import cgroup_driver
from bootstrap.core.documents import mapping_in
from bootstrap.core.findings import Finding, ObjectRef, blocker, warning
from bootstrap.core.versions import Minor
from bootstrap.knowledge.notes import requirements
from bootstrap.probe.host import Runtime
from bootstrap.probe.roster import Host

ANNOTATION = "kubeadm.alpha.kubernetes.io/cri-socket"
INSTANCE_CONFIG = "/var/lib/kubelet/instance-config.yaml"


def runtimes(hosts: Sequence[Host]) -> Iterator[tuple[Host, Runtime]]:
    return ((host, host.runtime) for host in hosts if host.runtime)


@check
def containerd_can_be_installed(change: Change) -> Iterator[Finding]:
    """Upstream's build of containerd 2.1 and later does not start with a glibc older than 2.34."""
    pinned = change.spec.cluster.versions.containerd or ""
    for host in (host for host in change.roster.joining if not host.facts.runtimes):
        family, number = FAMILIES.get(host.facts.os.id), release(host.facts.os)
        if family and number and number < family.glibc_2_34_since:
            message = f"it has no runtime, and upstream's containerd needs a newer glibc than {host.facts.os.name} has"
            found = blocker(
                "glibc-too-old", message, "install a containerd package made for that release", host=host.address
            )
            # Earlier releases were built on older systems.
            yield warning_if(pinned.removeprefix("v").startswith(("1.", "2.0.")), found)


@check
def containerd_is_a_service(change: Change) -> Iterator[Finding]:
    """Only a containerd with a unit of its own can be given settings, and restarted to take them."""
    for host, runtime in runtimes(in_cluster(change)):
        if runtime.name != "containerd" or not host.managed:
            continue
        if runtime.spawned_by_docker:
            fix = (
                "run containerd as containerd.service, and start dockerd with "
                "--containerd=/run/containerd/containerd.sock; that restarts Docker's containers"
            )
            yield blocker(
                "containerd-under-docker", "its containerd is one that dockerd spawned", fix, host=host.address
            )
        elif not host.facts.unit("containerd").exists and "prepare" not in host.facts.state.begun:
            message = "containerd is installed, but containerd.service is missing or masked"
            fix = "install or unmask that unit; or remove containerd, and Kubewright installs its own"
            yield blocker("containerd-unit-missing", message, fix, host=host.address)


@check
def runtime_answers(change: Change) -> Iterator[Finding]:
    """kubeadm and the kubelet need a runtime that answers CRI calls; a socket or an active unit does not prove that."""
    for host, runtime in runtimes(in_cluster(change)):
        if runtime.cri or runtime.name == "dockershim" or (host.managed and runtime.name == "containerd"):
            continue
        unit = "cri-docker" if runtime.name == "cri-dockerd" else runtime.unit
        usually = f" (often disabled_plugins in {runtime.config_path})" if runtime.config_path else ""
        mend = f"mend what keeps its CRI off{usually}, and restart it; `journalctl -u {unit}` names the cause"
        fix = mend if runtime.running else f"systemctl enable --now {unit}"
        message = f"{runtime.name} does not answer CRI calls on {runtime.socket}: {runtime.error}"
        yield blocker("cri-unavailable", message, fix, host=host.address)


@check
def cgroup_drivers_agree(change: Change) -> Iterator[Finding]:
    """With two cgroup drivers a node looks well at first, and its pods then restart every few minutes."""
    minor = change.target.branch
    for host, runtime in runtimes(in_cluster(change)):
        if runtime.systemd_cgroup is None or (host.managed and runtime.unit != "docker"):
            continue
        # From 1.31 the kubelet takes the driver from a runtime that tells it.
        if minor >= Minor(1, 31) and runtime.name == "containerd" and runtime.version and runtime.version.major > 1:
            continue
        # From 1.22 kubeadm writes systemd where the config is silent.
        default = "systemd" if host in affected(change) and minor >= Minor(1, 22) else "cgroupfs"
        kubelets = kubelet_flags(change, host).get("cgroup-driver") or kubelet_config(change, host).get(
            "cgroupDriver", default
        )
        own = "systemd" if runtime.systemd_cgroup else "cgroupfs"
        if own != kubelets:
            setting = (
                f"SystemdCgroup = {str(not runtime.systemd_cgroup).lower()} in runc's options in {runtime.config_path}"
            )
            if runtime.unit == "docker":
                setting = f'"exec-opts": ["native.cgroupdriver={kubelets}"] in /etc/docker/daemon.json'
            fix = f"{'' if joins(host) else 'drain the node, '}set {setting}, and restart {runtime.unit}"
            message = f"{runtime.name} uses the cgroup driver {own}, and the kubelet {kubelets}"
            yield blocker("cgroup-driver-mismatch", message, fix, host=host.address)


@check
def no_flag_changes_the_cgroup_driver(change: Change) -> Iterator[Finding]:
    """The plan gives the runtime the driver that the kubelet has or its config names, and a flag outranks both."""
    for host in (host for host in affected(change) if host.managed):
        planned = kubelet_config(change, host).get("cgroupDriver", "systemd") if joins(host) else cgroup_driver(host)
        if (flag := kubelet_flags(change, host).get("cgroup-driver", planned)) != planned:
            message = f"its kubelet would start with --cgroup-driver={flag}, and its runtime use {planned}"
            fix = "remove that flag; `cgroupDriver` in the KubeletConfiguration sets a new cluster's driver for both"
            yield blocker("cgroup-driver-mismatch", message, fix, host=host.address)


@check
def dockershim_is_left_in_time(change: Change) -> Iterator[Finding]:
    """From 1.24 the kubelet cannot talk to Docker by itself, and exits."""
    for host, runtime in runtimes(affected(change)):
        if runtime.name == "dockershim" and not requirements(change.knowledge, change.target.branch).dockershim:
            fix = (
                "upgrade to 1.23 at most. Then, node by node: drain it; turn on containerd's CRI plugin or install "
                "cri-dockerd; in /var/lib/kubelet/kubeadm-flags.env add --container-runtime=remote and "
                "--container-runtime-endpoint=unix://SOCKET; restart the kubelet; "
                f"set its annotation {ANNOTATION} to the same socket"
            )
            message = f"its kubelet uses dockershim, which Kubernetes {change.target.branch} does not have"
            yield blocker("dockershim-removed", message, fix, host=host.address)


@check
def runtime_is_new_enough(change: Change) -> Iterator[Finding]:
    """A kubelet exits at once on a runtime that is too old for it, and nobody tests it with one that is nearly so."""
    minor = change.target.branch
    needs = requirements(change.knowledge, minor)
    for host, runtime in runtimes(affected(change)):
        version, containerd = runtime.version, runtime.name == "containerd"
        first = "" if joins(host) else "drain the node, and "
        it = f"{runtime.name} {version or ''}".strip()
        fix = f"{first}upgrade {runtime.name}"
        if containerd and version and needs.containerd_minimum and version < needs.containerd_minimum:
            message = f"Kubernetes {minor} needs containerd {needs.containerd_minimum} or newer, and it has {version}"
            yield blocker("runtime-too-old", message, fix, host=host.address)
        elif runtime.cri == "v1alpha2" and runtime.name != "dockershim" and minor >= Minor(1, 26):
            yield blocker(
                "runtime-too-old", f"Kubernetes {minor} needs CRI v1, which {it} lacks", fix, host=host.address
            )
        elif containerd and version and version.major == 1 and minor >= Minor(1, 36):
            message = f"it has {it}; 1.35 is the last Kubernetes tested with containerd 1, and 1.38 is to refuse it"
            yield warning_if(
                minor < Minor(1, 38), blocker("runtime-too-old", message, f"{fix} to 2", host=host.address)
            )
        elif containerd and version and needs.containerd_tested and version.branch < needs.containerd_tested[0].branch:
            message = f"it has {it}, and Kubernetes {minor} is tested from {needs.containerd_tested[0]}"
            yield warning("runtime-untested", message, fix, host=host.address)
        elif runtime.name == "cri-o" and version and version.branch != minor:
            message = f"it has {it}, and each minor of CRI-O is made for the same minor of Kubernetes"
            yield warning("runtime-untested", message, f"{first}install CRI-O {minor}", host=host.address)


def socket_path(endpoint: object) -> str:
    return str(endpoint).removeprefix("unix://").removeprefix("/var")


@check
def recorded_socket_is_the_kubelets(change: Change) -> Iterator[Finding]:
    """In an upgrade kubeadm pulls through the socket that it recorded at the join, and stops if it finds no record."""
    for host, runtime in runtimes(change.roster.members if change.upgrading else ()):
        in_file = mapping_in(host.facts.files.get(INSTANCE_CONFIG, "")).get("containerRuntimeEndpoint")
        annotated = host.node.annotations.get(ANNOTATION) if host.node else None
        if in_file and socket_path(in_file) != socket_path(runtime.socket):
            line = f"containerRuntimeEndpoint: {runtime.endpoint}"
            fix = shlex.join(["sed", "-i", f"/^containerRuntimeEndpoint:/c {line}", INSTANCE_CONFIG])
            message = f"{INSTANCE_CONFIG} names {in_file}, but the kubelet uses {runtime.endpoint}"
            yield blocker("cri-socket-stale", message, fix, host=host.address)
        elif not in_file and host.node and socket_path(annotated) != socket_path(runtime.socket):
            fix = shlex.join(
                ["kubectl", "annotate", "--overwrite", "node", host.name, f"{ANNOTATION}={runtime.endpoint}"]
            )
            message = f"its annotation names {annotated or 'no socket'}, but the kubelet uses {runtime.endpoint}"
            yield blocker("cri-socket-stale", message, fix, object=ObjectRef("v1", "Node", name=host.name))
