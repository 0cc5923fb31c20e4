"""Where a release is staged on a host, and how it becomes the host's own."""

from typing import Any

from bootstrap.artifacts.needs import KUBERNETES_BINARIES, LAST_MINOR_WITH_CRICTL, Artifact, etcd_tools, packages, tool
from bootstrap.checks.change import Change
from bootstrap.checks.course import kubelet_stops
from bootstrap.core.versions import Version
from bootstrap.probe.roster import Host

RELEASES = "/usr/local/lib/kubewright"
BIN = "/usr/local/bin"


def staged(version: Version, name: str) -> str:
    return f"{RELEASES}/{version.tag}/{name}"


def staged_tool(artifact: Artifact) -> str:
    return f"{RELEASES}/tools/{artifact.name}-{artifact.version}"


def kubeadm(host: Host, version: Version) -> str:
    """The host's own kubeadm where that is the right one; else the staged one."""
    return host.facts.tools["kubeadm"] if host.facts.kubeadm == version else staged(version, "kubeadm")


def is_installed(host: Host, version: Version) -> bool:
    kubelet = host.facts.kubelet
    return bool(kubelet and kubelet.installed == host.facts.kubeadm == host.facts.kubectl == version)


def is_replaced_before(change: Change, host: Host, version: Version) -> bool:
    """An earlier stop of this run installs its release over whatever the host has now."""
    return any(stop < version for stop in kubelet_stops(change, host))


def will_be_installed(change: Change, host: Host, version: Version) -> bool:
    """It is so now, and still will be when the run comes to this release."""
    return is_installed(host, version) and not is_replaced_before(change, host, version)


def release_files(change: Change, host: Host, version: Version) -> dict[str, Artifact]:
    """What a host must have staged to run this release, by path."""
    arch, package = host.facts.arch, host.facts.packages.get("kubelet")
    if will_be_installed(change, host, version):
        return {}
    # kubeadm runs, and the kubelet is asked about its flags, before any package is installed.
    wanted = [tool(change.spec, name, arch, version) for name in KUBERNETES_BINARIES[: 2 if package else 3]]
    if package:
        wanted += _packages(host, package.form, version)
    if version.branch <= LAST_MINOR_WITH_CRICTL and "crictl" not in host.facts.tools and not _on_dockershim(host):
        wanted.append(tool(change.spec, "crictl", arch, version))
    return {staged(version, artifact.name): artifact for artifact in wanted}


def etcd_tools_file(host: Host) -> dict[str, Artifact]:
    pod = host.facts.static_pod("etcd")
    return {staged_tool(artifact): artifact for artifact in ([etcd_tools(pod.image, host.facts.arch)] if pod else [])}


def installation(host: Host, version: Version) -> dict[str, Any] | None:
    """The arguments of `kw_install.install`."""
    facts = host.facts
    paths = {name: facts.tools.get(name, f"{BIN}/{name}") for name in KUBERNETES_BINARIES}
    if facts.kubelet:
        paths["kubelet"] = facts.kubelet.path
    programs = {path: staged(version, name) for name, path in paths.items()}
    if not (package := facts.packages.get("kubelet")):
        return {"programs": programs}
    files = [staged(version, artifact.name) for artifact in _packages(host, package.form, version)]
    if package.form == "rpm":
        return {"programs": programs, "commands": [["rpm", "--upgrade", "--replacepkgs", "--oldpackage", *files]]}
    # dpkg drops a hold when it is given the file.
    held = [name for name, each in facts.packages.items() if each.held]
    commands = [["dpkg", "--install", "--force-confold", "--force-hold", *files]]
    return {"programs": programs, "commands": commands + [["apt-mark", "hold", *held]] * bool(held)}


def _packages(host: Host, form: str, version: Version) -> list[Artifact]:
    """Only those that the host has as packages now."""
    return [each for each in packages(form, host.facts.arch, version) if each.name.split(".")[0] in host.facts.packages]


def _on_dockershim(host: Host) -> bool:
    return host.runtime is not None and host.runtime.name == "dockershim"
