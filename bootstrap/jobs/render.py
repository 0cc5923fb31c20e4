"""What the config files come to, with no host and no secret, so that a merge request can show a diff."""

import os
from collections.abc import Mapping
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import yaml

from bootstrap.checks.config.validate import likely_version
from bootstrap.config.dump import for_reading
from bootstrap.config.faults import closest
from bootstrap.config.hardening import ENCRYPTION, encrypts_secrets
from bootstrap.config.kubeadm import init_config, join_config
from bootstrap.config.spec import Secret, Spec
from bootstrap.core.findings import Blocked, finding
from bootstrap.jobs.redaction import HIDDEN, Redactor, Reference
from bootstrap.knowledge.base import Knowledge
from bootstrap.model.change import Change, Supplies
from bootstrap.model.host_settings import wanted_files
from bootstrap.model.roster import Host, Roster, make_roster
from bootstrap.plan import kubeadm, virtual_ip
from bootstrap.plan.prepare import preparation
from bootstrap.probe.facts import Facts
from bootstrap.probe.parse import parse_host
from bootstrap.probe.remote.runtimes import SOCKETS
from playbooks.module_utils.kw_kube import KUBE_VIP

_NOT_SHOWN = "# It holds credentials, so it is not shown.\n"


class _TextRedactor(Redactor):
    """A file inside a string stays a string."""

    def data(self, value: Any) -> Any:
        redacted = super().data(value)
        if isinstance(value, str) and not isinstance(redacted, str):
            return for_reading(redacted) if HIDDEN in str(redacted) else self.text(value)
        return redacted

    def documents(self, documents: list[Any]) -> str:
        return for_reading(*self._scrubbed_data(self.data(documents)))

    def _scrubbed_data(self, data: Any) -> Any:
        if isinstance(data, dict):
            return {key: self._scrubbed_data(value) for key, value in data.items()}
        if isinstance(data, list):
            return list(map(self._scrubbed_data, data))
        return self.scrubbed(data) if isinstance(data, str) else data


def merged_file(spec: Spec) -> str:
    """With the documents of `addons` in place of that field, and its paths as seen from the last file."""
    model = spec.declared_cluster.model_dump(by_alias=True) if spec.declared_cluster else {}
    cluster = _with_paths_from(spec.path.absolute().parent, spec.written_cluster, model)
    cluster.pop("addons", None)
    documents = [cluster, *spec.documents.values()]
    for part in spec.in_sequence:
        if isinstance(part, list):
            documents += (addon.data for addon in part)
        else:
            folder = {"chart": f"./{os.path.relpath(part.folder, spec.path.parent)}"} if part.folder else {}
            documents.append(part.document() | folder)
    references = {secret.text: _reference(secret, spec.path.parent) for secret in spec.secrets}
    return _TextRedactor().documents(_with_references(list(filter(None, documents)), references))


def _reference(secret: Secret, folder: Path) -> Reference:
    as_written = secret.source == "fromEnv" or Path(secret.name).is_absolute() != folder.is_absolute()
    return Reference({secret.source: secret.name if as_written else os.path.relpath(secret.name, folder)})


def _with_references(data: Any, references: Mapping[str, Reference]) -> Any:
    if isinstance(data, Mapping):
        return {key: _with_references(value, references) for key, value in data.items()}
    if isinstance(data, list):
        return [_with_references(item, references) for item in data]
    return references.get(data, data) if isinstance(data, str) else data


def _with_paths_from(folder: Path, written: Any, model: Any) -> Any:
    if isinstance(model, Path) and not Path(written).expanduser().is_absolute():
        return os.path.relpath(model, folder)
    if isinstance(written, Mapping):
        return {key: _with_paths_from(folder, value, model[key]) for key, value in written.items()}
    if isinstance(written, list):
        return [_with_paths_from(folder, *pair) for pair in zip(written, model, strict=True)]
    return written


def host_files(spec: Spec, name: str, knowledge: Knowledge) -> dict[str, str]:
    """What an install gives this host if nothing is on it yet, by path. Raises Blocked."""
    change, redactor = _install_on_bare_hosts(spec, knowledge), _TextRedactor()
    host = _host_named(change, name)
    files = {"kubeadm.yaml": redactor.documents(list(yaml.safe_load_all(_kubeadm_config(change, host))))}
    for file in preparation(change, host).files:
        # The edits of a runtime that someone else installed depend on its files.
        if host.entry.runtime in (None, "containerd") or "containerd" not in file.path:
            files[file.path] = _NOT_SHOWN if file.secret else redactor.data(file.content)
    for listed in wanted_files(spec, host):
        files[listed.path] = _NOT_SHOWN if listed.secret else redactor.data(listed.content)
    if host.control_plane and spec.cluster.virtual_ip:
        files[str(KUBE_VIP)] = virtual_ip.manifest(change, host)
    if host.control_plane and encrypts_secrets(spec):
        files[ENCRYPTION] = _NOT_SHOWN
    for secret in spec.secrets:
        files = {path: text.replace(secret.text, f"<{secret.source} {secret.name}>") for path, text in files.items()}
    return files


def _install_on_bare_hosts(spec: Spec, knowledge: Knowledge) -> Change:
    """The planners' own input, so that what is shown is what a run writes."""
    version = spec.version or likely_version(spec, knowledge)
    nothing: dict[str, Any] = {
        "commands": {},
        "unread": {},
        "tools": {},
        "asked": (0, 0),
        "time": (0, 0),
        "cpus": 0,
        "lock": None,
    }
    nothing |= {"ssh_address": None, "python": "", "hostname": "", "machine": "x86_64", "kernel": ""}
    facts = Facts(datetime.now(UTC), {node.address: parse_host(node.address, nothing) for node in spec.nodes})
    hosts = (
        replace(host, name=host.name or f"<hostname of {host.address}>", ip=host.ip or f"<IP of {host.address}>")
        for host in make_roster(spec, facts).hosts
    )
    known = knowledge.all_image_tags()
    tags = known[max((release for release in known if release <= version), default=min(known))]
    ca_pem = "<the content of mirrors.caFile>\n" if spec.cluster.mirrors.ca_file else None
    supplies = Supplies(not spec.cluster.bundle, {version: tags}, ca_pem)
    return Change(spec, facts, Roster(tuple(hosts), None), knowledge, supplies, version)


def _host_named(change: Change, name: str) -> Host:
    hosts = {label: host for host in change.roster.hosts for label in (host.entry.name, host.address) if label}
    if name not in hosts:
        fix = f"did you mean `{guess}`?" if (guess := closest(name, hosts)) else f"name one such as {next(iter(hosts))}"
        raise Blocked(finding("node-unknown", f"the config has no host `{name}`", fix))
    return hosts[name]


def _kubeadm_config(change: Change, host: Host) -> str:
    spec, version = change.spec, change.target
    who = replace(kubeadm.identity(change, host), cri_socket=SOCKETS[host.entry.runtime or "containerd"])
    if host is change.roster.hosts[0]:
        documents = {**spec.documents, "ClusterConfiguration": change.configuration(version)}
        return init_config(replace(spec, documents=documents), version, who)
    return join_config(
        spec,
        version,
        who,
        control_plane=host.control_plane,
        endpoint=change.endpoint if ":" in change.endpoint else f"{change.endpoint}:{spec.api_port}",
        token=HIDDEN,
        ca_hash=HIDDEN,
        certificate_key=HIDDEN if host.control_plane else None,
    )
