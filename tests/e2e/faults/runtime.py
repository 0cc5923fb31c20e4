"""Faults of a host's runtime."""

from tests.e2e.faults.fault import Fault, on

ANNOTATION = "kubeadm.alpha.kubernetes.io/cri-socket"
LEFTOVER = "/etc/cni/net.d/05-cilium.conflist"

FAULTS = [
    Fault(
        "config of an earlier CNI",
        "cni-conflict",
        "bare",
        on("w-1", f"mkdir -p /etc/cni/net.d && echo '{{}}' > {LEFTOVER}"),
        tidy=on("w-1", f"rm {LEFTOVER}.disabled"),
    ),
    Fault(
        "containerd masked",
        "containerd-unit-missing",
        "bare",
        on("w-2", "systemctl mask containerd"),
        on("w-2", "systemctl unmask containerd"),
    ),
    Fault(
        "recorded socket of an earlier runtime",
        "cri-socket-stale",
        "cluster",
        lambda lab: lab.kubectl("annotate", "--overwrite", "node", "cp-1", f"{ANNOTATION}=unix:///run/crio/crio.sock"),
    ),
]
