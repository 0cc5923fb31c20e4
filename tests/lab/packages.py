"""Kubernetes as deb packages, built here and offered on the mirror as upstream's repositories lay them out."""

import hashlib
import tempfile
from pathlib import Path

from tests.lab import parts
from tests.lab.home import MIRROR, sh, write

UNIT = "[Service]\nExecStart=/usr/bin/kubelet\nRestart=always\nRestartSec=5\n[Install]\nWantedBy=multi-user.target\n"
DROP_IN = """\
[Service]
Environment=KUBELET_CONFIG_ARGS=--config=/var/lib/kubelet/config.yaml
EnvironmentFile=-/var/lib/kubelet/kubeadm-flags.env
EnvironmentFile=-/etc/default/kubelet
ExecStart=
ExecStart=/usr/bin/kubelet --bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf \\
    --kubeconfig=/etc/kubernetes/kubelet.conf $KUBELET_CONFIG_ARGS $KUBELET_KUBEADM_ARGS $KUBELET_EXTRA_ARGS
"""
UNITS = {
    "kubelet": {"usr/lib/systemd/system/kubelet.service": UNIT},
    "kubeadm": {"usr/lib/systemd/system/kubelet.service.d/10-kubeadm.conf": DROP_IN},
}


def publish(version):
    """Returns the package files. cri-tools is empty: no crictl is to be had."""
    folder = MIRROR / f"pkgs.k8s.io/core:/stable:/v{version.rpartition('.')[0]}/deb"
    plugins = parts.debs("bookworm", "containernetworking-plugins") / "usr/lib/cni"
    contents = {
        name: {f"usr/bin/{name}": parts.kubernetes(version) / name, **UNITS.get(name, {})}
        for name in ("kubeadm", "kubelet", "kubectl")
    }
    contents |= {"kubernetes-cni": {f"opt/cni/bin/{path.name}": path for path in plugins.iterdir()}, "cri-tools": {}}
    paths, index = [], []
    for name, files in contents.items():
        control = (
            f"Package: {name}\nVersion: {version}-1.1\nArchitecture: amd64\nMaintainer: lab\nDescription: {name}\n"
        )
        paths.append(path := folder / f"amd64/{name}_{version}-1.1_amd64.deb")
        if not path.exists():
            _build(path, files | {"DEBIAN/control": control})
        index.append(f"{control}Filename: amd64/{path.name}\nSHA256: {hashlib.sha256(path.read_bytes()).hexdigest()}\n")
    write(folder / "Packages", "\n".join(index))
    return paths


def _build(path, files):
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as root:
        Path(root).chmod(0o755)
        for name, content in files.items():
            program = isinstance(content, Path)
            write(Path(root, name), content.read_bytes() if program else content, 0o755 if program else 0o644)
        sh("dpkg-deb", "--build", "-Znone", root, path)
