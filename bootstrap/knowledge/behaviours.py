"""Which releases of Kubernetes behave in which way. No code outside this package names a release.

Ask with `in`, for a Version or a Minor: `if version in behaviours.KUBEADM_CONFIG_VALIDATE`. These facts steer
Kubewright's own code, so they come with it, and no bundle or `knowledge update` replaces them.
"""

from dataclasses import dataclass

from bootstrap.core.versions import Minor, Version

_ALWAYS, _NEVER = Version(0, 0, 0), Version(9999, 0, 0)


@dataclass(frozen=True, slots=True)
class Releases:
    start: Version = _ALWAYS
    stop: Version = _NEVER
    """The first release that no longer behaves so."""
    backports: tuple[Version, ...] = ()
    """The first patch of each earlier minor that behaves so too."""

    def __contains__(self, release: Version | Minor) -> bool:
        """A minor stands for its first release."""
        version = release if isinstance(release, Version) else Version(*release, 0)
        backported = any(first.branch == version.branch and first <= version for first in self.backports)
        return backported or self.start <= version < self.stop

    @property
    def first(self) -> Minor:
        return self.start.branch

    @property
    def last(self) -> Minor:
        return self.stop.branch if self.stop.patch else self.stop.branch.plus(-1)


def _version(text: str) -> Version:
    return Version.parse(text if text.count(".") == 2 else f"{text}.0")


def _since(first: str, *backports: str) -> Releases:
    return Releases(_version(first), backports=tuple(map(_version, backports)))


def _before(stop: str) -> Releases:
    return Releases(stop=_version(stop))


def _between(first: str, stop: str) -> Releases:
    return Releases(_version(first), _version(stop))


# What Kubewright takes on
SCANNED = _since("1.10")
MANAGED = _since("1.19")
INSTALLED = _since("1.31")
POD_SECURITY_CONFIG_V1 = _since("1.25")

# What has run in the lab, on real nodes
TESTED_INSTALLS = (Minor(1, 31), Minor(1, 33))
TESTED_UPGRADES_TO = (Minor(1, 22), Minor(1, 30), Minor(1, 32), Minor(1, 33), Minor(1, 34))

# kubeadm's configuration
KUBEADM_V1BETA3 = _between("1.22", "1.37")
KUBEADM_V1BETA4 = _since("1.31")
"""With it come UpgradeConfiguration and ResetConfiguration."""
KUBEADM_READS_V1BETA1 = _before("1.22")
KUBEADM_READS_V1BETA2 = _before("1.27")
KUBEADM_APIS = {
    "kubeadm.k8s.io/v1beta1": KUBEADM_READS_V1BETA1,
    "kubeadm.k8s.io/v1beta2": KUBEADM_READS_V1BETA2,
    "kubeadm.k8s.io/v1beta3": KUBEADM_V1BETA3,
    "kubeadm.k8s.io/v1beta4": KUBEADM_V1BETA4,
}
KUBEADM_DEFAULTS_TO_SYSTEMD_DRIVER = _since("1.22")
KUBEADM_REFUSES_KUBE_DNS = _since("1.21")

# kubeadm's commands
KUBEADM_CONFIG_VALIDATE = _since("1.28")
KUBEADM_ALPHA_CERTS = _before("1.20")
KUBEADM_PATCHES_KUBELET = _since("1.25")
KUBEADM_EXPERIMENTAL_PATCHES = _before("1.22")
KUBEADM_SHOW_JOIN_COMMAND_PHASE = _since("1.26")
KUBEADM_SUPER_ADMIN_CONF = _since("1.29")
"""admin.conf gets its rights only once the API answers at the endpoint."""
KUBEADM_INIT_USES_LOCAL_API = _since("1.36.1", "1.33.12", "1.34.8", "1.35.5")
KUBEADM_UPGRADE_RESTORES_ADDONS = _since("1.32")
"""It installs kube-proxy and CoreDNS where they were removed, unless the configuration disables them."""
KUBEADM_ALLOWS_KUBELET_THREE_BEHIND = _since("1.29")

# kubeadm's preflight checks
KUBEADM_NEEDS_CRICTL = _before("1.31")
KUBEADM_NEEDS_CONNTRACK = _before("1.32")
KUBEADM_NEEDS_LOSETUP_AND_CP = _since("1.33")
"""In place of iptables and nsenter."""
KUBEADM_VERIFIES_SYSTEM_IN_UPGRADE = _since("1.33")
KUBEADM_WANTS_LINUX_4_19 = _since("1.32")
KUBEADM_REFUSES_OLD_KERNEL = _before("1.34")
EXTERNAL_ETCD_MINIMUMS = {
    Version(3, 5, 11): _since("1.31"),
    Version(3, 5, 21): _since("1.34"),
    Version(3, 5, 24): _since("1.34.2", "1.31.14", "1.32.10", "1.33.6"),
}
"""MinExternalEtcdVersion in kubeadm's constants.go."""
HEALTH_JOB_SKIPPED_IF_ALL_CORDONED = _since("1.30.1")
HEALTH_JOB_TOLERATES = {"control-plane": _since("1.20"), "master": _before("1.26")}

# What kubeadm writes
KUBEADM_NARROWS_PKI_MOUNT = _since("1.31")
KUBEADM_SETS_ETCD_GATES = _since("1.34")
"""For etcd 3.6 or later it writes `--feature-gates` and no `--experimental-*` flag."""
STACKED_ETCD_MINIMUMS = {Version(3, 5, 11): _since("1.31"), Version(3, 6, 0): _since("1.36")}
"""An older etcd lacks the probes or the flags that kubeadm writes."""
KUBEADM_CLEARS_KUBELET_FLAG = {
    "container-runtime": _between("1.26", "1.27"),
    "pod-infra-container-image": _between("1.35", "1.36"),
}
"""The one minor whose upgrade takes the flag out of kubeadm-flags.env."""

# Faults of kubeadm
KUBEADM_LOSES_KUBELET_CONFIG = _between("1.30.0", "1.30.1")
KUBEADM_NEEDS_NODE_NAMED_AS_HOST = _between("1.34.1", "1.34.2")
KUBEADM_FAILS_ON_EMPTY_FLAGS_FILE = _between("1.35.0", "1.35.1")

# Images and packages
DEFAULT_REGISTRY_IS_K8S_IO = _since("1.25", "1.22.17", "1.23.15", "1.24.9")
COREDNS_IN_OWN_FOLDER = _since("1.21")
COREDNS_FOLDER_IN_EVERY_REGISTRY = _between("1.21.0", "1.21.2")
PACKAGES_PUBLISHED = _since("1.24")

# The kubelet
DOCKERSHIM = _before("1.24")
KUBELET_REFUSES_RUN_ONCE = _since("1.32")
KUBELET_REFUSES_REPEATED_ENFORCEMENT = _since("1.31")
KUBELET_NEEDS_CRI_V1 = _since("1.26")
KUBELET_ASKS_RUNTIME_FOR_DRIVER = _since("1.31")
KUBELET_FAIL_CGROUP_V1_FLAG = _since("1.31")
CGROUP_V1_ACCEPTED = _before("1.35")
"""Later ones need `failCgroupV1: false`."""
CONTAINERD_1_TESTED = _before("1.36")
CONTAINERD_1_REFUSED = _since("1.38")
STATIC_POD_REFERENCES_REFUSED = _since("1.34")
STATIC_POD_REFERENCES_OPT_OUT = _before("1.37")

# CRI-O, whose minors follow those of Kubernetes
CRIO_PINS_IMAGES = _since("1.28")

# The API server, kube-proxy and kubectl
POD_SECURITY_ADMISSION = _since("1.23")
UNHEALTHY_POD_EVICTION_POLICY = _since("1.27")
IPVS_DEPRECATED = _since("1.35")
DRAIN_DELETE_EMPTYDIR_DATA = _since("1.21")
"""kubectl has the flag from 1.20, but a hop may drain with the kubectl of the minor before."""
BETA_APIS_OFF_BY_DEFAULT = _since("1.24")
"""Of an API that comes in these releases. New versions of flow control's API, which was on already, are on."""
NODE_PORT_ADDRESS_KEYWORDS = {"primary": _since("1.31"), "localhost": _since("1.37"), "all": _since("1.37")}
