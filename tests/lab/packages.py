"""Kubernetes as deb and rpm packages, built here and offered on the mirror as upstream's repositories lay them out."""

import hashlib
import shutil
import tempfile
from pathlib import Path

from tests.lab import parts, programs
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
SPEC = """\
Name: {name}
Version: {version}
Release: 150500.1.1
Summary: {name}
License: Apache-2.0
AutoReqProv: no
{requires}
%description
%files
{files}
"""


def publish(version):
    return debs(version) + rpms(version)


def _contents(version):
    """Each package's version, files and dependencies. As upstream's, they need this minor's cri-tools and plugins."""
    minor = version.rpartition(".")[0]
    tools, cni = f"{minor}.0", f"1.{int(minor[2:]) - 27}.0"
    plugins = parts.debs("bookworm", "containernetworking-plugins") / "usr/lib/cni"
    needs = {"kubeadm": {"cri-tools": tools}, "kubelet": {"kubernetes-cni": cni}, "kubectl": {}}
    return {
        "cri-tools": (tools, {"usr/bin/crictl": programs.find("crictl")} if programs.has("crictl") else {}, {}),
        "kubernetes-cni": (cni, {f"opt/cni/bin/{path.name}": path for path in plugins.iterdir()}, {}),
    } | {
        name: (version, {f"usr/bin/{name}": parts.kubernetes(version) / name, **UNITS.get(name, {})}, needed)
        for name, needed in needs.items()
    }


def _repository(version, form):
    return MIRROR / f"pkgs.k8s.io/core:/stable:/v{version.rpartition('.')[0]}/{form}"


def debs(version):
    folder = _repository(version, "deb")
    paths = [
        deb(folder / f"amd64/{name}_{own}-1.1_amd64.deb", name, f"{own}-1.1", files, needs)
        for name, (own, files, needs) in _contents(version).items()
    ]
    write(folder / "Packages", index(folder, sorted(folder.glob("amd64/*.deb"))))
    return paths


def deb(path, name, version, files, needs=None, breaks=None):
    control = f"Package: {name}\nVersion: {version}\nArchitecture: amd64\nMaintainer: lab\nDescription: {name}\n"
    control += "".join(f"Depends: {other} (>= {least})\n" for other, least in (needs or {}).items())
    control += f"Breaks: {breaks}\n" * bool(breaks)
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory() as root:
            _lay_out(Path(root), files | {"DEBIAN/control": control})
            sh("dpkg-deb", "--build", "-Znone", root, path)
    return path


def index(folder, paths):
    return "\n".join(
        f"{sh('dpkg-deb', '--field', path)}Filename: {path.relative_to(folder)}\nSize: {path.stat().st_size}\n"
        f"SHA256: {hashlib.sha256(path.read_bytes()).hexdigest()}\n"
        for path in paths
    )


def rpms(version):
    parts.host_packages("rpm", "createrepo-c")
    folder, paths = _repository(version, "rpm"), []
    for name, (own, files, needs) in _contents(version).items():
        paths.append(folder / f"x86_64/{name}-{own}-150500.1.1.x86_64.rpm")
        if paths[-1].exists():
            continue
        with tempfile.TemporaryDirectory() as scratch:
            _lay_out(Path(scratch, "root"), files)
            requires = "\n".join(f"Requires: {other} >= {least}" for other, least in needs.items())
            listed = "\n".join(f"/{file}" for file in files)
            write(Path(scratch, "spec"), SPEC.format(name=name, version=own, requires=requires, files=listed))
            settings = (f"_rpmdir {folder}", f"_topdir {scratch}", "_binary_payload w0.gzdio", "_build_id_links none")
            defined = (f"--define={setting}" for setting in settings)
            sh("rpmbuild", "-bb", f"--buildroot={scratch}/root", *defined, f"{scratch}/spec")
        shutil.rmtree(folder / "repodata", ignore_errors=True)
    # Machines ask for these side by side, and two runs of createrepo_c in one folder collide.
    if not (folder / "repodata").exists():
        sh("createrepo_c", "--no-database", "--general-compress-type=gz", folder)
    return paths


def _lay_out(root, files):
    root.mkdir(exist_ok=True)
    root.chmod(0o755)
    for name, content in files.items():
        program = isinstance(content, Path) or content.startswith("#!")
        write(root / name, content.read_bytes() if isinstance(content, Path) else content, 0o755 if program else 0o644)
