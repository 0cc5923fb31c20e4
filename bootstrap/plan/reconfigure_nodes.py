"""A reconfigure's steps on single nodes."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from bootstrap.config.settings import CLUSTER, KUBELET, Key, Settings, defaults, nested
from bootstrap.core.versions import Version
from bootstrap.model.change import Change, Hop
from bootstrap.model.roster import Host
from bootstrap.model.settings.difference import Difference, names_an_image
from bootstrap.model.settings.diffs import diff_lines
from bootstrap.model.settings.host_files import CERTIFICATES, FLAGS_FILE, Part, written_flags
from bootstrap.model.settings.kubeadm_defaults import SECTIONS
from bootstrap.model.settings.kubelet_flags import Flags, flag_note
from bootstrap.model.settings.patches import patches_folder
from bootstrap.plan import binaries, kubeadm
from bootstrap.plan.endpoint import rotation
from bootstrap.plan.plays import ReconfigurePlay
from bootstrap.plan.roll import Action, edited_kubelet, roll
from bootstrap.plan.steps import Step, single_step
from bootstrap.probe.host import RESOLVED
from playbooks.module_utils.kw_inputs import (
    Certificates,
    ControlPlane,
    ControlPlaneVersion,
    KubeletEdit,
    Manifest,
)
from playbooks.module_utils.kw_operations import Entry, Operation

SCRATCH = "/run/kubewright/pki"
"""kubeadm issues no certificate that exists, so it is given a folder that holds only the CAs."""
_OUT_OF_ROTATION = Operation.UNSTORED.of("rotation")


@dataclass(frozen=True)
class Rollout:
    change: Change
    difference: Difference
    flags: Mapping[Host, Flags]
    hop: Hop | None = None
    """The hop that it follows in this same run. `change` is then that hop's result."""

    @property
    def in_upgrade(self) -> bool:
        """The upgrade changes the images, so this does not."""
        return bool(self.hop or self.change.hops)

    @cached_property
    def api_host(self) -> Host:
        """The control plane that writes the ConfigMaps."""
        return min(self.change.roster.control_planes, key=lambda host: not host.serves_api)

    def begun(self, host: Host) -> frozenset[str]:
        """What an earlier run left is finished before the first hop."""
        return frozenset() if self.hop else host.facts.state.begun

    def kubeadm(self, host: Host) -> str:
        """After a hop, the one that the hop ran."""
        if self.hop:
            host = next(before for before in self.hop.change.roster.hosts if before.address == host.address)
        return binaries.kubeadm(host, self.difference.version)

    def stored(self, host: Host, version: Version, cluster: Settings | None = None) -> str:
        """The config from which kubeadm's phases make the ConfigMaps."""
        after, spec = {**self.difference.after, CLUSTER: cluster or self.difference.after[CLUSTER]}, self.change.spec
        documents = {**spec.documents, **{kind: nested(settings) for kind, settings in after.items()}}
        return kubeadm.phase_config(replace(self.change, spec=replace(spec, documents=documents)), host, version)

    def config(self, host: Host, overrides: Settings | None = None) -> str:
        """The config for what starts now. Before an upgrade, images stay as they are."""
        before, after = self.difference.before[CLUSTER], self.difference.after[CLUSTER]
        images = before if self.in_upgrade else after
        cluster = {key: value for key, value in after.items() if not names_an_image(key)}
        cluster |= {key: value for key, value in images.items() if names_an_image(key)}
        return self.stored(host, self.difference.version, {**cluster, **(overrides or {})})

    def control_planes(self) -> Iterator[Step]:
        # One that is down goes first: the change may be what fixes it, and the others must keep the quorum.
        hosts = sorted(
            self.change.roster.control_planes, key=lambda h: (Operation.RECONFIGURE not in self.begun(h), h.serves_api)
        )
        rotated = any(_OUT_OF_ROTATION in self.begun(host) for host in hosts)
        for host in hosts:
            if parts := self._rewritten(host):
                stops_serving = any(part.name in ("etcd", "kube-apiserver") for part in parts)
                out = list(rotation(self.change, host, f"out-reconfigure-{host.name}")) if stops_serving else []
                rotated |= bool(out)
                yield from out
                yield self._control_plane(host, parts, [_OUT_OF_ROTATION] * bool(out))
        if rotated:
            yield from rotation(self.change, None, "in-reconfigure")

    def kubelets(self) -> Iterator[Step]:
        # A worker goes first: a kubelet that fails there takes no control plane with it.
        hosts = sorted(
            self.change.roster.members,
            key=lambda h: (Operation.RECONFIGURE_KUBELET not in self.begun(h), h.control_plane),
        )
        for host in hosts:
            part = next((part for part in self.difference.parts_of(host) if part.kind == KUBELET), None)
            keys, flags = self.difference.pending(part) if part else [], self.flags.get(host, {})
            if (keys or flags or Operation.RECONFIGURE_KUBELET in self.begun(host)) and not (
                self.hop and self.change.waits(host)
            ):
                yield from self._kubelet(host, part, keys, flags)

    @cached_property
    def _behind(self) -> list[Host]:
        """The upgrade that follows writes their manifests, from what has been stored by then."""
        return [] if self.hop else self.change.control_planes_behind(self.change.version)

    def _rewritten(self, host: Host) -> list[Part]:
        def unconfirmed(part: Part) -> bool:
            return Operation.RECONFIGURE in self.begun(host) and any(
                entry.startswith(part.note(())) for entry in self.begun(host)
            )

        return [
            part
            for part in self.difference.parts_of(host)
            if part.name in CERTIFICATES or (part.name in SECTIONS and host not in self._behind)
            if self.difference.is_rewritten(part) or unconfirmed(part)
        ]

    def _control_plane(self, host: Host, parts: list[Part], also_begins: list[Entry]) -> Step:
        now, folder = self.difference, patches_folder(self.change.spec, host)
        flags, certificates = kubeadm.patches_flags(folder, now.version), None
        if issued := [part for part in parts if part.name in CERTIFICATES]:
            certificates = Certificates(
                folder=issued[0].path.removesuffix(f"/{issued[0].name}.crt"),
                scratch=SCRATCH,
                names=[part.name for part in issued],
                config=self.config(host, {("certificatesDir",): SCRATCH}),
            )
        task = ControlPlane(
            kubeadm=self.kubeadm(host),
            config=self.config(host, self._running_etcd(host)),
            manifests=[Manifest(part.name, [*_phase(part.name), *flags]) for part in parts if part.name in SECTIONS],
            running=ControlPlaneVersion(host.endpoint, self._serving(host).tag),
            unstored=[part.note(key) for part in parts for key in now.pending(part) or [()]],
            also_begins=also_begins,
            certificates=certificates,
        )
        details = [
            self._diff(part, now.pending(part))
            + (f"\n+image: {now.new_images[part]}" if part in now.new_images else "")
            for part in parts
        ]
        title = f"Reconfigure the control plane on {host.name}"
        return single_step(f"reconfigure-{host.name}", title, host.address, ReconfigurePlay(task), details)

    def _serving(self, host: Host) -> Version:
        return (host.facts.api and host.facts.api.version) or self.difference.version

    def _running_etcd(self, host: Host) -> Settings:
        """etcd may run another release than kubeadm's default, and a new flag is no reason to move it."""
        pod, moving = host.facts.static_pod("etcd"), [part.name for part in self.difference.new_images]
        if not pod or "etcd" in moving or (self.hop and pod.image == self.change.images(self.hop.version).etcd):
            return {}
        return {("etcd", "local", "imageTag"): pod.image.rpartition("/")[2].partition(":")[2]}

    def _kubelet(self, host: Host, part: Part | None, keys: list[Key], flags: Flags) -> Iterator[Step]:
        unstored = [*(part.note(key) for key in keys if part), *map(flag_note, flags)]
        edit = KubeletEdit(kubelet_fields(self.difference, part, keys) if part else {}, flags, unstored)
        details = [self._diff(part, keys)] if part and keys else []
        if flags:
            before, after = _as_settings(written_flags(host)), _as_settings(flags)
            details.append(diff_lines(f"edit {FLAGS_FILE}", [("extraArgs", name) for name in flags], before, after))
        action = Action(
            "restart the kubelet",
            details,
            drains=False,
            kubelet=edited_kubelet(host, edit),
            finishes=[Operation.RECONFIGURE_KUBELET],
        )
        id, title = f"reconfigure-kubelet-{host.name}", f"Reconfigure the kubelet on {host.name}"
        return roll(self.change, id, title, [host], self._serving(host), lambda _: action)

    def _diff(self, part: Part, keys: list[Key]) -> str:
        verb = "issue" if part.name in CERTIFICATES else "edit"
        return diff_lines(f"{verb} {part.path}", keys, part.in_force, self.difference.after[part.kind])


def kubelet_fields(now: Difference, part: Part, keys: list[Key]) -> dict[str, Any]:
    """Each top-level field that changes, whole; None for one that goes."""
    after, usual = now.after[KUBELET], defaults(KUBELET, now.after[CLUSTER])
    if RESOLVED in part.host.facts.files:
        usual["resolvConf",] = RESOLVED
    kept = {key: value for key, value in part.in_force.items() if key not in keys}
    document = nested(usual | kept | {key: after[key] for key in keys if key in after})
    return {key[0]: document.get(key[0]) for key in keys}


def _as_settings(flags: Flags) -> Settings:
    return {("extraArgs", name): values for name, values in flags.items() if values}


def _phase(component: str) -> list[str]:
    return ["etcd", "local"] if component == "etcd" else ["control-plane", component.removeprefix("kube-")]
