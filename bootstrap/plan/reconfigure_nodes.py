"""A reconfigure's steps on single nodes."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from bootstrap.checks.change import Change
from bootstrap.checks.settings.difference import Difference, names_an_image
from bootstrap.checks.settings.kubelet_flags import Flags, flag_note
from bootstrap.checks.settings.lines import diff_lines
from bootstrap.checks.settings.parts import CERTIFICATES, FLAGS_FILE, KUBELET_WORK, UNSTORED, WORK, Part, written_flags
from bootstrap.checks.settings.patches import patches_folder
from bootstrap.checks.settings.written import SECTIONS
from bootstrap.config.settings import CLUSTER, KUBELET, Key, Settings, defaults, nested
from bootstrap.core.versions import Minor, Version
from bootstrap.plan import binaries, kubeadm
from bootstrap.plan.endpoint import rotation
from bootstrap.plan.steps import Step
from bootstrap.plan.upgrade import restart_kubelet
from bootstrap.probe.roster import Host

SCRATCH = "/run/kubewright/pki"
"""kubeadm issues no certificate that exists, so it is given a folder that holds only the CAs."""
_OUT_OF_ROTATION = f"{UNSTORED}rotation"


@dataclass(frozen=True)
class Rollout:
    change: Change
    difference: Difference
    flags: Mapping[Host, Flags]
    upgraded: bool
    """It follows the upgrade in this same run, so the facts are of an earlier time."""

    @cached_property
    def storer(self) -> Host:
        return min(self.change.roster.control_planes, key=lambda host: not host.serves_api)

    def begun(self, host: Host) -> frozenset[str]:
        return frozenset() if self.upgraded else host.facts.state.begun

    def kubeadm(self, host: Host) -> str:
        return binaries.kubeadm(host, self.difference.version)

    def stored(self, host: Host, version: Version, cluster: Settings | None = None) -> str:
        """The config from which kubeadm's phases make the ConfigMaps."""
        after, spec = {**self.difference.after, CLUSTER: cluster or self.difference.after[CLUSTER]}, self.change.spec
        documents = {**spec.documents, **{kind: nested(settings) for kind, settings in after.items()}}
        return kubeadm.phase_config(replace(self.change, spec=replace(spec, documents=documents)), host, version)

    def config(self, host: Host, overrides: Settings | None = None) -> str:
        """The config for what starts now. Before an upgrade, images stay as they are."""
        before, after = self.difference.before[CLUSTER], self.difference.after[CLUSTER]
        images = before if self.change.hops else after
        cluster = {key: value for key, value in after.items() if not names_an_image(key)}
        cluster |= {key: value for key, value in images.items() if names_an_image(key)}
        return self.stored(host, self.difference.version, {**cluster, **(overrides or {})})

    def control_planes(self) -> Iterator[Step]:
        # One that is down goes first: the change may be what mends it, and the others must keep the quorum.
        hosts = sorted(self.change.roster.control_planes, key=lambda h: (WORK not in self.begun(h), h.serves_api))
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
        hosts = sorted(self.change.roster.members, key=lambda h: (KUBELET_WORK not in self.begun(h), h.control_plane))
        for host in hosts:
            part = next((each for each in self.difference.parts_of(host) if each.kind == KUBELET), None)
            keys, flags = self.difference.pending(part) if part else [], self.flags.get(host, {})
            if (keys or flags or KUBELET_WORK in self.begun(host)) and not (self.upgraded and self.change.waits(host)):
                yield self._kubelet(host, part, keys, flags)

    @cached_property
    def _behind(self) -> list[Host]:
        """The upgrade that follows writes their manifests, from what has been stored by then."""
        return [] if self.upgraded else self.change.control_planes_behind(self.change.version)

    def _rewritten(self, host: Host) -> list[Part]:
        def unconfirmed(part: Part) -> bool:
            return WORK in self.begun(host) and any(each.startswith(part.note(())) for each in self.begun(host))

        return [
            part
            for part in self.difference.parts_of(host)
            if part.name in CERTIFICATES or (part.name in SECTIONS and host not in self._behind)
            if self.difference.is_rewritten(part) or unconfirmed(part)
        ]

    def _control_plane(self, host: Host, parts: list[Part], leaves: list[str]) -> Step:
        now, folder = self.difference, patches_folder(self.change.spec, host)
        flags = [f"--experimental-patches={folder}"] if folder and now.version.branch < Minor(1, 22) else []
        arguments = {
            "kubeadm": self.kubeadm(host),
            "config": self.config(host, self._running_etcd(host)),
            "manifests": [{"name": p.name, "phase": [*_phase(p.name), *flags]} for p in parts if p.name in SECTIONS],
            "settle": {"runtime": host.endpoint, "version": self._serving(host).tag},
            "notes": [part.note(key) for part in parts for key in now.pending(part) or [()]],
            "leaves": leaves,
        }
        if issued := [part for part in parts if part.name in CERTIFICATES]:
            arguments["certificates"] = {
                "folder": issued[0].path.removesuffix(f"/{issued[0].name}.crt"),
                "scratch": SCRATCH,
                "names": [part.name for part in issued],
                "config": self.config(host, {("certificatesDir",): SCRATCH}),
            }
        details = [
            self._diff(part, now.pending(part))
            + (f"\n+image: {now.new_images[part]}" if part in now.new_images else "")
            for part in parts
        ]
        title, variables = f"Reconfigure the control plane on {host.name}", {"control_plane": arguments}
        return Step(
            f"reconfigure-{host.name}", title, "reconfigure", {host.address: variables}, {host.address: details}
        )

    def _serving(self, host: Host) -> Version:
        running = host.facts.api.version if host.facts.api and not self.upgraded else None
        return running or self.difference.version

    def _running_etcd(self, host: Host) -> Settings:
        """etcd may run another release than kubeadm's default, and a new flag is no reason to move it."""
        pod, moving = host.facts.static_pod("etcd"), [part.name for part in self.difference.new_images]
        if not pod or self.upgraded or "etcd" in moving:
            return {}
        return {("etcd", "local", "imageTag"): pod.image.rpartition("/")[2].partition(":")[2]}

    def _kubelet(self, host: Host, part: Part | None, keys: list[Key], flags: Flags) -> Step:
        notes = [*(part.note(key) for key in keys if part), *map(flag_note, flags)]
        variables: dict[str, Any] = restart_kubelet(host, self._serving(host), WORK) | {
            "edit": {"label": WORK, "fields": self._fields(part, keys) if part else {}, "flags": flags},
            "undone": {
                "names": [KUBELET_WORK, *(each for each in (*notes, "kubelet") if each not in self.begun(host))]
            },
            "notes": {"names": [KUBELET_WORK]},
        }
        variables["edit"]["notes"] = [KUBELET_WORK, *notes]
        variables["gate"] |= {"version": None, "ready": bool(host.node and host.node.ready)}
        if any(key[0].startswith("healthz") for key in keys):
            variables["kubelet"]["health"] = None
        details = [self._diff(part, keys)] if part and keys else []
        if flags:
            before, after = _as_settings(written_flags(host)), _as_settings(flags)
            details.append(diff_lines(f"edit {FLAGS_FILE}", [("extraArgs", name) for name in flags], before, after))
        title, details = f"Reconfigure the kubelet on {host.name}", [*details, "restart the kubelet; pods keep running"]
        return Step(
            f"reconfigure-kubelet-{host.name}",
            title,
            "reconfigure_kubelet",
            {host.address: variables},
            {host.address: details},
        )

    def _fields(self, part: Part, keys: list[Key]) -> dict[str, Any]:
        """Each top-level field that changes, whole; None for one that goes."""
        after, usual = self.difference.after[KUBELET], defaults(KUBELET, self.difference.after[CLUSTER])
        if kubeadm.RESOLVED in part.host.facts.files:
            usual["resolvConf",] = kubeadm.RESOLVED
        kept = {key: value for key, value in part.found.items() if key not in keys}
        document = nested(usual | kept | {key: after[key] for key in keys if key in after})
        return {key[0]: document.get(key[0]) for key in keys}

    def _diff(self, part: Part, keys: list[Key]) -> str:
        verb = "issue" if part.name in CERTIFICATES else "edit"
        return diff_lines(f"{verb} {part.path}", keys, part.found, self.difference.after[part.kind])


def _as_settings(flags: Flags) -> Settings:
    return {("extraArgs", name): values for name, values in flags.items() if values}


def _phase(component: str) -> list[str]:
    return ["etcd", "local"] if component == "etcd" else ["control-plane", component.removeprefix("kube-")]
