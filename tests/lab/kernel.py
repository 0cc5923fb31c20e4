"""The machines' kernel: user-mode Linux, built once from Debian's source package.

Debian's own build of it has no IPv4 nftables, no cpusets and only one CPU.
"""

import os
import shutil
import zlib

from tests.lab import parts
from tests.lab.home import PARTS, building, sh

SOURCE = "linux-source-7.2"
BUILD_TOOLS = ("bc", "bison", "flex", "libelf-dev", "libssl-dev", "xz-utils")
OPTIONS = {
    "the machine": """
        SMP MODULES IKCONFIG IKCONFIG_PROC DEVTMPFS DEVTMPFS_MOUNT BLK_DEV_UBD UML_NET_VECTOR HW_RANDOM UML_RANDOM SWAP
        CC_OPTIMIZE_FOR_PERFORMANCE DEBUG_INFO_NONE BINFMT_MISC POSIX_MQUEUE KEYS""",
    "containers": """
        CGROUPS CPUSETS MEMCG BLK_CGROUP CGROUP_SCHED FAIR_GROUP_SCHED CFS_BANDWIDTH CGROUP_PIDS CGROUP_FREEZER
        CGROUP_DEVICE CGROUP_CPUACCT CGROUP_BPF BPF_SYSCALL NAMESPACES UTS_NS IPC_NS USER_NS PID_NS NET_NS SECCOMP
        SECCOMP_FILTER""",
    "file systems": """
        EXT4_FS EXT4_FS_POSIX_ACL EXT4_FS_SECURITY OVERLAY_FS TMPFS TMPFS_XATTR TMPFS_POSIX_ACL AUTOFS_FS""",
    "AppArmor, SELinux and fapolicyd": """
        SECURITY SECURITY_NETWORK SECURITY_APPARMOR SECURITY_SELINUX SECURITY_SELINUX_BOOTPARAM SECURITY_SELINUX_DEVELOP
        AUDIT FANOTIFY FANOTIFY_ACCESS_PERMISSIONS""",
    "pod networks": """
        IPV6 IP_ADVANCED_ROUTER IP_MULTIPLE_TABLES IPV6_MULTIPLE_TABLES NETDEVICES NET_CORE VETH BRIDGE VXLAN DUMMY TUN
        NET_IPIP""",
    "nftables": """
        NETFILTER NETFILTER_ADVANCED BRIDGE_NETFILTER NF_CONNTRACK NF_CONNTRACK_MARK NF_CT_NETLINK NF_NAT NF_LOG_SYSLOG
        NETFILTER_NETLINK_ACCT NF_TABLES NF_TABLES_INET NF_TABLES_IPV4 NF_TABLES_IPV6 NFT_CT NFT_NAT NFT_MASQ NFT_REDIR
        NFT_NUMGEN NFT_REJECT NFT_COMPAT NFT_LIMIT NFT_LOG NFT_FIB_IPV4 NFT_FIB_IPV6 NFT_FIB_INET""",
    "iptables and ufw": """
        NETFILTER_XTABLES NETFILTER_XT_MARK NETFILTER_XT_NAT NETFILTER_XT_TARGET_REDIRECT NETFILTER_XT_TARGET_MASQUERADE
        NETFILTER_XT_TARGET_LOG NETFILTER_XT_MATCH_COMMENT NETFILTER_XT_MATCH_CONNTRACK NETFILTER_XT_MATCH_ADDRTYPE
        NETFILTER_XT_MATCH_MULTIPORT NETFILTER_XT_MATCH_STATISTIC NETFILTER_XT_MATCH_LIMIT NETFILTER_XT_MATCH_RECENT
        NETFILTER_XT_MATCH_HL NETFILTER_XT_MATCH_STATE NETFILTER_XT_MATCH_NFACCT NETFILTER_XT_MATCH_PHYSDEV
        IP_NF_IPTABLES IP_NF_TARGET_REJECT IP6_NF_IPTABLES IP6_NF_TARGET_REJECT IP6_NF_MATCH_RT""",
    "IPVS": """
        IP_VS IP_VS_IPV6 IP_VS_PROTO_TCP IP_VS_PROTO_UDP IP_VS_RR IP_VS_WRR IP_VS_SH IP_VS_NFCT IP_SET
        IP_SET_BITMAP_PORT IP_SET_HASH_IP IP_SET_HASH_IPPORT IP_SET_HASH_IPPORTIP IP_SET_HASH_IPPORTNET IP_SET_HASH_NET
        NETFILTER_XT_SET""",
    "Calico": """
        IP_NF_MATCH_RPFILTER IP6_NF_MATCH_RPFILTER NETFILTER_XT_TARGET_CT NETFILTER_XT_TARGET_NFLOG
        NETFILTER_XT_CONNMARK IP_SET_HASH_NETNET NET_SCHED XFRM_USER""",
}


def build():
    """A folder with the program `linux`, and the `modules` folder that tells modprobe what is built in."""
    options = sorted(" ".join(OPTIONS.values()).split())
    folder = PARTS / f"kernel-{zlib.crc32(' '.join([SOURCE, *options]).encode())}"
    if not folder.exists():
        parts.host_packages(*BUILD_TOOLS)
        with building(folder) as partial:
            sh("tar", "-xf", parts.debs("sid", SOURCE) / f"usr/src/{SOURCE}.tar.xz", cwd=partial)
            source, make = partial / SOURCE, ("make", "--silent", "ARCH=um")
            sh(*make, "defconfig", cwd=source)
            sh("scripts/config", *(word for option in options for word in ("--enable", option)), cwd=source)
            sh(*make, "olddefconfig", cwd=source)
            sh(*make, f"--jobs={os.cpu_count()}", "linux", cwd=source)
            modules = partial / "modules" / sh(*make, "kernelrelease", cwd=source).strip()
            modules.mkdir(parents=True)
            for listing in source.glob("modules.builtin*"):
                shutil.copy(listing, modules)
            shutil.copy(source / "linux", partial)
            shutil.rmtree(source)
    return folder
