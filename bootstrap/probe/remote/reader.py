"""Everything about a host, raw. `bootstrap.probe.parse` gives it meaning."""

from __future__ import annotations

import base64
import ctypes
import glob
import gzip
import os
import re
import shlex
import socket
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from pathlib import Path
from typing import Any, Callable, Iterable

from playbooks.module_utils import kw_keys, kw_kube
from playbooks.module_utils.kw_host import Failure, lock_holder, read, until, which

from . import runtimes
from .commands import output, unread

FILES = """
/etc/os-release /etc/machine-id /sys/class/dmi/id/product_uuid /proc/swaps /proc/meminfo /proc/uptime /proc/cgroups
/etc/fstab /sys/fs/cgroup/cgroup.controllers /etc/hosts /etc/resolv.conf /run/systemd/resolve/resolv.conf
/proc/sys/net/ipv4/ip_forward /proc/sys/net/ipv6/conf/*/forwarding /proc/sys/net/bridge/bridge-nf-call-ip*tables
/sys/fs/selinux/enforce /etc/selinux/config /etc/systemd/zram-generator.conf /usr/lib/systemd/zram-generator.conf
/etc/kubernetes/manifests/* /var/lib/kubelet/config.yaml /var/lib/kubelet/instance-config.yaml
/var/lib/kubelet/kubeadm-flags.env /etc/default/kubelet /etc/sysconfig/kubelet /etc/cni/net.d/*
/var/lib/kubewright/state.json /etc/kubewright/* /etc/kubewright/haproxy/* /etc/sysctl.d/*.conf
/etc/modules-load.d/*kubewright* /etc/systemd/system/kubewright* /etc/systemd/system/kubelet.service
/etc/systemd/system/*.service.d/*.conf /etc/systemd/system/containerd.service
/sys/class/dmi/id/sys_vendor /sys/class/dmi/id/chassis_asset_tag /etc/cloud/templates/hosts.*.tmpl
/etc/fapolicyd/rules.d/* /etc/kubewright/patches/* /var/lib/kubewright/backups.json
/proc/sys/vm/overcommit_memory /proc/sys/vm/panic_on_oom /proc/sys/kernel/panic /proc/sys/kernel/panic_on_oops
/proc/sys/kernel/keys/root_max* /proc/sys/fs/inotify/max_user_instances
/sys/devices/system/cpu/online /sys/devices/system/node/online /var/lib/kubelet/*_manager_state
"""
PATHS = """
/run/systemd/system /var/lib/etcd/* /etc/kubernetes/*.conf /etc/kubernetes/pki/*.key /etc/kubernetes/pki/etcd/*.key
/etc/kubernetes/tmp/* /usr/local/lib/kubewright/*/* /opt/cni/bin/* /usr/lib/cni/* /usr/libexec/cni/*
/lib/modules/*/kernel/net/bridge/br_netfilter.ko* /lib/modules/*/kernel/kernel/configs.ko*
"""
TOOLS = """
apt-get conntrack containerd cp crictl crio ctr dnf docker dpkg ebtables ethtool firewall-cmd ip ip6tables iptables
kubeadm kubectl kubelet losetup modprobe mount nft nsenter podman rpm runc skopeo socat swapoff sysctl systemd-run tar
tc ufw unshare
"""
UNITS = """
kubelet containerd crio docker cri-docker fapolicyd firewalld systemd-resolved kubewright-kubeadm kubewright-network
kubewright-backup
"""
PROPERTIES = "Id,LoadState,ActiveState,SubState,UnitFileState,Result,ExecStart,Environment,EnvironmentFiles,MainPID"
DISKS = """
/etc/kubernetes /usr/local/bin /usr/local/lib /opt/cni/bin /var/tmp /var/lib/kubelet /var/lib/kubewright /var/lib/etcd
/var/lib/containerd /var/lib/containers /var/lib/docker
"""
KERNEL_CONFIGS = """
/proc/config.gz /boot/config-{0} /usr/lib/modules/{0}/config /lib/modules/{0}/build/.config
/usr/src/linux-headers-{0}/.config
"""
KERNEL_OPTION = re.compile(
    r"(?m)^CONFIG_(?:\w+_NS|NAMESPACES|CPUSETS|MEMCG|INET|EXT4_FS|PROC_FS|FAIR_GROUP_SCHED|NF_TABLES|IP_VS"
    r"|\w+_TARGET_REDIRECT|NETFILTER_XT_MATCH_COMMENT)=[ym]"
    r"|^# CONFIG_(?:NF_TABLES_IPV4|VXLAN|NET_IPIP|BPF_SYSCALL|BPF_JIT|CGROUP_BPF|NET_CLS_BPF|NET_CLS_ACT"
    r"|NET_SCH_INGRESS) is not set"
)
# In containerd's folder, this may be a mount of its own.
SNAPSHOTS = "io.containerd.snapshotter.v1.overlayfs"
INOTIFY_ASKED = 8
CNI_PLUGIN = "/opt/cni/bin/bridge"
PACKAGES = ("kubeadm", "kubelet", "kubectl", "cri-tools", "kubernetes-cni")
COMMANDS = {
    "addresses": ["ip", "-json", "address"],
    "routes": ["ip", "-json", "-4", "route"],
    "routes6": ["ip", "-json", "-6", "route"],
    "units": ["systemctl", "show", f"--property={PROPERTIES}", *(f"{name}.service" for name in UNITS.split())],
    "swap_units": ["systemctl", "list-unit-files", "*.swap", "--plain"],
    "kubelet_unit": ["systemctl", "show", "--property=FragmentPath,DropInPaths", "kubelet.service"],
    "kubeadm": ["kubeadm", "version", "--output=short"],
    "kubectl": ["kubectl", "version", "--client"],
    "runc": ["runc", "--version"],
    "iptables": ["iptables", "--wait", "5", "--list-rules"],
    "ufw": ["ufw", "status"],
    "dpkg": ["dpkg-query", "--show", "--showformat=${Package} ${Version} ${db:Status-Abbrev}\\n", *PACKAGES],
    "rpm": ["rpm", "--query", "--queryformat=%{NAME} %{VERSION}-%{RELEASE} ii\\n", *PACKAGES],
}
NO_SYSTEMD = "has not been booted with systemd"
# These exit with an error where the answer is only that there is nothing.
NOTHING = {
    "routes": "FIB table does not exist",
    "routes6": "FIB table does not exist|not supported",
    "units": NO_SYSTEMD,
    "swap_units": f"0 unit files listed|{NO_SYSTEMD}",
    "kubelet_unit": NO_SYSTEMD,
    "dpkg": "no packages found matching",
    "rpm": "is not installed",
}
CERTIFICATE = re.compile(r"-----BEGIN CERTIFICATE-----.*?-----END CERTIFICATE-----", re.DOTALL)


def main(extra_files: list[str], extra_paths: list[str]) -> dict[str, Any]:
    """A part or a command that fails is left out, and listed under `unread` with the reason."""
    started = time.time()
    processes = _processes()
    pool = ThreadPoolExecutor(8)
    commands = {
        name: pool.submit(output, *argv, name=name, nothing=NOTHING.get(name, ""))
        for name, argv in COMMANDS.items()
        if which(argv[0])
    }

    def unit(name: str) -> str:
        """Its part of `systemctl show`."""
        shown = commands["units"].result() if "units" in commands else None
        return next((block for block in (shown or "").split("\n\n") if f"Id={name}.service" in block.split("\n")), "")

    parts: dict[str, Callable[[], Any]] = {
        "files": lambda: _files([*FILES.split(), *extra_files, *_scheduler_config()]),
        "paths": lambda: _matching([*PATHS.split(), *extra_files, *extra_paths]),
        "disks": lambda: {path: _disk(Path(path)) for path in DISKS.split()},
        "listening": _listening,
        "certificates": _certificates,
        "kubeconfigs": _kubeconfigs,
        "kubelet": lambda: _kubelet(processes, unit("kubelet")),
        "runtimes": lambda: runtimes.find(processes, unit("containerd")),
        "api": _api,
        "etcd": _etcd,
        "encryption_keys": lambda: list(kw_keys.load()),
        "firewalld": lambda: _firewalld(unit("firewalld")),
        "kernel_config": _kernel_config,
        "free_inotify": _free_inotify,
        "fixed_conntrack_max": _fixed_conntrack_max,
        "cni_plugin": _cni_plugin,
    }
    raw: dict[str, Any] = {
        "python": sys.executable,
        "hostname": socket.gethostname(),
        "machine": os.uname().machine,
        "kernel": os.uname().release,
        "cpus": len(os.sched_getaffinity(0)),
        "tools": {name: which(name) for name in TOOLS.split() if which(name)},
        "lock": lock_holder(),
        "unread": unread,
    }
    with pool:
        for name, part in [(name, pool.submit(work)) for name, work in parts.items()]:
            try:
                raw[name] = part.result()
            except (Failure, OSError, ValueError, EOFError) as error:
                unread[name] = str(error)
    texts = raw.get("runtimes", {}).get("containerd", {}).get("files", {}).values()
    for root in re.findall(r"(?m)^root\s*=\s*[\"'](/.+?)[\"']", "\n".join(texts)):
        raw.get("disks", {})[root] = _disk(Path(root))
    raw["commands"] = {name: done.result() for name, done in commands.items() if name not in unread}
    if "kubelet_unit" in raw["commands"]:
        raw["commands"]["kubelet_unit"] = _unit_text(raw["commands"]["kubelet_unit"])
    raw["commands"]["kernel_config"] = raw.pop("kernel_config", "")
    raw["time"] = [started, time.time()]
    return raw


def _matching(patterns: Iterable[str]) -> list[str]:
    return sorted(path for pattern in patterns for path in glob.glob(pattern))  # noqa: PTH207


def _files(patterns: Iterable[str]) -> dict[str, str]:
    paths = map(Path, _matching(patterns))
    return {str(path): read(path) for path in paths if path.is_file() and path.stat().st_size < 1 << 20}


def _unit_text(shown: str) -> str:
    """As `systemctl cat` prints it. That fails at a file which was deleted since the last daemon-reload."""
    properties = dict(re.findall(r"(?m)^(\w+)=(.*)", shown))
    paths = [properties.get("FragmentPath", ""), *shlex.split(properties.get("DropInPaths", ""))]
    return "\n".join(f"# {path}\n{read(path)}" for path in map(Path, paths) if path.is_file())


def _scheduler_config() -> list[str]:
    path = (kw_kube.MANIFESTS / "kube-scheduler.yaml").exists() and kw_kube.flag("kube-scheduler", "config")
    return [path] if path else []


def _disk(path: Path) -> dict[str, Any]:
    existing = next(folder for folder in (path, *path.parents) if folder.exists())
    stats = os.statvfs(existing)
    return {
        "device": existing.stat().st_dev,
        "size": stats.f_blocks * stats.f_frsize,
        "free": stats.f_bavail * stats.f_frsize,
        "executable": not stats.f_flag & os.ST_NOEXEC,
        "writable": not stats.f_flag & os.ST_RDONLY,
        "inodes": stats.f_files,
        "free_inodes": stats.f_ffree,
        "owner": existing.stat().st_uid if existing == path else 0,
        "type": _file_system(path / SNAPSHOTS),
    }


@lru_cache(maxsize=None)
def _mounts() -> dict[str, str]:
    """Each one's type. Of two mounts on one folder, the later hides the earlier."""
    return dict(re.findall(r"(?m)^\S* (\S+) (\S+)", read(Path("/proc/self/mounts"))))


def _file_system(path: Path) -> str:
    types, real = _mounts(), path.resolve()
    return next((types[str(folder)] for folder in (real, *real.parents) if str(folder) in types), "")


def _cni_plugin() -> str:
    """Run with no command, a plugin only tells its version."""
    return (os.access(CNI_PLUGIN, os.X_OK) and output(CNI_PLUGIN, name="cni_plugin", stderr=True)) or ""


def _fixed_conntrack_max() -> int | None:
    """Its mode tells, and not the mount: kube-proxy has a /proc/sys of its own."""
    path = Path("/proc/sys/net/netfilter/nf_conntrack_max")
    return int(path.read_text()) if path.exists() and not path.stat().st_mode & 0o200 else None


def _free_inotify() -> int:
    """How many instances root can still get, up to a few. The kernel shows the limit, but not what is in use."""
    libc = ctypes.CDLL(None)
    handles = [handle for _ in range(INOTIFY_ASKED) if (handle := libc.inotify_init1(os.O_CLOEXEC)) >= 0]
    for handle in handles:
        os.close(handle)
    return len(handles)


def _listening() -> list[int]:
    rows = (line.split() for text in _files(["/proc/net/tcp*"]).values() for line in text.splitlines()[1:])
    return sorted({int(row[1].rpartition(":")[2], 16) for row in rows if row[3] == "0A"})


def _processes() -> dict[str, dict[str, Any]]:
    """The daemons that matter: not those inside containers, nor a copy that someone has just asked for its version."""
    daemons = []
    for folder in Path("/proc").glob("[0-9]*"):
        try:
            name = read(folder / "comm").strip()
            if name in ("kubelet", "containerd", "dockerd") and (folder / "ns/pid").samefile("/proc/1/ns/pid"):
                stat, argv = read(folder / "stat").rpartition(")")[2].split(), read(folder / "cmdline").split("\0")[:-1]
                parent, started = read(Path("/proc", stat[1], "comm")).strip(), int(stat[19])
                if argv and "--version" not in argv:
                    daemons.append((started, name, {"program": str(folder / "exe"), "argv": argv, "parent": parent}))
        except OSError:
            continue  # It ended meanwhile.
    return {name: process for _, name, process in sorted(daemons, key=lambda daemon: -daemon[0])}


def _kubelet(processes: dict[str, dict[str, Any]], shown: str) -> dict[str, Any] | None:
    started_by_unit = re.search(r"path=(\S*kubelet) ", shown)
    path = started_by_unit.group(1) if started_by_unit else which("kubelet")
    if not path or not Path(path).exists():
        return None
    process = processes.get("kubelet")
    argv = process["argv"] if process else []
    # The files may be newer than the process, and than the unit that systemd has loaded.
    drop_ins = "\n".join(_files(["/etc/systemd/system/kubelet.service.d/*.conf"]).values())
    environment = _files(re.findall(r"(?m)^EnvironmentFiles?=-?(\S+)", f"{shown}\n{drop_ins}"))
    words = " ".join([*argv, drop_ins, *environment.values()])
    installed = output(path, "--version", name="kubelet") or ""
    named = re.findall(r"--(config|config-dir|resolv-conf)[= ]([^\s\"']+)", words)
    return {
        "path": path,
        "installed": installed,
        "running": (_running_version(process["program"], path, installed) if process else ""),
        "argv": argv,
        "files": {
            **environment,
            **_files(f"{value}/*.conf" if flag == "config-dir" else value for flag, value in named),
        },
    }


def _running_version(program: str, path: str, installed: str) -> str:
    """A kubelet that restarts again and again may be gone before it is asked."""
    try:
        if Path(program).samefile(path):
            return installed
    except (FileNotFoundError, ProcessLookupError):
        return ""
    return output(program, "--version", name="the running kubelet", nothing="No such file") or ""


def _kernel_config() -> str:
    paths = [path for path in map(Path, KERNEL_CONFIGS.format(os.uname().release).split()) if path.is_file()]
    texts = (gzip.decompress(path.read_bytes()).decode() if path.suffix == ".gz" else read(path) for path in paths)
    return "\n".join(sorted({option for text in texts for option in KERNEL_OPTION.findall(text)}))


def _certificates() -> dict[str, str]:
    """Certificates only: the kubelet's file holds its key too."""
    patterns = ["/etc/kubernetes/pki/*.crt", "/etc/kubernetes/pki/etcd/*.crt", "/var/lib/kubelet/pki/*-current.pem"]
    texts = _files(patterns)
    for path, text in _files(["/etc/kubernetes/*.conf"]).items():
        if embedded := re.search(r"client-certificate-data: (\S+)", text):
            texts[path] = base64.b64decode(embedded.group(1)).decode()
    return {path: pem.group() for path, text in texts.items() if (pem := CERTIFICATE.search(text))}


def _kubeconfigs() -> dict[str, str]:
    texts = _files(["/etc/kubernetes/*.conf"])
    return {path: server.group(1) for path, text in texts.items() if (server := re.search(r"server: (\S+)", text))}


def _api() -> dict[str, Any] | None:
    if not (kw_kube.MANIFESTS / "kube-apiserver.yaml").exists():
        return None
    api: dict[str, Any] = {"server": kw_kube.own_server()}
    try:
        api["version"] = kw_kube.get("/version")["gitVersion"]
        # On a busy host one of its checks may time out once.
        until(lambda: kw_kube.ask("/readyz"), 5, 1)
    except (Failure, OSError) as failure:
        api["error"] = str(failure)
    return api


def _etcd() -> dict[str, Any] | None:
    if not (kw_kube.MANIFESTS / "kube-apiserver.yaml").exists():
        return None
    member: dict[str, Any] = {}
    try:
        member["status"] = kw_kube.etcd("/v3/maintenance/status", {})
        member["members"] = kw_kube.etcd("/v3/cluster/member/list", {})["members"]
        member["alarms"] = kw_kube.etcd("/v3/maintenance/alarm", {}).get("alarms", [])
    except (Failure, OSError) as failure:
        member["error"] = str(failure)
    return member


def _firewalld(shown: str) -> dict[str, str] | None:
    if not which("firewall-cmd") or "ActiveState=active" not in shown.split("\n"):
        return None
    default, zones = (
        output("firewall-cmd", flag, name="firewalld") for flag in ("--get-default-zone", "--list-all-zones")
    )
    return {"default": default, "zones": zones} if default and zones else None
