"""Host preparation that survives a reboot: kernel settings, swap, the runtime, the kubelet's unit."""

import re
from collections.abc import Iterator, Mapping

from bootstrap.artifacts.needs import Artifact, tool
from bootstrap.core.versions import Version
from bootstrap.model.affected_hosts import proxy_mode
from bootstrap.model.change import Change
from bootstrap.model.host.containerd_build import containerd_build
from bootstrap.model.host.selinux import will_go_permissive
from bootstrap.model.pod_network import CNI_BIN
from bootstrap.model.roster import Host, Standing
from bootstrap.model.runtime_upgrade import was_cut_short
from bootstrap.plan import binaries, fapolicyd, firewall, runtime
from bootstrap.plan.edits import HEADER, Edits
from bootstrap.plan.plays import ConfigurePlay
from bootstrap.plan.runtimes.wanted import RuntimeFile
from bootstrap.plan.steps import Step, step
from bootstrap.probe.host import SYSCTL_FILE, Unknown
from playbooks.module_utils.kw_inputs import Install
from playbooks.module_utils.kw_operations import Operation

SYSCTLS = ("net.ipv4.ip_forward", "net.bridge.bridge-nf-call-iptables", "net.bridge.bridge-nf-call-ip6tables")
# The kernel loads a scheduler by itself, once a Service asks for it.
IPVS_MODULES = ("ip_vs", "nf_conntrack")
CNI_PLUGINS = ("bridge", "host-local", "loopback", "portmap")
KUBELET_UNIT = """\
[Unit]
Description=Kubernetes node agent
Wants=network-online.target
After=network-online.target containerd.service crio.service cri-docker.service
StartLimitIntervalSec=0

[Service]
ExecStart={kubelet}
Restart=always
RestartSec=5

[Install]
WantedBy=multi-user.target
"""
# The variables and files are those that kubeadm, and guides written for its packages, expect.
KUBELET_DROP_IN = """\
[Service]
Environment="KUBELET_KUBECONFIG_ARGS=--bootstrap-kubeconfig={etc}/bootstrap-kubelet.conf \
--kubeconfig={etc}/kubelet.conf"
Environment="KUBELET_CONFIG_ARGS=--config=/var/lib/kubelet/config.yaml"
EnvironmentFile=-/var/lib/kubelet/kubeadm-flags.env
EnvironmentFile=-/etc/sysconfig/kubelet
EnvironmentFile=-/etc/default/kubelet
ExecStart=
ExecStart={kubelet} $KUBELET_KUBECONFIG_ARGS $KUBELET_CONFIG_ARGS $KUBELET_KUBEADM_ARGS $KUBELET_EXTRA_ARGS
"""


def prepare(
    change: Change, hosts: list[Host], id: str = "prepare", versions: Mapping[Host, Version] = {}
) -> Iterator[Step]:
    """`versions` has the kubelets that will have moved by then."""
    edits = {host: preparation(change, host, versions.get(host)) for host in hosts if host.managed}

    def play(host: Host) -> ConfigurePlay | None:
        return ConfigurePlay(edits[host].task()) if edits[host] or Operation.PREPARE in host.facts.state.begun else None

    yield from step(id, "Prepare hosts", list(edits), play, lambda host: edits[host].describe())


def tool_files(change: Change, host: Host) -> dict[str, Artifact]:
    """The archives that `preparation` unpacks on this host, by staged path."""
    names = (
        [containerd_build(change.spec, host, change.supplies.static_containerd), "runc"]
        if runtime.needs_containerd(host)
        else []
    )
    if host.managed and not all(f"{CNI_BIN}/{name}" in host.facts.paths for name in CNI_PLUGINS):
        names.append("cni-plugins")
    artifacts = (tool(change.spec, name, host.facts.arch, change.target) for name in names)
    return {binaries.staged_tool(artifact): artifact for artifact in artifacts}


def preparation(change: Change, host: Host, version: Version | None = None) -> Edits:
    edits = Edits(host, Operation.PREPARE)
    joining = host.standing is not Standing.MEMBER
    version = version or (change.target if joining else host.kubelet_version or change.version)
    programs: dict[str, str] = {}
    for path, artifact in tool_files(change, host).items():
        if artifact.name == "runc":
            programs |= {} if "runc" in host.facts.tools else {f"{binaries.BIN}/runc": path}
        else:
            edits.archives[path] = CNI_BIN if artifact.name == "cni-plugins" else binaries.BIN
    if joining and not binaries.is_installed(host, version):
        edits.installs.append(binaries.installation(host, version))
    if programs:
        # Apart from the release, which a package manager may install.
        edits.installs.append(Install(programs))
    _kernel(change, edits)
    _swap(change, edits)
    _selinux(change, edits)
    fapolicyd.allow_programs(edits)
    firewall.open_ports(change, edits)
    if joining or not was_cut_short(host):
        runtime.configure(change, edits, version)
    _kubelet(edits)
    return edits


def _kernel(change: Change, edits: Edits) -> None:
    files = edits.host.facts.files
    ipv6 = any(subnet.version == 6 for subnet in change.network.ranges)
    wanted = [*SYSCTLS, *(["net.ipv6.conf.all.forwarding"] if ipv6 else [])]
    ipvs = IPVS_MODULES if proxy_mode(change) == "ipvs" else ()
    modules = HEADER + "".join(f"{name}\n" for name in ("br_netfilter", *ipvs))
    if edits.write(RuntimeFile("/etc/modules-load.d/kubewright.conf", modules)) and ipvs:
        edits.run("modprobe", "--all", *ipvs)
    edits.write(RuntimeFile(SYSCTL_FILE, HEADER + "".join(f"{key} = 1\n" for key in wanted)))
    if "/proc/sys/net/bridge/bridge-nf-call-iptables" not in files:
        edits.run("modprobe", "br_netfilter")
    if any(files.get(f"/proc/sys/{key.replace('.', '/')}", "").strip() != "1" for key in wanted):
        edits.run("sysctl", "--quiet", f"--load={SYSCTL_FILE}")


def _swap(change: Change, edits: Edits) -> None:
    if change.spec.get("KubeletConfiguration", "failSwapOn") is False:
        return
    facts = edits.host.facts
    fstab = facts.files.get("/etc/fstab", "")
    without = re.sub(r"(?m)^(?=[ \t]*[^#\s]\S*[ \t]+\S+[ \t]+swap\b)", "# Turned off by Kubewright: ", fstab)
    if without != fstab:
        edits.write(RuntimeFile("/etc/fstab", without))
    # zram and a partition that systemd finds by its type come back through units, not through fstab.
    for unit, state in () if isinstance(facts.swap_units, Unknown) else facts.swap_units.items():
        if state.partition("-")[0] in ("enabled", "generated", "static"):
            edits.run("systemctl", "mask", "--", unit, undo=("systemctl", "unmask", "--", unit))
    if facts.swaps:
        edits.run("swapoff", "--all")


def _selinux(change: Change, edits: Edits) -> None:
    if will_go_permissive(change, edits.host):
        config = edits.host.facts.files.get("/etc/selinux/config", "")
        edits.write(RuntimeFile("/etc/selinux/config", re.sub(r"(?m)^SELINUX=enforcing", "SELINUX=permissive", config)))
        edits.run("setenforce", "0", undo=("setenforce", "1"))


def _kubelet(edits: Edits) -> None:
    facts = edits.host.facts
    if "kubelet" not in facts.packages and "KUBELET_KUBEADM_ARGS" not in (
        facts.kubelet.unit_text if facts.kubelet else ""
    ):
        path = facts.kubelet.path if facts.kubelet else f"{binaries.BIN}/kubelet"
        unit = "/etc/systemd/system/kubelet.service"
        edits.write(RuntimeFile(unit, HEADER + KUBELET_UNIT.format(kubelet=path)))
        drop_in = KUBELET_DROP_IN.format(kubelet=path, etc="/etc/kubernetes")
        edits.write(RuntimeFile(f"{unit}.d/10-kubeadm.conf", HEADER + drop_in))
    if not facts.unit("kubelet").enabled:
        edits.enable.append("kubelet")
