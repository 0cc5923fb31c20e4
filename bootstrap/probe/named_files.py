"""The files on the hosts that the config file names."""

import glob
import re
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import NamedTuple

from bootstrap.config.flags import flag_lists
from bootstrap.config.host_values import KUBEADM_PKI
from bootstrap.config.spec import Spec

_READS_A_FILE = re.compile(r"(?!log-file$).*(file|config)")
_MOUNTED_BY_KUBEADM = ("/etc/ssl/certs", "/etc/ca-certificates", "/usr/share/ca-certificates", "/etc/pki/tls/certs")
_MADE_BY_KUBEADM = re.compile(KUBEADM_PKI)


class ComponentFile(NamedTuple):
    """A path on each control plane, without which a component does not start."""

    component: str
    setting: str
    path: str


def files_to_read(spec: Spec) -> list[str]:
    upgrade = "UpgradeConfiguration"
    places = (("InitConfiguration",), ("JoinConfiguration",), (upgrade, "apply"), (upgrade, "node"))
    folders = filter(None, (spec.get(*place, "patches", "directory") for place in places))
    patches = [path for folder in folders for path in (folder, f"{folder}/*")]
    etcd = [f"{folder}/*" for folder in [spec.get("ClusterConfiguration", "etcd", "local", "dataDir")] if folder]
    return patches + etcd + [path for path in [spec.get("KubeletConfiguration", "resolvConf")] if path]


def paths_to_find(spec: Spec) -> list[str]:
    """These files may hold secrets, so the probe asks only whether they exist."""
    files = (file.path for file in (*component_files(spec), *external_etcd_files(spec)))
    return [glob.escape(path) for path in (*files, *kubelet_paths(spec))]


def kubelet_paths(spec: Spec) -> list[str]:
    """Its resolver file and its image service's socket."""
    flags = (flag for listed in flag_lists(spec) if listed.component == "kubelet" for flag in listed.flags)
    given = [value for name, value in flags if name in ("resolv-conf", "image-service-endpoint")]
    given += (spec.get("KubeletConfiguration", field) for field in ("resolvConf", "imageServiceEndpoint"))
    return [path.removeprefix("unix://") for path in given if path and not path.startswith("tcp:")]


def external_etcd_files(spec: Spec) -> list[ComponentFile]:
    """A control plane that joins gets these from kubeadm, with the other certificates."""
    etcd = spec.get("ClusterConfiguration", "etcd", "external", default={})
    keys = (key for key in ("caFile", "certFile", "keyFile") if etcd.get(key))
    return [ComponentFile("kube-apiserver", f"etcd.external.{key}", etcd[key]) for key in keys]


def component_files(spec: Spec) -> Iterator[ComponentFile]:
    """A path that no volume covers is left out."""
    pki = spec.get("ClusterConfiguration", "certificatesDir", default="/etc/kubernetes/pki").rstrip("/")
    for listed in (listed for listed in flag_lists(spec) if listed.component != "kubelet"):
        mounts = {PurePosixPath(folder): folder for folder in (pki, *_MOUNTED_BY_KUBEADM)}
        for volume in spec.get(*listed.path[:-1], "extraVolumes", default=()):
            source = mounts[PurePosixPath(volume.get("mountPath", ""))] = str(PurePosixPath(volume.get("hostPath", "")))
            if volume.get("pathType") in ("File", "Directory"):
                yield ComponentFile(listed.component, f"the volume {volume.get('name')}", source)
        for name, value in listed.flags:
            inside = PurePosixPath(value)
            mount = next((folder for folder in (inside, *inside.parents) if folder in mounts), None)
            if mount and inside.is_absolute() and _READS_A_FILE.fullmatch(name):
                path = str(mounts[mount] / inside.relative_to(mount))
                if not _MADE_BY_KUBEADM.fullmatch(path.removeprefix(f"{pki}/")):
                    yield ComponentFile(listed.component, f"--{name}", path)
