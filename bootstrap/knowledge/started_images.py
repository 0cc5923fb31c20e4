"""Images that an add-on's programs start, and that none of its documents names."""

from bootstrap.core.versions import Version

CALICO_OPERATOR = "tigera/operator"
# The operator in each release of Calico's chart, and the version that it starts, by its config/calico_versions.yml.
CALICO_OF_OPERATOR = {
    "v1.38.0": "v3.30.0",
    "v1.38.1": "v3.30.1",
    "v1.38.3": "v3.30.2",
    "v1.38.6": "v3.30.3",
    "v1.38.7": "v3.30.4",
    "v1.38.9": "v3.30.5",
    "v1.38.11": "v3.30.6",
    "v1.38.13": "v3.30.7",
    "v1.40.0": "v3.31.0",
    "v1.40.1": "v3.31.1",
    "v1.40.2": "v3.31.2",
    "v1.40.3": "v3.31.3",
    "v1.40.7": "v3.31.4",
    "v1.40.8": "v3.31.5",
    "v1.40.13": "v3.31.6",
    "v1.40.15": "v3.31.7",
    "v1.42.0": "v3.32.0",
    "v1.42.3": "v3.32.1",
}
CALICO_COMPONENTS = {
    "Installation": ("node", "cni", "typha", "kube-controllers"),
    "APIServer": ("apiserver",),
    "Goldmane": ("goldmane",),
    "Whisker": ("whisker", "whisker-backend"),
    "ManagementClusterConnection": ("guardian",),
    "GatewayAPI": ("envoy-gateway", "envoy-proxy", "envoy-ratelimit"),
    "Istio": ("istio-pilot", "istio-install-cni", "istio-ztunnel", "istio-proxyv2"),
}
"""What the operator starts on Linux for each of its kinds."""
COMPANIONS = {"longhorn-manager": ("longhorn-cli", Version(1, 7, 0))}
"""An image, another beside it with the same tag, and the first version that has it. longhornctl runs this one."""


def calico_registry(version: str) -> str:
    return "quay.io" if Version.parse(version) >= Version(3, 30, 4) else "docker.io"
