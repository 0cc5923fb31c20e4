"""The phases that a config file tells `kubeadm init` to skip."""

from collections.abc import Iterator
from difflib import get_close_matches

from bootstrap.config.spec import Spec
from bootstrap.core.findings import Finding, blocker, warning

# Of all releases together.
_PARTS = {
    "addon": "all coredns kube-proxy",
    "bootstrap-token": "",
    "certs": "all ca apiserver apiserver-kubelet-client front-proxy-ca front-proxy-client etcd-ca etcd-server etcd-peer"
    " etcd-healthcheck-client apiserver-etcd-client sa",
    "control-plane": "all apiserver controller-manager scheduler",
    "etcd": "local",
    "kubeconfig": "all admin super-admin kubelet controller-manager scheduler",
    "kubelet-finalize": "all enable-client-cert-rotation experimental-cert-rotation",
    "kubelet-start": "",
    "mark-control-plane": "",
    "preflight": "",
    "show-join-command": "",
    "upload-certs": "",
    "upload-config": "all kubeadm kubelet",
    "wait-control-plane": "",
}
_PHASES = [*_PARTS, *(f"{phase}/{part}" for phase, parts in _PARTS.items() for part in parts.split())]


def phase_findings(spec: Spec) -> Iterator[Finding]:
    """`kubeadm config validate` passes any name in `skipPhases`, and `kubeadm init` stops at one that it lacks."""
    for index, name in enumerate(spec.get("InitConfiguration", "skipPhases", default=())):
        if name in _PHASES:
            continue
        place = spec.at("InitConfiguration", "skipPhases", index)
        message = f"`kubeadm init` has no known phase `{name}`"
        whole = [each for each in _PHASES if each.endswith(f"/{name}")]
        if near := whole or get_close_matches(name, _PHASES, n=1, cutoff=0.8):
            yield blocker("config-unknown-phase", message, f"did you mean `{near[0]}`?", **place)
        else:
            yield warning("config-unknown-phase", message, "remove it, unless `kubeadm init --help` lists it", **place)
