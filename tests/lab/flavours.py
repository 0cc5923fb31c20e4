"""What is on a machine's disk: a stock Debian 13, or that with other Debian packages that users' hosts have."""

import json
import shutil
from collections.abc import Callable
from dataclasses import dataclass

from tests.lab import packages, parts, site
from tests.lab.home import sh, write

STOCK = """
systemd-sysv systemd-resolved systemd-timesyncd udev dbus libpam-systemd openssh-server python3 ca-certificates
iproute2 iptables nftables conntrack procps kmod libseccomp2
"""
INTERFACE = "vec0"


@dataclass(frozen=True)
class Flavour:
    packages: str
    configure: Callable
    """Given the root folder, the node, and the Kubernetes version of the lab."""
    kernel_arguments: str = "lsm=apparmor"

    def rootfs(self, name):
        return parts.debian(f"machine-{name}", "trixie", "important", (STOCK + self.packages).split())


def enable(root, *units):
    sh("systemctl", f"--root={root}", "enable", *units)


def sudo_rs():
    """Debian 13's own is older than the one that wraps the prompt."""
    return parts.debs("sid", "sudo-rs") / "usr/lib/cargo/bin/sudo"


def _stock(root, node, version):
    addresses = f"Address={node.address}/24\nAddress={node.address6}/64\nGateway={site.ADDRESS}\nDNS={site.ADDRESS}\n"
    write(root / "etc/systemd/network/50-site.network", f"[Match]\nName={INTERFACE}\n[Network]\n{addresses}")
    enable(root, "systemd-networkd")


def _netplan(root, node, version):
    seed = root / "var/lib/cloud/seed/nocloud"
    network = {
        "addresses": [f"{node.address}/24"],
        "routes": [{"to": "0.0.0.0/0", "via": site.ADDRESS}],
        "nameservers": {"addresses": [site.ADDRESS]},
    }
    settings = {"manage_etc_hosts": True, "users": [], "ssh_deletekeys": False, "disable_root": False}
    write(seed / "meta-data", json.dumps({"instance-id": node.name, "local-hostname": node.name}))
    write(seed / "user-data", f"#cloud-config\n{json.dumps(settings | {'ssh_genkeytypes': ['ed25519']})}\n")
    write(seed / "network-config", json.dumps({"version": 2, "ethernets": {INTERFACE: network}}))
    # Debian's cloud-init prefers ifupdown.
    renderer = {"network": {"renderers": ["netplan"], "activators": ["netplan"]}}
    own = {"datasource_list": ["NoCloud", "None"], "system_info": renderer}
    write(root / "etc/cloud/cloud.cfg.d/90-lab.cfg", json.dumps(own))
    shutil.copy(sudo_rs(), root / "usr/local/bin/sudo")
    (root / "usr/local/bin/sudo").chmod(0o4755)
    rules = root / "etc/ufw/user.rules"
    allowed = "### tuple ### allow tcp 22 0.0.0.0/0 any 0.0.0.0/0 in\n-A ufw-user-input -p tcp --dport 22 -j ACCEPT\n\n"
    write(rules, rules.read_text().replace("### RULES ###\n", f"### RULES ###\n\n{allowed}"), 0o640)
    write(root / "etc/ufw/ufw.conf", "ENABLED=yes\nLOGLEVEL=low\n")
    _install(root, packages.debs(version), "dpkg", "--install")
    sh("chroot", root, "apt-mark", "hold", "kubeadm", "kubelet", "kubectl")
    _offer_slow_patch(root)
    enable(root, "systemd-networkd")


def _offer_slow_patch(root):
    """`unattended-upgrade` then has a package to upgrade, and holds the dpkg lock for as long as /run/hold exists."""
    folder, waits = root / "var/patches", "#!/bin/sh\nwhile [ -e /run/hold ]; do sleep 1; done\n"
    installed = packages.deb(folder / "old/patch.deb", "patch-me", "1", {})
    offered = packages.deb(folder / "patch.deb", "patch-me", "2", {"DEBIAN/preinst": waits})
    _install(root, [installed], "dpkg", "--install")
    write(folder / "Packages", packages.index(folder, [offered]))
    write(root / "etc/apt/sources.list", "deb [trusted=yes] file:/var/patches ./\n")
    write(root / "etc/apt/apt.conf.d/60lab", 'Unattended-Upgrade::Origins-Pattern { "origin=*"; "site="; };\n')
    sh("chroot", root, "apt-get", "update")


def _networkmanager(root, node, version):
    connection = (
        f"[connection]\nid=site\ntype=ethernet\ninterface-name={INTERFACE}\n"
        f"[ipv4]\nmethod=manual\naddress1={node.address}/24,{site.ADDRESS}\ndns={site.ADDRESS}\n[ipv6]\nmethod=ignore\n"
    )
    write(root / "etc/NetworkManager/system-connections/site.nmconnection", connection, 0o600)
    write(root / "etc/selinux/config", "SELINUX=enforcing\nSELINUXTYPE=default\n")
    # Debian's policy lets firewalld answer nobody, not even its own unit's check.
    write(root / "root/dbus.cil", "(allow domain domain (dbus (send_msg)))\n")
    sh("chroot", root, "semodule", "--noreload", "--install=/root/dbus.cil")
    write(root / "etc/rpm/macros", "%_dbpath /var/lib/rpm\n")
    with (root / "etc/fstab").open("a") as fstab:
        fstab.write("tmpfs /tmp tmpfs nosuid,nodev,noexec 0 0\n")
    _install(root, packages.rpms(version), "rpm", "--install")
    # Debian turns no rule on. These are the set that fapolicyd's makers call known-libs.
    (root / "etc/fapolicyd/rules.d").mkdir()
    for number in (10, 20, 21, 30, 40, 41, 42, 70, 72, 90, 95):
        shutil.copy(next(root.glob(f"usr/share/fapolicyd/sample-rules/{number}-*")), root / "etc/fapolicyd/rules.d")
    enable(root, "fapolicyd")


def _install(root, files, *command):
    for path in files:
        shutil.copy(path, root / "var/tmp")
    sh("chroot", root, *command, *(f"/var/tmp/{path.name}" for path in files))
    for path in files:
        (root / "var/tmp" / path.name).unlink()


FLAVOURS = {
    "stock": Flavour("sudo apparmor", _stock),
    "netplan": Flavour("sudo apparmor netplan.io cloud-init ufw unattended-upgrades", _netplan),
    "networkmanager": Flavour(
        "sudo network-manager firewalld selinux-basics selinux-policy-default policycoreutils fapolicyd rpm",
        _networkmanager,
        "lsm=selinux",
    ),
}
