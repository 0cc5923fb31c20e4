"""`files` with their content and their hosts, and the volumes that bring them into the control plane's containers."""

import hashlib
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import replace
from pathlib import PurePosixPath

from bootstrap.config.cluster import Cluster, HostFile
from bootstrap.config.faults import closest, dotted, shown
from bootstrap.config.flags import flag_lists
from bootstrap.config.hardening import ENCRYPTION, encrypts_secrets
from bootstrap.config.secrets import MAX_BYTES
from bootstrap.config.spec import ListedFile, Spec
from bootstrap.core.findings import Blocked, Finding, finding
from bootstrap.core.yaml_nodes import KeyPath


def with_files(spec: Spec, findings: list[Finding]) -> Spec:
    if not (cluster := spec.declared_cluster):
        return spec
    groups = _groups(spec, cluster)
    findings += _unknown_pools(spec, cluster)
    entries: list[tuple[KeyPath, HostFile, str | None]] = [
        (("files", index), entry, None) for index, entry in enumerate(cluster.files)
    ]
    for name, pool in cluster.pools.items():
        entries += ((("pools", name, "files", index), entry, name) for index, entry in enumerate(pool.files))
    files: list[ListedFile] = []
    for key, entry, pool_name in entries:
        try:
            addresses = _addresses(spec, key, entry, groups)
            file = _listed(spec, key, entry, addresses & groups[pool_name] if pool_name else addresses)
            _require_no_clash(spec, file, files)
            files.append(file)
        except Blocked as blocked:
            findings += blocked.findings
    return replace(spec, host_files=tuple(files))


def _pool_names(spec: Spec) -> list[str]:
    """As written: a fault in one pool is no reason to call the others unknown."""
    return [str(path[1]) for kind, path in spec.lines if kind == "Cluster" and len(path) == 2 and path[0] == "pools"]


def _groups(spec: Spec, cluster: Cluster) -> dict[str, set[str]]:
    """The addresses that each word in `hosts` stands for."""
    groups: dict[str, set[str]] = {name: set() for name in ("controlPlanes", "workers", *_pool_names(spec))}
    for role, nodes in (("controlPlanes", cluster.control_planes), ("workers", cluster.workers)):
        for node in nodes:
            for word in filter(None, (role, node.address, node.name, node.pool)):
                groups.setdefault(word, set()).add(node.address)
    return groups


def _unknown_pools(spec: Spec, cluster: Cluster) -> Iterator[Finding]:
    names = _pool_names(spec)
    for role, nodes in (("controlPlanes", cluster.control_planes), ("workers", cluster.workers)):
        for index, node in enumerate(nodes):
            if node.pool and node.pool not in names:
                fix = f"did you mean `{guess}`?" if (guess := closest(node.pool, names)) else "add it under `pools`"
                place = spec.at("Cluster", role, index, "pool")
                yield finding("config-bad-value", f"there is no pool `{node.pool}`", fix, **place)


def _fault(spec: Spec, key: KeyPath, cause: str, fix: str) -> Blocked:
    return Blocked(finding("config-bad-value", f"`{dotted(key)}` {cause}", fix, **spec.at("Cluster", *key)))


def _addresses(spec: Spec, key: KeyPath, entry: HostFile, groups: dict[str, set[str]]) -> set[str]:
    words = ("controlPlanes", "workers") if entry.hosts is None else entry.hosts
    for index, word in enumerate(words):
        if word not in groups:
            guess = closest(word, groups)
            fix = f"did you mean `{guess}`?" if guess else "name a host, a pool, `controlPlanes` or `workers`"
            raise _fault(spec, (*key, "hosts", index), f"names `{shown(word)}`, which is no host or pool", fix)
    return {address for word in words for address in groups[word]}


def _listed(spec: Spec, key: KeyPath, entry: HostFile, addresses: set[str]) -> ListedFile:
    if (entry.content is None) == (entry.source is None):
        raise _fault(spec, key, "needs either `content` or `source`", "give exactly one of the two")
    content = entry.content or ""
    if source := entry.source:
        key_of_source = (*key, "source")
        if not source.is_file() or source.stat().st_size > MAX_BYTES:
            fix = "name a file of up to 1 MB; the path starts from the folder of the file that holds it"
            raise _fault(spec, key_of_source, f"names {source}, which is missing, too large or not a file", fix)
        try:
            content = source.read_bytes().decode()
        except OSError as error:
            raise _fault(spec, key_of_source, f"cannot be read: {error.strerror}", "make it readable") from None
        except UnicodeDecodeError:
            raise _fault(spec, key_of_source, "is not UTF-8 text", "convert it, or ship it in a package") from None
    secret = any(secret.path == ("Cluster", *key, "content") for secret in spec.secrets)
    secret |= "EncryptionConfig" in content or "PRIVATE KEY" in content
    mode = int(entry.mode, 8) if entry.mode else 0o600 if secret else 0o644
    return ListedFile(entry.path, content, mode, secret or not mode & 0o004, frozenset(addresses), key)


def _require_no_clash(spec: Spec, file: ListedFile, earlier: list[ListedFile]) -> None:
    for other in (other for other in earlier if other.addresses & file.addresses):
        if f"{file.path}/".startswith(f"{other.path}/") or other.path.startswith(f"{file.path}/"):
            cause = f"clashes with `{dotted(other.key)}` on {min(other.addresses & file.addresses)}"
            raise _fault(spec, (*file.key, "path"), cause, "give each its own path, or its own `hosts`")


def with_volumes(spec: Spec) -> Spec:
    """etcd takes no volumes, and reads only below its own certificates' folder."""
    if not spec.host_files:
        return spec
    paths, documents = {file.path for file in spec.host_files}, deepcopy(dict(spec.documents))
    paths |= {ENCRYPTION} if encrypts_secrets(spec) else set()
    pki = spec.get("ClusterConfiguration", "certificatesDir", default="/etc/kubernetes/pki")
    for listed in (listed for listed in flag_lists(spec) if listed.component.startswith("kube-")):
        by_kubeadm = () if listed.component == "kube-scheduler" else (pki, "/etc/ssl/certs")
        for path in (value for _, value in listed.flags if value in paths):
            section = documents["ClusterConfiguration"][listed.path[1]]
            mounts = (*by_kubeadm, *(volume["mountPath"] for volume in section.get("extraVolumes", ())))
            if not any(map(PurePosixPath(path).is_relative_to, mounts)):
                name = f"file-{hashlib.sha256(path.encode()).hexdigest()[:10]}"
                volume = {"name": name, "hostPath": path, "mountPath": path, "readOnly": True, "pathType": "File"}
                section.setdefault("extraVolumes", []).append(volume)
    return replace(spec, documents=documents)
