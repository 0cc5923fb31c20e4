"""Staging: binaries go to the hosts and are asked about the config, before anything else changes."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from bootstrap.artifacts.needs import Artifact
from bootstrap.checks.change import Change
from bootstrap.checks.host.kubelet_command import configured_flags
from bootstrap.checks.settings.kubelet_flags import Flags, flag_edits
from bootstrap.checks.settings.wanted import known_gates
from bootstrap.config.kubeadm import kubelet_configuration
from bootstrap.core.versions import Minor, Version
from bootstrap.plan import binaries, kubeadm
from bootstrap.plan.steps import Step, step
from bootstrap.probe.roster import Host

Files = Mapping[Host, Mapping[str, Artifact]]
# kubeadm takes these out of the file that it writes, in the release before the kubelet drops them.
CLEARED_BY_KUBEADM = ("container-runtime", "pod-infra-container-image")


def stage(files: Files, questions: Mapping[Host, Any] | None = None) -> Iterator[Step]:
    def lacking(host: Host) -> dict[str, Artifact]:
        return {path: artifact for path, artifact in files[host].items() if path not in host.facts.paths}

    def variables(host: Host) -> dict[str, Any] | None:
        uploads = [
            {"source": artifact, "path": path, "packed": artifact.name == "crictl"}
            for path, artifact in lacking(host).items()
        ]
        ask = (questions or {}).get(host)
        return {"uploads": uploads} | ({"ask": ask} if ask else {}) if uploads or ask else None

    def details(host: Host) -> list[str]:
        return [f"send {', '.join(f'{each.name} {each.version}' for each in lacking(host).values())}"] * bool(
            lacking(host)
        )

    yield from step("stage", "Stage binaries and ask them about the config", "stage", list(files), variables, details)


def questions(change: Change, releases: Mapping[Host, list[Version]]) -> dict[Host, Any]:
    """One host asks each kubeadm; every host asks each new kubelet, about its own flags."""
    asked: set[Version] = set()
    found, edits = {}, dict(flag_edits(change))
    for host, versions in releases.items():
        fresh = [version for version in versions if version not in asked]
        asked.update(fresh)
        new = (version for version in versions if not binaries.is_installed(host, version))
        kubelets = [_kubelet(change, host, version, edits.get(host, {})) for version in new]
        if fresh or kubelets:
            found[host] = {"kubeadm": [_kubeadm(change, host, version) for version in fresh], "programs": kubelets}
    return found


def _kubeadm(change: Change, host: Host, version: Version) -> dict[str, Any]:
    images = change.images(version)
    # The file is written for the target: a release on the way is asked only for its images.
    if version < change.target:
        documents = {
            kind: {key: value for key, value in document.items() if key != "featureGates"}
            for kind, document in change.spec.documents.items()
        }
        change = replace(change, spec=replace(change.spec, documents=documents))
    return {
        "program": binaries.kubeadm(host, version),
        "config": kubeadm.phase_config(change, host, version),
        "validate": version == change.target and version.branch >= Minor(1, 28),
        "images": [*images.control_plane, *images.every_node],
    }


def _kubelet(change: Change, host: Host, version: Version, edited: Flags) -> dict[str, Any]:
    """The kubelet judges flags and gates before it opens its config file, so with a missing one it stops there."""
    flags = kubeadm.kubelet_flags(change)
    gates = kubelet_configuration(change.spec).get("featureGates", {})
    flags += [("feature-gates", f"{gate}={str(on).lower()}") for gate, on in gates.items()]
    if version < change.target:
        given = [value for name, value in flags if name == "feature-gates"]
        flags = [flag for flag in flags if flag[0] != "feature-gates"]
        flags += [("feature-gates", value) for value in known_gates(change, "kubelet", given, version)]
    running = host.facts.kubelet.flags if host.facts.kubelet else ()
    own = dict.fromkeys((*running, *((name, value) for name, value, _ in configured_flags(host.facts))))
    kept = [flag for flag in own if flag[0] not in edited]
    words = [f"--{name}={value}" for name, value in (*kept, *flags) if name not in (*CLEARED_BY_KUBEADM, "config")]
    return {
        "name": f"kubelet {version}",
        "argv": [binaries.staged(version, "kubelet"), *words, "--config=/nonexistent"],
    }
