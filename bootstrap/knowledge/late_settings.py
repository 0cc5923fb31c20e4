"""Settings that can stop a node, and that a program acts on only beyond the point to which a sandbox can take it.

Those that a check judges from a host's facts, such as reservations, are not listed.
"""

KUBELET_FIELDS = """
address cgroupRoot cgroupsPerQOS clusterDNS containerRuntimeEndpoint contentType cpuManagerPolicyOptions enableServer
enforceNodeAllocatable evictionSoft imageServiceEndpoint kernelMemcgNotification kubeReservedCgroup kubeletCgroups
maxOpenFiles memorySwap nodeLeaseDurationSeconds nodeStatusUpdateFrequency podCIDR podLogsDir port qosReserved
registerNode registerWithTaints resolvConf runOnce runtimeRequestTimeout staticPodPath staticPodURL systemCgroups
systemReservedCgroup topologyManagerPolicyOptions userNamespaces volumePluginDir
"""
KUBELET_FLAGS = """
cloud-config cloud-provider experimental-mounter-path image-credential-provider-bin-dir image-credential-provider-config
lock-file exit-on-lock-contention manifest-url pod-manifest-path reserved-memory root-dir runtime-cgroups
"""
"""Beside those that are named like one of the fields."""
PROXY_FIELDS = """
bindAddress bindAddressHardFail clientConnection clusterCIDR conntrack detectLocal detectLocalMode hostnameOverride ipvs
mode
"""
COMPONENT_FLAGS = """
advertise-address authentication-token-webhook-config-file authorization-webhook-config-file cloud-provider
egress-selector-config-file secure-port
"""
"""They depend on the host's network."""


def kubelet_acts_late(setting: str) -> bool:
    """A top-level field, or a flag with its dashes."""
    if not setting.startswith("--"):
        return setting in KUBELET_FIELDS.split()
    return setting[2:] in KUBELET_FLAGS.split() or setting.replace("-", "") in KUBELET_FIELDS.lower().split()


def proxy_acts_late(field: str) -> bool:
    return field in PROXY_FIELDS.split()


def component_acts_late(flag: str) -> bool:
    return flag in COMPONENT_FLAGS.split()
