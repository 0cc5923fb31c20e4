"""The container runtime, where the plan does not put it right by itself."""

import shlex
from collections.abc import Iterator, Sequence

from bootstrap.checks.registry import check
from bootstrap.core.documents import mapping_in
from bootstrap.core.findings import Finding, ObjectRef, finding
from bootstrap.knowledge import behaviours
from bootstrap.knowledge.notes import requirements
from bootstrap.model.affected_hosts import affected, in_cluster
from bootstrap.model.change import Change
from bootstrap.model.effective_settings import kubelet_config, kubelet_flags
from bootstrap.model.host.containerd_build import containerd_build, has_old_glibc
from bootstrap.model.roster import Host
from bootstrap.model.runtime_upgrade import programs, upgrades_of
from bootstrap.model.settings.host_files import cgroup_driver
from bootstrap.probe.host import INSTANCE_CONFIG, Runtime, socket_path
from playbooks.module_utils.kw_operations import Operation

ANNOTATION = "kubeadm.alpha.kubernetes.io/cri-socket"


def runtimes(hosts: Sequence[Host]) -> Iterator[tuple[Host, Runtime]]:
    return ((host, host.runtime) for host in hosts if host.runtime)


@check
def containerd_can_be_installed(change: Change) -> Iterator[Finding]:
    """Where glibc is too old for upstream's containerd its static build is installed, but 1.6 has none."""
    for host in (host for host in change.roster.joining if not host.facts.runtimes):
        if (
            has_old_glibc(host)
            and containerd_build(change.spec, host, change.supplies.static_containerd) == "containerd"
        ):
            message = (
                f"it has no runtime, and the pinned containerd may need a newer glibc than {host.facts.os.name} has"
            )
            fix = "remove versions.containerd, or install a containerd package made for that release"
            yield finding("glibc-too-old", message, fix, host=host.address)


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
            yield finding(
                "containerd-under-docker", "its containerd is one that dockerd spawned", fix, host=host.address
            )
        elif not host.facts.unit("containerd").exists and Operation.PREPARE not in host.facts.state.begun:
            message = "containerd is installed, but containerd.service is missing or masked"
            fix = "install or unmask that unit; or remove containerd, and Kubewright installs its own"
            yield finding("containerd-unit-missing", message, fix, host=host.address)


@check
def runtime_answers(change: Change) -> Iterator[Finding]:
    """kubeadm and the kubelet need a runtime that answers CRI calls; a socket or an active unit does not prove that."""
    for host, runtime in runtimes(in_cluster(change)):
        if runtime.cri or runtime.name == "dockershim" or (host.managed and runtime.name == "containerd"):
            continue
        unit = "cri-docker" if runtime.name == "cri-dockerd" else runtime.unit
        usually = f" (often disabled_plugins in {runtime.config_path})" if runtime.config_path else ""
        repair = f"turn its CRI on{usually}, and restart it; `journalctl -u {unit}` names the cause"
        fix = repair if runtime.running else f"systemctl enable --now {unit}"
        message = f"{runtime.name} does not answer CRI calls on {runtime.socket}: {runtime.error}"
        yield finding("cri-unavailable", message, fix, host=host.address)


@check
def cgroup_drivers_agree(change: Change) -> Iterator[Finding]:
    """With two cgroup drivers a node looks well at first, and its pods then restart every few minutes."""
    minor = change.target.branch
    for host, runtime in runtimes(in_cluster(change)):
        if runtime.systemd_cgroup is None or (host.managed and runtime.unit != "docker"):
            continue
        tells = runtime.name == "containerd" and runtime.version and runtime.version.major > 1
        if minor in behaviours.KUBELET_ASKS_RUNTIME_FOR_DRIVER and tells:
            continue
        rewritten = host in affected(change) and minor in behaviours.KUBEADM_DEFAULTS_TO_SYSTEMD_DRIVER
        default = "systemd" if rewritten else "cgroupfs"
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
            fix = f"{'' if host.joins else 'drain the node, '}set {setting}, and restart {runtime.unit}"
            message = f"{runtime.name} uses the cgroup driver {own}, and the kubelet {kubelets}"
            yield finding("cgroup-driver-mismatch", message, fix, host=host.address)


@check
def no_flag_changes_the_cgroup_driver(change: Change) -> Iterator[Finding]:
    """The plan gives the runtime the driver that the kubelet has or its config names, and a flag outranks both."""
    for host in (host for host in affected(change) if host.managed):
        planned = kubelet_config(change, host).get("cgroupDriver", "systemd") if host.joins else cgroup_driver(host)
        if (flag := kubelet_flags(change, host).get("cgroup-driver", planned)) != planned:
            message = f"its kubelet would start with --cgroup-driver={flag}, and its runtime use {planned}"
            fix = "remove that flag; `cgroupDriver` in the KubeletConfiguration sets a new cluster's driver for both"
            yield finding("cgroup-driver-mismatch", message, fix, host=host.address)


@check
def dockershim_is_left_in_time(change: Change) -> Iterator[Finding]:
    """From 1.24 the kubelet cannot talk to Docker by itself, and exits."""
    for host, runtime in runtimes(affected(change)):
        if runtime.name == "dockershim" and not requirements(change.knowledge, change.target.branch).dockershim:
            fix = (
                f"upgrade to {behaviours.DOCKERSHIM.last} at most. Then, node by node: drain it; "
                "turn on containerd's CRI plugin or install "
                "cri-dockerd; in /var/lib/kubelet/kubeadm-flags.env add --container-runtime=remote and "
                "--container-runtime-endpoint=unix://SOCKET; restart the kubelet; "
                f"set its annotation {ANNOTATION} to the same socket"
            )
            message = f"its kubelet uses dockershim, which Kubernetes {change.target.branch} does not have"
            yield finding("dockershim-removed", message, fix, host=host.address)


@check
def runtime_is_new_enough(change: Change) -> Iterator[Finding]:
    """A kubelet exits at once on a runtime that is too old for it, and nobody tests it with one that is nearly so."""
    minor = change.target.branch
    needs = requirements(change.knowledge, minor)
    for host, runtime in runtimes(affected(change)):
        new = upgrades_of(change, host).get("containerd")
        version, containerd = new or runtime.version, runtime.name == "containerd"
        first = "" if host.joins else "drain the node, and "
        it = f"{runtime.name} {version or ''}".strip()
        ours = any(program.ours for program in programs(host) if program.name == runtime.name)
        fix = "raise versions.containerd" if ours and not host.joins else f"{first}upgrade {runtime.name}"
        if containerd and version and needs.containerd_minimum and version < needs.containerd_minimum:
            message = f"Kubernetes {minor} needs containerd {needs.containerd_minimum} or newer, and it has {version}"
            yield finding("runtime-too-old", message, fix, host=host.address)
        elif (
            runtime.cri == "v1alpha2"
            and not new
            and runtime.name != "dockershim"
            and minor in behaviours.KUBELET_NEEDS_CRI_V1
        ):
            yield finding(
                "runtime-too-old", f"Kubernetes {minor} needs CRI v1, which {it} lacks", fix, host=host.address
            )
        elif containerd and version and version.major == 1 and minor not in behaviours.CONTAINERD_1_TESTED:
            last, refusing = behaviours.CONTAINERD_1_TESTED.last, behaviours.CONTAINERD_1_REFUSED.first
            message = (
                f"it has {it}; {last} is the last Kubernetes tested with containerd 1, and {refusing} is to refuse it"
            )
            yield finding("runtime-too-old", message, f"{fix} to 2", host=host.address, harmless=minor < refusing)
        elif containerd and version and needs.containerd_tested and version.branch < needs.containerd_tested[0].branch:
            message = f"it has {it}, and Kubernetes {minor} is tested from {needs.containerd_tested[0]}"
            yield finding("runtime-untested", message, fix, host=host.address)
        elif runtime.name == "cri-o" and version and version.branch != minor:
            message = f"it has {it}, and each minor of CRI-O is made for the same minor of Kubernetes"
            yield finding("runtime-untested", message, f"{first}install CRI-O {minor}", host=host.address)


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
            yield finding("cri-socket-stale", message, fix, host=host.address)
        elif not in_file and host.node and socket_path(annotated) != socket_path(runtime.socket):
            fix = shlex.join(
                ["kubectl", "annotate", "--overwrite", "node", host.name, f"{ANNOTATION}={runtime.endpoint}"]
            )
            message = f"its annotation names {annotated or 'no socket'}, but the kubelet uses {runtime.endpoint}"
            yield finding("cri-socket-stale", message, fix, object=ObjectRef("v1", "Node", name=host.name))
