"""Each node gets the images that it runs and lacks, before anything needs them."""

from collections.abc import Iterator, Sequence
from typing import Any

from bootstrap.artifacts.needs import Image
from bootstrap.artifacts.references import Reference
from bootstrap.checks.change import Change
from bootstrap.checks.host.room import STATE
from bootstrap.config.flags import flag_lists
from bootstrap.core.versions import Version
from bootstrap.plan.late import ImageArchive
from bootstrap.plan.steps import Step, step
from bootstrap.probe.roster import Host

MOST_AT_ONCE = 4
PINNED = "io.cri-containerd.pinned=pinned"


def load_images(
    change: Change, hosts: Sequence[Host], version: Version, id: str, *, new: bool, **more: Any
) -> Iterator[Step]:
    """`new`: the hosts do not run this release yet. Otherwise they have its images, and lack at most the add-ons'."""
    asking = next((host for host in hosts if host.control_plane), None) if new else None
    lacking = {host: _lacking(change, host, version if new else None) for host in hosts}

    def variables(host: Host) -> dict[str, Any] | None:
        if not lacking[host]:
            return None
        images = [Image(name, host.facts.arch) for name in lacking[host]]
        found: dict[str, Any] = {"images": {"runtime": host.endpoint, "names": images}}
        if pulls(change, host):
            found["images"] |= {"logins": _logins(change, lacking[host])}
            if not change.supplies.online:
                found["images"]["names"] = lacking[host]
        else:
            archives = _archives(host, images)
            found["uploads"] = [{"source": archive, "path": path} for path, archive in archives.items()]
            found["images"]["archives"] = {
                path: _load_commands(host, path, sorted(image.name for image in archive.images))
                for path, archive in archives.items()
            }
        if host is asking and (programs := _questions(change, host, version)):
            found["ask"] = {"kubeadm": [], "programs": programs}
        return found

    def details(host: Host) -> list[str]:
        return [f"{'pull' if pulls(change, host) else 'load'} {name}" for name in lacking[host]]

    title = f"Load the images of {version}" if new else "Load images"
    yield from step(id, title, "images", hosts, variables, details, **more)


def pulls(change: Change, host: Host) -> bool:
    """CRI-O takes images from a file only through podman or skopeo; without them it needs the site's registry."""
    crio = host.runtime is not None and host.runtime.name == "cri-o"
    return change.supplies.online or (crio and not {"podman", "skopeo"} & set(host.facts.tools))


def _lacking(change: Change, host: Host, version: Version | None) -> list[str]:
    wanted = [*change.workload_images] if not change.supplies.online else []
    if change.haproxy_image and not host.control_plane:
        wanted.append(change.haproxy_image)
    if version:
        images = change.images(version)
        wanted += [*images.every_node, *(images.control_plane if host.control_plane else ())]
    present = host.runtime.images if host.runtime else frozenset()
    return [name for name in dict.fromkeys(wanted) if name not in present]


def _logins(change: Change, names: Sequence[str]) -> dict[str, tuple[str, str]]:
    logins = {name: change.supplies.credentials.get(Reference.parse(name).registry) for name in names}
    return {name: login for name, login in logins.items() if login}


def _ctr(host: Host) -> list[str]:
    return ["ctr", f"--address={host.endpoint.removeprefix('unix://')}", "--namespace=k8s.io"]


def _archives(host: Host, images: Sequence[Image]) -> dict[str, ImageArchive]:
    """containerd unpacks an archive on one core, so it gets several to load at once."""
    count = min(MOST_AT_ONCE, host.facts.cpus, len(images)) if _runtime_name(host) == "containerd" else 1
    return {f"{STATE}/images-{n}.tar": ImageArchive(frozenset(images[n::count])) for n in range(count)}


def _runtime_name(host: Host) -> str:
    return host.runtime.name if host.runtime else "containerd"


def _load_commands(host: Host, archive: str, names: Sequence[str]) -> list[list[str]]:
    runtime = _runtime_name(host)
    if runtime == "containerd":
        # What cannot be pulled again must not be collected as garbage.
        pins = [[*_ctr(host), "images", "label", name, PINNED] for name in names]
        return [[*_ctr(host), "images", "import", archive], *pins]
    if runtime != "cri-o":
        return [["docker", "load", f"--input={archive}"]]
    if "podman" in host.facts.tools:
        return [["podman", "load", f"--input={archive}"]]
    return [["skopeo", "copy", f"oci-archive:{archive}:{name}", f"containers-storage:{name}"] for name in names]


def _questions(change: Change, host: Host, version: Version) -> list[dict[str, Any]]:
    """A component parses its flags and gates before it prints its version."""
    if _runtime_name(host) != "containerd":
        return []
    images = change.images(version)
    programs = {
        "kube-apiserver": images.apiserver,
        "kube-controller-manager": images.controller_manager,
        "kube-scheduler": images.scheduler,
    }
    # The file is written for the target: a release on the way is asked only about what is in force already.
    in_force = {(pod.name, flag) for pod in host.facts.static_pods for flag in pod.flags}
    flags = {
        listed.component: [
            flag for flag in listed.flags if version == change.target or (listed.component, flag) in in_force
        ]
        for listed in flag_lists(change.spec)
    }
    return [
        {
            "name": f"{component} {version}",
            "argv": [
                *(*_ctr(host), "run", "--rm", image, "kubewright-ask", component),
                *(f"--{name}={value}" for name, value in flags[component]),
                "--version",
            ],
        }
        for component, image in programs.items()
        if flags[component]
    ]
