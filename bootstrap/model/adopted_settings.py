"""The Cluster's own fields, read back from what Kubewright left on the hosts of a running cluster."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from bootstrap.config.hardening import ADMISSION, AUDIT_POLICY, MODES
from bootstrap.core.documents import mapping_in
from bootstrap.model.host_settings import MODULES, SYSCTLS
from bootstrap.model.roster import Host, Roster
from bootstrap.model.settings.patches import POOL_PATCH
from bootstrap.model.virtual_ip import address_among
from bootstrap.probe.cluster import LABELS_AND_TAINTS
from bootstrap.probe.facts import Facts
from bootstrap.probe.host import FileFacts, SettingsFacts
from playbooks.module_utils.kw_kube import KUBE_VIP


@dataclass(frozen=True)
class AdoptedSettings:
    cluster: dict[str, Any]
    hosts: dict[str, dict[str, Any]]
    """By address, the fields of its entry."""


def own_files(listed: frozenset[str]) -> list[str]:
    """Of the files that a host got from the config, those of `files`."""
    implied = (SYSCTLS, MODULES, AUDIT_POLICY, ADMISSION, MODES)
    return sorted(path for path in listed if path not in implied and not path.endswith(POOL_PATCH))


def file_on(host: Host, path: str, facts: Facts) -> FileFacts | None:
    answer = facts.host_settings.get(host.address)
    return answer.files.get(path) if isinstance(answer, SettingsFacts) else None


def adopted_settings(roster: Roster, facts: Facts) -> AdoptedSettings:
    """A host does not know its pool's name, so hosts with the same settings make up a numbered one."""
    members = roster.members
    sysctls = {host: dict(re.findall(r"(?m)^([^#\s]+) = (.*)", host.facts.files.get(SYSCTLS, ""))) for host in members}
    modules = {host: re.findall(r"(?m)^\w\S*", host.facts.files.get(MODULES, "")) for host in members}
    common = {
        k: v for host in members[:1] for k, v in sysctls[host].items() if all(s.get(k) == v for s in sysctls.values())
    }
    loaded = [name for host in members[:1] for name in modules[host] if all(name in each for each in modules.values())]
    pools: list[dict[str, Any]] = []
    hosts = {}
    for host in members:
        patches = (host.facts.files.get(path, "") for path in host.facts.state.listed if path.endswith(POOL_PATCH))
        pool = _given(
            kubelet=mapping_in(next(patches, "")),
            sysctls={key: value for key, value in sysctls[host].items() if key not in common},
            kernelModules=[name for name in modules[host] if name not in loaded],
        )
        pools += [pool] * bool(pool and pool not in pools)
        hosts[host.address] = _given(pool=pool and f"pool-{pools.index(pool) + 1}", **_labels_and_taints(host))
    pod = next(filter(None, (host.facts.static_pod(KUBE_VIP.stem) for host in members)), None)
    cluster = _given(
        virtualIP=address_among(members),
        versions=pod and {"kubeVipImage": pod.image},
        hardening=any(MODES in host.facts.state.listed for host in members) and "cis",
        sysctls=common,
        kernelModules=loaded,
        files=list(_files(roster, facts)),
        pools={f"pool-{number + 1}": pool for number, pool in enumerate(pools)},
    )
    return AdoptedSettings(cluster, hosts)


def _given(**fields: Any) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value}


def _labels_and_taints(host: Host) -> Mapping[str, Any]:
    recorded = host.node.annotations.get(LABELS_AND_TAINTS, "").split() if host.node else []
    labels = dict(entry.partition("=")[::2] for entry in recorded if ":" not in entry)
    taints = (re.fullmatch(r"(?P<key>.*)=(?P<value>.*):(?P<effect>.*)", entry) for entry in recorded)
    return {"labels": labels, "taints": [_given(**taint.groupdict()) for taint in taints if taint]}


def _files(roster: Roster, facts: Facts) -> Iterator[dict[str, Any]]:
    holders: dict[tuple[str, str, int], list[str]] = {}
    for host in roster.members:
        for path in own_files(host.facts.state.listed):
            if (file := file_on(host, path, facts)) and file.text is not None:
                holders.setdefault((path, file.text, file.mode), []).append(host.address)
    roles = {
        role: [host.address for host in roster.members if host.control_plane == (role == "controlPlanes")]
        for role in ("controlPlanes", "workers")
    }
    for (path, text, mode), addresses in holders.items():
        hosts = [role for role in roles if roles[role] == addresses] or addresses
        everywhere = len(addresses) == len(roster.members)
        yield {
            "path": path,
            **_given(mode=mode != 0o644 and f"{mode:04o}", hosts=not everywhere and hosts),
            "content": text,
        }
