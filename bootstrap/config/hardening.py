"""`hardening: cis` as the flags, volumes, kubelet fields and files that it stands for. The file's own values win."""

from copy import deepcopy
from dataclasses import replace
from typing import Any

from bootstrap.config.dump import dump
from bootstrap.config.flags import flags_of
from bootstrap.config.kinds import header
from bootstrap.config.settings import CLUSTER, KUBELET
from bootstrap.config.spec import ListedFile, Spec
from bootstrap.knowledge.network_charts import NETWORK_CHARTS

AUDIT_POLICY = "/etc/kubernetes/kubewright-audit.yaml"
ADMISSION = "/etc/kubernetes/kubewright-admission.yaml"
ENCRYPTION = "/etc/kubernetes/kubewright-encryption.json"
"""The control planes make it, so it is not among the files."""
AUDIT_LOGS = "/var/log/kubernetes/audit"
MODES = "/etc/systemd/system/kubelet.service.d/20-kubewright-modes.conf"

_HEADER = "# Written by Kubewright.\n"
_API_SERVER = {
    "audit-log-path": f"{AUDIT_LOGS}/audit.log",
    "audit-log-maxage": "30",
    "audit-log-maxbackup": "10",
    "audit-log-maxsize": "100",
    "audit-policy-file": AUDIT_POLICY,
    "admission-control-config-file": ADMISSION,
    "encryption-provider-config": ENCRYPTION,
    "service-account-extend-token-expiration": "false",
}
# Metadata is who did what to which object. No rule logs a body, so no value of a Secret, or of any other kind.
_POLICY = {
    "apiVersion": "audit.k8s.io/v1",
    "kind": "Policy",
    "omitStages": ["RequestReceived"],
    "rules": [
        {"level": "None", "nonResourceURLs": ["/healthz*", "/livez*", "/readyz*", "/version"]},
        {"level": "None", "verbs": ["get", "update"], "resources": [{"group": "coordination.k8s.io"}]},
        {"level": "Metadata"},
    ],
}
# kubeadm and the packages write these anew with mode 0644, and then restart the kubelet.
_MODES = "[Service]\nExecStartPre=-/bin/chmod -f 600 /var/lib/kubelet/config.yaml" + "".join(
    f" {folder}/systemd/system/{name}"
    for folder in ("/etc", "/lib")
    for name in ("kubelet.service", "kubelet.service.d/10-kubeadm.conf")
)


def is_hardened(spec: Spec) -> bool:
    return spec.declared_cluster is not None and spec.declared_cluster.hardening == "cis"


def _api_server_reads(spec: Spec, path: str) -> bool:
    return is_hardened(spec) and any(value == path for _, value in flags_of(spec, "kube-apiserver").flags)


def encrypts_secrets(spec: Spec) -> bool:
    """With a key that Kubewright manages."""
    return _api_server_reads(spec, ENCRYPTION)


def sets_pod_security(spec: Spec) -> bool:
    return _api_server_reads(spec, ADMISSION)


def approves_kubelets(spec: Spec) -> bool:
    return is_hardened(spec) and bool(spec.get(KUBELET, "serverTLSBootstrap"))


def exempt_namespaces(spec: Spec) -> list[str]:
    """No pod network can do without the host's own network."""
    networks = {network.chart for network in NETWORK_CHARTS.values()}
    charts = (chart for chart in spec.charts if chart.chart.rstrip("/").rpartition("/")[2] in networks)
    return sorted({"kube-system", *(chart.namespace for chart in charts)})


def with_hardening(spec: Spec) -> Spec:
    if not is_hardened(spec):
        return spec
    documents: dict[str, Any] = deepcopy(dict(spec.documents))
    cluster, api_server = documents.setdefault(CLUSTER, header(CLUSTER)), dict(_API_SERVER)
    if documents.setdefault(KUBELET, header(KUBELET)).setdefault("serverTLSBootstrap", True):
        pki = spec.get(CLUSTER, "certificatesDir", default="/etc/kubernetes/pki")
        api_server["kubelet-certificate-authority"] = f"{pki}/ca.crt"
    for section, wanted in (("apiServer", api_server), ("controllerManager", {}), ("scheduler", {})):
        flags = cluster.setdefault(section, {}).setdefault("extraArgs", [])
        given = {flag["name"].replace("_", "-") for flag in flags}
        flags += ({"name": n, "value": v} for n, v in (wanted | {"profiling": "false"}).items() if n not in given)
    if {"name": "audit-log-path", "value": api_server["audit-log-path"]} in cluster["apiServer"]["extraArgs"]:
        volumes = cluster["apiServer"].setdefault("extraVolumes", [])
        if all(volume.get("mountPath") != AUDIT_LOGS for volume in volumes):
            place = {"hostPath": AUDIT_LOGS, "mountPath": AUDIT_LOGS, "pathType": "DirectoryOrCreate"}
            volumes.append({"name": "kubewright-audit", **place})
    spec = replace(spec, documents=documents)
    planes, key = frozenset(node.address for node in spec.cluster.control_planes), ("hardening",)
    files = [
        ListedFile(path, _HEADER + dump(document), addresses=planes, key=key)
        for path, document in ((AUDIT_POLICY, _POLICY), (ADMISSION, _admission(spec)))
        if _api_server_reads(spec, path)
    ]
    files.append(ListedFile(MODES, f"{_HEADER}{_MODES}\n", addresses=frozenset(n.address for n in spec.nodes), key=key))
    return replace(spec, host_files=(*spec.host_files, *files))


def _admission(spec: Spec) -> dict[str, Any]:
    pod_security = {
        "apiVersion": "pod-security.admission.config.k8s.io/v1",
        "kind": "PodSecurityConfiguration",
        "defaults": {"enforce": "baseline", "audit": "restricted", "warn": "restricted"},
        "exemptions": {"namespaces": exempt_namespaces(spec)},
    }
    return {
        "apiVersion": "apiserver.config.k8s.io/v1",
        "kind": "AdmissionConfiguration",
        "plugins": [{"name": "PodSecurity", "configuration": pod_security}],
    }
