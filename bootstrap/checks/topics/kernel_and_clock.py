"""The kernel, its cgroups, swap and the clock."""

import re
import shlex
from collections.abc import Iterator

from bootstrap.checks.registry import check
from bootstrap.config.pools import sysctls_of
from bootstrap.config.settings import PROXY
from bootstrap.core.findings import Finding, finding
from bootstrap.knowledge import behaviours
from bootstrap.knowledge.notes import requirements
from bootstrap.model.affected_hosts import affected, in_cluster, proxy_mode, releases_for
from bootstrap.model.change import Change
from bootstrap.model.effective_settings import ignores, kubelet_config, kubelet_flags
from bootstrap.model.host.distributions import install_command
from bootstrap.model.pod_network import cni_types
from bootstrap.model.roster import Host
from bootstrap.model.settings.difference import changed_in_run
from bootstrap.probe.host import SYSCTL_FILE, Unknown

VERIFICATION = "SystemVerification"
IGNORE = f"add {VERIFICATION} to nodeRegistration.ignorePreflightErrors"
OPTIONS = """
NAMESPACES NET_NS PID_NS IPC_NS UTS_NS CPUSETS MEMCG INET EXT4_FS PROC_FS FAIR_GROUP_SCHED
NETFILTER_XT_MATCH_COMMENT NETFILTER_XT_TARGET_REDIRECT
"""
V2_CONTROLLERS = ("cpu", "cpuset", "memory", "pids")
V1_CONTROLLERS = (*V2_CONTROLLERS, "cpuacct", "devices", "freezer")
CONNTRACK = {"maxPerCore": 32768, "min": 131072}
BRIDGE = "/proc/sys/net/bridge/bridge-nf-call-iptables"
FORWARDING = r"^\s*-?net[./](ipv4[./]ip_forward|bridge[./]bridge-nf-call-iptables)\s*=\s*"
SWAP_OFF = (
    r"swapoff --all && sed -i -E 's/^[^#]\S*\s+\S+\s+swap\b/# &/' /etc/fstab && "
    r"systemctl list-unit-files --type=swap --no-legend | while read -r unit _; do "
    r'systemctl disable -- "$unit"; systemctl mask -- "$unit"; done; systemctl mask swap.target'
)
KERNEL_DEFAULTS = {
    "vm.overcommit_memory": "1",
    "vm.panic_on_oom": "0",
    "kernel.panic": "10",
    "kernel.panic_on_oops": "1",
    "kernel.keys.root_maxkeys": "1000000",
    "kernel.keys.root_maxbytes": "25000000",
}
# A new certificate is dated five minutes back, and an API server allows a token one minute.
SKEW_WARNS, SKEW_BLOCKS = 5, 60
# The kubelet alone takes more than the first number, and a node with its runtime and kube-proxy about the second.
INOTIFY_BLOCKS, INOTIFY_WARNS = 3, 8


def _kernel(host: Host) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"[0-9]+", host.facts.kernel)[:2]))


def _has_option(host: Host, name: str) -> bool:
    """Where no config was found, `kernel_passes_verification` says so."""
    config = host.facts.kernel_config
    if isinstance(config, Unknown) or not config:
        return True
    return f"CONFIG_{name}=" in config.replace("IP_NF_TARGET", "NETFILTER_XT_TARGET")


@check
def kernel_passes_verification(change: Change) -> Iterator[Finding]:
    """kubeadm refuses a kernel that is too old for it or lacks an option; from 1.33 it does so in an upgrade too."""
    for host in affected(change):
        releases = releases_for(change, host)
        minors = [new.branch for new in releases if host.joins or new in behaviours.KUBEADM_VERIFIES_SYSTEM_IN_UPGRADE]
        ignored, kernel = ignores(change, host, VERIFICATION), host.facts.kernel
        strict = [minor for minor in minors if minor in behaviours.KUBEADM_REFUSES_OLD_KERNEL]
        oldest = (4, 19) if any(minor in behaviours.KUBEADM_WANTS_LINUX_4_19 for minor in minors) else (3, 10)
        if minors and _kernel(host) < oldest:
            message = f"kubeadm {(strict or minors)[-1]} wants Linux {oldest[0]}.{oldest[1]} or newer, not {kernel}"
            yield finding(
                "kernel-too-old",
                message,
                f"boot a newer kernel, or {IGNORE}",
                host=host.address,
                harmless=ignored or not strict,
            )
        if not minors or ignored:
            continue
        loadable = any(path.startswith(f"/lib/modules/{kernel}/kernel/kernel/configs.") for path in host.facts.paths)
        if host.facts.kernel_config == "" and not loadable:
            fix = f"put the kernel's config at /boot/config-{kernel}, or {IGNORE}"
            yield finding("kernel-config", "kubeadm will not find the kernel's config", fix, host=host.address)
        elif lacking := [f"CONFIG_{name}" for name in OPTIONS.split() if not _has_option(host, name)]:
            message = f"its kernel was built without {', '.join(lacking)}"
            yield finding("kernel-config", message, "boot the distribution's own kernel", host=host.address)


@check
def kernel_suits_kube_proxy(change: Change) -> Iterator[Finding]:
    """kube-proxy exits where the kernel lacks what its mode needs, and no Service works on that node."""
    mode = proxy_mode(change)
    option = {"nftables": "NF_TABLES", "ipvs": "IP_VS"}.get(mode or "")
    for host in in_cluster(change) if ("mode",) in changed_in_run(change)[PROXY] else affected(change):
        old = mode == "nftables" and _kernel(host) < (5, 13)
        if old or (option and not _has_option(host, option)):
            need = f"Linux 5.13 or newer, not {host.facts.kernel}" if old else f"a kernel with CONFIG_{option}"
            fix = "boot such a kernel, or set `mode: iptables` in the KubeProxyConfiguration"
            yield finding("proxy-mode-unsupported", f"kube-proxy's {mode} mode needs {need}", fix, host=host.address)


@check
def conntrack_limit_can_be_set(change: Change) -> Iterator[Finding]:
    """kube-proxy sets the limit to `maxPerCore` for each CPU, and at least to `min`, and exits if it cannot."""
    changed = {("conntrack", "maxPerCore"), ("conntrack", "min")} & set(changed_in_run(change)[PROXY])
    stored = change.facts.cluster.proxy_configuration if change.facts.cluster and not changed else None
    given = (stored or change.spec.documents.get(PROXY, {})).get("conntrack") or {}
    per_core, least = (usual if given.get(name) is None else given[name] for name, usual in CONNTRACK.items())
    if not (per_core and change.has_kube_proxy):
        return
    for host in in_cluster(change) if changed else change.roster.joining:
        if host.facts.fixed_conntrack_max not in (None, wanted := max(per_core * host.facts.cpus, least)):
            message = f"kube-proxy would set nf_conntrack_max to {wanted}, and it is read-only here, as in a container"
            fix = "in the KubeProxyConfiguration:\nconntrack:\n  maxPerCore: 0"
            yield finding("conntrack-limit-fixed", message, fix, host=host.address)


@check
def kernel_has_ipv4_nftables(change: Change) -> Iterator[Finding]:
    """An iptables that needs them fails to list its rules, which `fact-unread` reports."""
    for host in affected(change):
        config = host.facts.kernel_config
        if _has_option(host, "NF_TABLES") and not (isinstance(config, str) and "NF_TABLES_IPV4 is not set" in config):
            continue
        if change.network.routed and host.managed and "iptables" not in host.facts.tools:
            user, other = "the routed network", "install iptables with its legacy backend"
        elif proxy_mode(change) == "nftables" and _has_option(host, "NF_TABLES"):
            user, other = "kube-proxy's nftables mode", "set `mode: iptables` in the KubeProxyConfiguration"
        else:
            continue
        message = f"its kernel has no nftables for IPv4, which {user} needs"
        fix = f"boot a kernel with CONFIG_NF_TABLES_IPV4, or {other}"
        yield finding("nftables-ipv4-missing", message, fix, host=host.address)


@check
def inotify_instances_are_left(change: Change) -> Iterator[Finding]:
    """On a member, a program that restarts gets back those that it had."""
    for host in affected(change):
        if (free := host.facts.free_inotify) is not None and free < INOTIFY_WARNS:
            key = "fs.inotify.max_user_instances"
            limit = int(host.facts.sysctl(key) or 0)
            raised = sysctls_of(change.spec.cluster, host.entry).get(key, "")
            if raised.isdecimal() and free + int(raised) - limit >= INOTIFY_WARNS:
                continue
            yield finding(
                "inotify-exhausted",
                f"root has {free} of {limit} inotify instances left, and the kubelet exits when it gets none",
                f"sysctl -w {key}={max(2 * limit, 1024)} > /etc/sysctl.d/90-inotify.conf",
                harmless=free > INOTIFY_BLOCKS
                or not host.joins
                or bool(host.facts.kubelet and host.facts.kubelet.running),
                host=host.address,
            )


@check
def br_netfilter_can_be_loaded(change: Change) -> Iterator[Finding]:
    """Without br_netfilter, a pod gets no answer from a Service whose backend is on the same node."""
    for host in (host for host in in_cluster(change) if host.managed and BRIDGE not in host.facts.files):
        module = f"/lib/modules/{host.facts.kernel}/kernel/net/bridge/br_netfilter.ko"
        if not any(path.startswith(module) for path in host.facts.paths):
            message = f"br_netfilter is not loaded, and the running kernel {host.facts.kernel} has no such module"
            fix = "reboot if the kernel was updated; else install its modules (on RHEL 10, kernel-modules-extra)"
        elif "modprobe" not in host.facts.tools:
            message, fix = (
                "br_netfilter is not loaded, and there is no modprobe",
                install_command(host.facts, "modprobe"),
            )
        else:
            continue
        yield finding("br-netfilter-missing", message, fix, host=host.address)


@check
def adopted_hosts_forward(change: Change) -> Iterator[Finding]:
    """Pods lose their traffic on a node that does not forward it, or whose bridge bypasses kube-proxy's rules."""
    for host in (host for host in change.roster.members if not host.managed):
        files = host.facts.files
        bridged = proxy_mode(change) and {"bridge", "flannel"} & set(cni_types(host))
        wanted = ["/proc/sys/net/ipv4/ip_forward", *([BRIDGE] if bridged else [])]
        for path in (path for path in wanted if files.get(path, "").strip() != "1"):
            key = path.removeprefix("/proc/sys/").replace("/", ".")
            load = "modprobe br_netfilter && echo br_netfilter > /etc/modules-load.d/br_netfilter.conf && "
            fix = f"{load * (path not in files)}sysctl -w {key}=1 >> /etc/sysctl.d/99-kubernetes.conf"
            yield finding("sysctl-off", f"{key} is not 1", fix, host=host.address, harmless=not affected(change))


@check
def forwarding_outlives_a_boot(change: Change) -> Iterator[Finding]:
    """At boot the last file in /etc/sysctl.d wins, and hardening guides put one there that turns forwarding off."""
    # The routed network's unit sets both again, after those files.
    for host in (host for host in in_cluster(change) if not (host.managed and change.network.routed)):
        first = SYSCTL_FILE if host.managed else ""
        paths = sorted(path for path in host.facts.files if path.startswith("/etc/sysctl.d/") and path > first)
        last = {
            key.replace("/", "."): (path, value)
            for path in paths
            for key, value in re.findall(rf"(?m){FORWARDING}(\d)", host.facts.files[path])
        }
        for key, (path, value) in last.items():
            on = host.managed or host.facts.sysctl(f"net.{key}") == "1"
            if on and value == "0":
                message = f"{path} turns net.{key} off at the next boot"
                fix = f"sed -i -E --follow-symlinks 's,{FORWARDING}0,# &,' {shlex.quote(path)}"
                yield finding("sysctl-off-at-boot", message, fix, host=host.address)


@check
def protected_kernel_defaults_are_set(change: Change) -> Iterator[Finding]:
    """With `protectKernelDefaults` the kubelet sets no sysctl by itself, and exits if one of its six differs."""
    for host in in_cluster(change):
        flag = kubelet_flags(change, host).get("protect-kernel-defaults")
        now = kubelet_config(change, host).get("protectKernelDefaults")
        wanted = change.spec.get("KubeletConfiguration", "protectKernelDefaults", default=now)
        if not (flag == "true" if flag else wanted):
            continue
        then = {key: host.facts.sysctl(key) for key in KERNEL_DEFAULTS} | sysctls_of(change.spec.cluster, host.entry)
        if wrong := [f"{key}={value}" for key, value in KERNEL_DEFAULTS.items() if then[key] != value]:
            message = f"its kubelet has protectKernelDefaults, and will not start without {', '.join(wrong)}"
            every = " ".join(f"{key}={value}" for key, value in KERNEL_DEFAULTS.items())
            yield finding(
                "kernel-defaults-unset",
                message,
                f"sysctl -w {every} > /etc/sysctl.d/90-kubelet.conf",
                host=host.address,
                harmless=not (releases_for(change, host) or (wanted and not now)),
            )


@check
def cgroups_suit_the_kubelet(change: Change) -> Iterator[Finding]:
    """The kubelet exits without the controllers that it uses, and from 1.35 on cgroup v1."""
    accepts_v1 = requirements(change.knowledge, change.target.branch).cgroup_v1
    for host in affected(change):
        files, v2 = host.facts.files, host.facts.cgroup_v2
        v1_on = re.findall(r"(?m)^(\w+)\s.*\s1$", files.get("/proc/cgroups", ""))
        on = files["/sys/fs/cgroup/cgroup.controllers"].split() if v2 else v1_on
        if off := [name for name in (V2_CONTROLLERS if v2 else V1_CONTROLLERS) if name not in on]:
            fix = f"boot it with {' '.join(f'cgroup_enable={name}' for name in off)} on the kernel's command line"
            message = f"these cgroup controllers are off: {', '.join(off)}"
            yield finding(
                "cgroup-controller-missing",
                message,
                fix,
                host=host.address,
                harmless=ignores(change, host, VERIFICATION),
            )
        if not v2 and not accepts_v1:
            allowed = kubelet_config(change, host).get("failCgroupV1") is False
            message = f"it runs cgroup v1, which Kubernetes {change.target.branch} refuses unless told otherwise"
            fix = (
                "boot it with systemd.unified_cgroup_hierarchy=1; "
                f"or set `failCgroupV1: false` in the KubeletConfiguration and {IGNORE}"
            )
            yield finding(
                "cgroup-v1", message, fix, host=host.address, harmless=allowed and ignores(change, host, VERIFICATION)
            )


@check
def swap_is_off(change: Change) -> Iterator[Finding]:
    """A kubelet that starts while swap is on exits, unless it was told to allow swap."""
    for host in (host for host in change.roster.members if not host.managed):
        flag = kubelet_flags(change, host).get("fail-swap-on")
        if flag == "false" or (not flag and kubelet_config(change, host).get("failSwapOn") is False):
            continue
        if swaps := host.facts.swaps:
            message = f"swap is on ({', '.join(swaps)}), so its kubelet will not come back from a restart"
            yield finding("swap-on", message, SWAP_OFF, host=host.address, harmless=not change.upgrading)
        elif sources := _swap_at_boot(host):
            message = f"{sources[0]} turns swap on at the next boot, and the kubelet will then not start"
            yield finding("swap-returns", message, SWAP_OFF, host=host.address)


def _swap_at_boot(host: Host) -> list[str]:
    """zram, and a partition that systemd finds by its type, come through units. A line of fstab makes one too."""
    lines = re.findall(r"(?m)^\s*[^#\s]\S*\s+\S+\s+swap\s+(\S*)", host.facts.files.get("/etc/fstab", ""))
    states = "enabled" if lines else ("enabled", "generated")
    known = {} if isinstance(host.facts.swap_units, Unknown) else host.facts.swap_units
    units = [unit for unit, state in known.items() if state.startswith(states)]
    return ["/etc/fstab"] * any("noauto" not in options for options in lines) + units


@check
def clocks_agree(change: Change) -> Iterator[Finding]:
    """A host whose clock is off takes a new certificate for not yet valid, or a new token for expired."""
    hosts = sorted(in_cluster(change), key=lambda host: sum(host.facts.clock))
    # The middle clock is taken to be right; of two, the one nearer to the controller's.
    middle = hosts[(len(hosts) - 1) // 2 : len(hosts) // 2 + 1]
    for host in hosts:
        right = min(middle, key=lambda other: abs(sum(other.facts.clock)))
        ahead, behind = host.facts.clock[0] - right.facts.clock[1], right.facts.clock[0] - host.facts.clock[1]
        if (skew := max(ahead, behind)) > SKEW_WARNS:
            message = f"its clock is at least {skew:.0f} s {'ahead of' if ahead > 0 else 'behind'} that of {right.name}"
            fix = "have chrony or systemd-timesyncd follow the same time server on every host"
            yield finding(
                "clock-skew", message, fix, host=host.address, harmless=skew <= SKEW_BLOCKS or not affected(change)
            )
