"""Everything about a host, raw. `bootstrap.probe.parse` gives it meaning."""

from __future__ import annotations

import base64
import glob
import os
import re
import socket
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Callable, Iterable

from playbooks.module_utils import kw_kube
from playbooks.module_utils.kw_host import Failure, attempt, lock_holder, read, run, which

from . import runtimes

FILES = """
/etc/os-release /etc/machine-id /sys/class/dmi/id/product_uuid /proc/swaps /proc/meminfo /proc/cgroups /etc/fstab
/sys/fs/cgroup/cgroup.controllers /etc/hosts /etc/resolv.conf /run/systemd/resolve/resolv.conf
/proc/sys/net/ipv4/ip_forward /proc/sys/net/ipv6/conf/*/forwarding /proc/sys/net/bridge/bridge-nf-call-ip*tables
/sys/fs/selinux/enforce /etc/selinux/config /etc/systemd/zram-generator.conf /usr/lib/systemd/zram-generator.conf
/etc/kubernetes/manifests/* /var/lib/kubelet/config.yaml /var/lib/kubelet/instance-config.yaml
/var/lib/kubelet/kubeadm-flags.env /etc/default/kubelet /etc/sysconfig/kubelet /etc/cni/net.d/*
/var/lib/kubewright/state.json /etc/kubewright/* /etc/kubewright/haproxy/* /etc/sysctl.d/*.conf
/etc/modules-load.d/*kubewright* /etc/systemd/system/kubewright* /etc/systemd/system/kubelet.service
/etc/systemd/system/*.service.d/*.conf /etc/systemd/system/containerd.service
/sys/class/dmi/id/sys_vendor /sys/class/dmi/id/chassis_asset_tag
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
UNITS = "kubelet containerd crio docker cri-docker firewalld systemd-resolved kubewright-kubeadm kubewright-network"
PROPERTIES = "Id,LoadState,ActiveState,SubState,UnitFileState,Result,ExecStart,Environment,EnvironmentFiles,MainPID"
DISKS = """
/etc/kubernetes /usr/local/bin /usr/local/lib /opt/cni/bin /var/tmp /var/lib/kubelet /var/lib/kubewright /var/lib/etcd
/var/lib/containerd /var/lib/containers /var/lib/docker
"""
KERNEL_CONFIG = (
    "r=$(uname -r); zcat -f /proc/config.gz /boot/config-$r /usr/lib/modules/$r/config /lib/modules/$r/build/.config"
    r" /usr/src/linux-headers-$r/.config | grep -E '^CONFIG_(\w+_NS|NAMESPACES|CPUSETS|MEMCG|INET|EXT4_FS|PROC_FS"
    r"|FAIR_GROUP_SCHED|NF_TABLES|IP_VS|\w+_TARGET_REDIRECT|NETFILTER_XT_MATCH_COMMENT)=[ym]' | sort -u"
)
PACKAGES = ("kubeadm", "kubelet", "kubectl")
COMMANDS = {
    "addresses": ["ip", "-json", "address"],
    "routes": ["ip", "-json", "-4", "route"],
    "routes6": ["ip", "-json", "-6", "route"],
    "units": ["systemctl", "show", f"--property={PROPERTIES}", *(f"{name}.service" for name in UNITS.split())],
    "swap_units": ["systemctl", "list-unit-files", "*.swap", "--no-legend", "--plain"],
    "kubelet_unit": ["systemctl", "cat", "kubelet.service"],
    "kubeadm": ["kubeadm", "version", "--output=short"],
    "kubectl": ["kubectl", "version", "--client"],
    "iptables": ["iptables", "--wait", "5", "--list-rules"],
    "kernel_config": ["sh", "-c", KERNEL_CONFIG],
    "ufw": ["ufw", "status"],
    "dpkg": ["dpkg-query", "--show", "--showformat=${Package} ${Version} ${db:Status-Abbrev}\\n", *PACKAGES],
    "rpm": ["rpm", "--query", "--queryformat=%{NAME} %{VERSION}-%{RELEASE} ii\\n", *PACKAGES],
}
CERTIFICATE = re.compile(r"-----BEGIN CERTIFICATE-----.*?-----END CERTIFICATE-----", re.DOTALL)


def main(extra_files: list[str]) -> dict[str, Any]:
    """A part that cannot be read is listed under `unread`, with the reason."""
    started = time.time()
    processes = _processes()
    parts: dict[str, Callable[[], Any]] = {
        "files": lambda: _files([*FILES.split(), *extra_files, *_scheduler_config()]),
        "paths": lambda: _matching([*PATHS.split(), *extra_files]),
        "disks": lambda: {path: _disk(Path(path)) for path in DISKS.split()},
        "listening": _listening,
        "certificates": _certificates,
        "kubeconfigs": _kubeconfigs,
        "kubelet": lambda: _kubelet(processes),
        "runtimes": lambda: runtimes.find(processes),
        "api": _api,
        "etcd": _etcd,
        "firewalld": _firewalld,
    }
    raw: dict[str, Any] = {
        "python": sys.executable,
        "hostname": socket.gethostname(),
        "machine": os.uname().machine,
        "kernel": os.uname().release,
        "cpus": len(os.sched_getaffinity(0)),
        "tools": {name: which(name) for name in TOOLS.split() if which(name)},
        "lock": lock_holder(),
        "unread": {},
    }
    with ThreadPoolExecutor(8) as pool:
        commands = {name: pool.submit(attempt, *argv, timeout=20) for name, argv in COMMANDS.items() if which(argv[0])}
        for name, part in [(name, pool.submit(work)) for name, work in parts.items()]:
            try:
                raw[name] = part.result()
            except (Failure, OSError, ValueError) as error:
                raw["unread"][name] = str(error)
    texts = raw.get("runtimes", {}).get("containerd", {}).get("files", {}).values()
    for root in re.findall(r"(?m)^root\s*=\s*[\"'](/.+?)[\"']", "\n".join(texts)):
        raw.get("disks", {})[root] = _disk(Path(root))
    raw["commands"] = {name: done.result().stdout for name, done in commands.items()}
    raw["time"] = [started, time.time()]
    return raw


def _matching(patterns: Iterable[str]) -> list[str]:
    return sorted(path for pattern in patterns for path in glob.glob(pattern))  # noqa: PTH207


def _files(patterns: Iterable[str]) -> dict[str, str]:
    paths = map(Path, _matching(patterns))
    return {str(path): read(path) for path in paths if path.is_file() and path.stat().st_size < 1 << 20}


def _scheduler_config() -> list[str]:
    path = (kw_kube.MANIFESTS / "kube-scheduler.yaml").exists() and kw_kube.flag("kube-scheduler", "config")
    return [path] if path else []


def _disk(path: Path) -> dict[str, Any]:
    existing = next(each for each in (path, *path.parents) if each.exists())
    stats = os.statvfs(existing)
    return {
        "device": existing.stat().st_dev,
        "size": stats.f_blocks * stats.f_frsize,
        "free": stats.f_bavail * stats.f_frsize,
        "executable": not stats.f_flag & os.ST_NOEXEC,
        "writable": not stats.f_flag & os.ST_RDONLY,
        "inodes": stats.f_files,
        "free_inodes": stats.f_ffree,
    }


def _listening() -> list[int]:
    rows = (line.split() for text in _files(["/proc/net/tcp*"]).values() for line in text.splitlines()[1:])
    return sorted({int(row[1].rpartition(":")[2], 16) for row in rows if row[3] == "0A"})


def _processes() -> dict[str, dict[str, Any]]:
    """The daemons that matter: not those inside containers, nor a copy that someone has just asked for its version."""
    found = []
    for folder in Path("/proc").glob("[0-9]*"):
        try:
            name = read(folder / "comm").strip()
            if name in ("kubelet", "containerd", "dockerd") and (folder / "ns/pid").samefile("/proc/1/ns/pid"):
                stat, argv = read(folder / "stat").rpartition(")")[2].split(), read(folder / "cmdline").split("\0")[:-1]
                parent, started = read(Path("/proc", stat[1], "comm")).strip(), int(stat[19])
                if argv and "--version" not in argv:
                    found.append((started, name, {"program": str(folder / "exe"), "argv": argv, "parent": parent}))
        except OSError:
            continue  # It ended meanwhile.
    return {name: process for _, name, process in sorted(found, key=lambda each: -each[0])}


def _kubelet(processes: dict[str, dict[str, Any]]) -> dict[str, Any] | None:
    shown = attempt("systemctl", "show", "--property=ExecStart,EnvironmentFiles", "kubelet.service").stdout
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
    named = re.findall(r"--(config|config-dir|resolv-conf)[= ]([^\s\"']+)", words)
    return {
        "path": path,
        "installed": run(path, "--version"),
        "running": attempt(process["program"], "--version").stdout if process else "",
        "argv": argv,
        "files": {
            **environment,
            **_files(f"{value}/*.conf" if flag == "config-dir" else value for flag, value in named),
        },
    }


def _certificates() -> dict[str, str]:
    """Certificates only: the kubelet's file holds its key too."""
    patterns = ["/etc/kubernetes/pki/*.crt", "/etc/kubernetes/pki/etcd/*.crt", "/var/lib/kubelet/pki/*-current.pem"]
    texts = _files(patterns)
    for path, text in _files(["/etc/kubernetes/*.conf"]).items():
        if embedded := re.search(r"client-certificate-data: (\S+)", text):
            texts[path] = base64.b64decode(embedded.group(1)).decode()
    return {path: found.group() for path, text in texts.items() if (found := CERTIFICATE.search(text))}


def _kubeconfigs() -> dict[str, str]:
    texts = _files(["/etc/kubernetes/*.conf"])
    return {path: server.group(1) for path, text in texts.items() if (server := re.search(r"server: (\S+)", text))}


def _api() -> dict[str, Any] | None:
    if not (kw_kube.MANIFESTS / "kube-apiserver.yaml").exists():
        return None
    api: dict[str, Any] = {"server": kw_kube.own_server()}
    try:
        api["version"] = kw_kube.get("/version")["gitVersion"]
        kw_kube.ask("/readyz")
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


def _firewalld() -> dict[str, str] | None:
    if not which("firewall-cmd") or attempt("systemctl", "is-active", "firewalld").returncode:
        return None
    return {"default": run("firewall-cmd", "--get-default-zone"), "zones": run("firewall-cmd", "--list-all-zones")}
