"""What a plan's steps would start, and with which settings. The rehearsal tries the same."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from bootstrap.config.kubeadm import init_config
from bootstrap.config.settings import KUBELET, nested
from bootstrap.core.versions import Version
from bootstrap.model.change import Change
from bootstrap.model.effective_settings import node_registration
from bootstrap.model.roster import Host
from bootstrap.model.settings.difference import differences
from bootstrap.model.settings.kubelet_flags import Flags, flag_edits
from bootstrap.model.settings.patches import patches_folder
from bootstrap.model.untried import Unproven, kubelet_setting
from bootstrap.plan import kubeadm
from bootstrap.plan.reconfigure_nodes import kubelet_fields
from bootstrap.plan.steps import Step

Input = Mapping[str, Any]


@dataclass(frozen=True)
class Stop:
    """A release on the way, with the settings that the run will have given it. The file's are for the target."""

    change: Change
    kubelet_fields: Mapping[str, Mapping[str, Any]]
    """By address: what the run has edited in the kubelet's config by then. None for a field that is gone."""
    kubelet_flags: Mapping[Host, Flags]


@dataclass(frozen=True)
class Scope:
    change: Change
    steps: Sequence[Step]

    def inputs(self, host: Host, task: str) -> list[Input]:
        """What the steps give this module on this host, in their order."""
        return self._inputs.get((host.address, task), [])

    @cached_property
    def _inputs(self) -> dict[tuple[str, str], list[Input]]:
        inputs: dict[tuple[str, str], list[Input]] = {}
        for step in self.steps:
            for address, variables in step.variables.items():
                for task, given in variables.items():
                    inputs.setdefault((address, task), []).append(given)
        return inputs

    def kubelet_edits(self, host: Host) -> list[Input]:
        return [given["edit"] for given in self.inputs(host, "kubelet") if given["edit"]]

    def file_readers(self, host: Host) -> list[str]:
        """The components that restart for a new file."""
        restarts = (given["restart"] for given in self.inputs(host, "host_settings"))
        return [name for restart in restarts if restart for name in restart["components"]]

    def reconfigured(self, host: Host) -> set[str]:
        """The components that restart with a new manifest, certificate or file."""
        names = set(self.file_readers(host))
        for given in self.inputs(host, "control_plane"):
            names |= {manifest["name"] for manifest in given["manifests"]}
            issued = given["certificates"]["names"] if given["certificates"] else ()
            names |= {"etcd" if name.startswith("etcd/") else "kube-apiserver" for name in issued}
        return names

    @cached_property
    def all_reconfigured(self) -> set[str]:
        return {name for host in self.change.roster.control_planes for name in self.reconfigured(host)}

    @cached_property
    def stops(self) -> dict[Version, Stop]:
        change, by_stop, stops = self.change, differences(self.change), {}
        fields: dict[str, dict[str, Any]] = {}
        for hop in change.planned_hops:
            documents = dict(change.spec.documents)
            if now := by_stop.get(hop.version):
                for part in (part for part in now.parts if part.kind == KUBELET):
                    address = part.host.address
                    fields[address] = fields.get(address, {}) | kubelet_fields(now, part, now.pending(part))
                if hop.version < change.target:
                    documents |= {kind: nested(values) for kind, values in now.after.items()}
            configured = replace(hop.change, spec=replace(change.spec, documents=documents))
            stops[hop.version] = Stop(configured, dict(fields), dict(flag_edits(change, hop.version)))
        return stops

    def is_first(self, host: Host) -> bool:
        """`kubeadm init` runs on it."""
        return self.change.installing and host is self.change.roster.joining[0]

    def config_as_new(self, host: Host) -> str:
        """With no cluster to join in the sandbox, a new host gets its files from the phases of `kubeadm init`."""
        change, folder = self.change, patches_folder(self.change.spec, host)
        init = dict(change.spec.documents.get("InitConfiguration", {})) if self.is_first(host) else {}
        init |= {"nodeRegistration": node_registration(change, host)}
        init |= {"patches": {"directory": folder}} if folder else {}
        documents = {"ClusterConfiguration": change.configuration(change.target), "InitConfiguration": init}
        spec = replace(change.spec, documents={**change.spec.documents, **documents})
        return init_config(spec, change.target, kubeadm.identity(change, host))

    def unproven(self) -> Iterator[Unproven]:
        """What no difference between the file and the stored configuration shows."""
        for step in (step for step in self.steps if step.id.startswith("pool-kubelet-")):
            edits = (given.get("kubelet", {}).get("edit") for given in step.variables.values())
            yield from (kubelet_setting(name) for edit in edits if edit for name in edit["fields"])
        for host in self.change.roster.hosts:
            yield from (Unproven(f"the new files of {name}", True) for name in self.file_readers(host))
            for given in self.inputs(host, "host_settings"):
                kinds = {"packages": "packages", "modules": "kernel modules", "sysctls": "sysctls"}
                yield from (Unproven(f"the hosts' {name}", False) for key, name in kinds.items() if given[key])
