"""Each node gets the images that it runs and lacks, before anything needs them."""

from collections.abc import Iterator, Sequence

from bootstrap.artifacts.needs import Image
from bootstrap.artifacts.references import Reference
from bootstrap.artifacts.registries import IDENTITY_TOKEN
from bootstrap.config.flags import flag_lists
from bootstrap.core.versions import Version
from bootstrap.model.change import Change
from bootstrap.model.etcd_upgrade import etcd_patch
from bootstrap.model.host.disk_space import STATE
from bootstrap.model.image_pinning import images_of
from bootstrap.model.registry_logins import pull_login
from bootstrap.model.roster import Host
from bootstrap.plan.late import ImageArchive
from bootstrap.plan.plays import ImagesPlay, upload
from bootstrap.plan.steps import Step, step
from playbooks.module_utils.kw_inputs import FlagCheck, Images, ValidateConfig

MOST_AT_ONCE = 4
PINNED = "io.cri-containerd.pinned"


def load_images(change: Change, hosts: Sequence[Host], version: Version, id: str, *, new: bool) -> Iterator[Step]:
    """`new`: the hosts do not run this release yet. Otherwise they lack at most add-ons' images, and lost ones."""
    validating = next((host for host in hosts if host.control_plane), None) if new else None
    lacking = {host: _lacking(change, host, version, new=new) for host in hosts}

    def play(host: Host) -> ImagesPlay | None:
        if not (names := lacking[host]):
            return None
        images = [Image(name, host.facts.arch) for name in names]
        checks = _flag_checks(change, host, version) if host is validating else []
        validate = ValidateConfig(programs=checks) if checks else None
        if pulls(change, host):
            pulled: Sequence[Image | str] = images if change.supplies.online else names
            logins = _logins(change, host, names)
            return ImagesPlay(Images(host.endpoint, pulled, logins=logins), validate_config=validate)
        archives = _archives(host, images)
        commands = {
            path: _load_commands(host, path, sorted(image.name for image in archive.images))
            for path, archive in archives.items()
        }
        unpin = {name: [*_ctr(host), "images", "label", name, f"{PINNED}="] for name in _old(change, host, version)}
        task = Images[Image | str](host.endpoint, images, commands, unpin=unpin or None)
        return ImagesPlay(task, upload(archives, temporary=True), validate)

    def details(host: Host) -> list[str]:
        added = [f"{'pull' if pulls(change, host) else 'load'} {name}" for name in lacking[host]]
        return [*added, *(f"unpin {name}" for name in _old(change, host, version))]

    yield from step(id, f"Load the images of {version}" if new else "Load images", hosts, play, details)


def pulls(change: Change, host: Host) -> bool:
    """CRI-O takes images from a file only through podman or skopeo; without them it needs the site's registry."""
    crio = host.runtime is not None and host.runtime.name == "cri-o"
    return change.supplies.online or (crio and not {"podman", "skopeo"} & set(host.facts.tools))


def _lacking(change: Change, host: Host, version: Version, *, new: bool) -> list[str]:
    wanted = images_of(change, host, [version] if new else [])
    wanted += filter(None, [etcd_patch(change, host, version)] if new else [])
    if not new and not change.supplies.online:
        # The kubelet may have deleted what Kubewright once brought, and the host cannot pull it again.
        wanted += [name for name in images_of(change, host, [version]) if name in host.facts.state.images]
    present = host.runtime.images if host.runtime else frozenset()
    return [name for name in dict.fromkeys(wanted) if name not in present]


def _old(change: Change, host: Host, version: Version) -> list[str]:
    """What Kubewright pinned in containerd, and neither this hop nor a restore to before it needs."""
    if version not in change.hops or pulls(change, host) or not host.runtime or host.runtime.name != "containerd":
        return []
    # `change.stops` lacks the hops that this run has made by then.
    *earlier, previous = sorted(stop for stop in change.supplies.tags if stop < version)
    present = host.runtime.images
    brought = (host.facts.state.images & present) | (set(images_of(change, host, earlier)) - present)
    # A kubelet that lags, or an adopted host's runtime, may still use any sandbox image.
    return sorted(name for name in brought - set(images_of(change, host, [previous, version])) if "/pause:" not in name)


def _logins(change: Change, host: Host, names: Sequence[str]) -> dict[str, tuple[str, str, str]]:
    logins = {}
    for name in names:
        if chosen := pull_login(change, host, name):
            server, (user, password) = chosen
            logins[name] = server, "" if user == IDENTITY_TOKEN else user, password
    return logins


def _ctr(host: Host) -> list[str]:
    return ["ctr", f"--address={host.endpoint.removeprefix('unix://')}", "--namespace=k8s.io"]


def _archives(host: Host, images: Sequence[Image]) -> dict[str, ImageArchive]:
    if _runtime_name(host) == "cri-o":
        # Its tools name an image by a digest only if it is alone in its archive, with the index that has the digest.
        by_digest = [image for image in images if Reference.parse(image.name).digest]
        archives = [ImageArchive(frozenset({image}), with_index=True) for image in by_digest]
        archives += [ImageArchive(tagged)] if (tagged := frozenset(images).difference(by_digest)) else []
    else:
        # containerd unpacks an archive on one core, so it gets several to load at once.
        count = min(MOST_AT_ONCE, host.facts.cpus, len(images)) if _runtime_name(host) == "containerd" else 1
        archives = [ImageArchive(frozenset(images[n::count])) for n in range(count)]
    return {f"{STATE}/images-{n}.tar": archive for n, archive in enumerate(archives)}


def _runtime_name(host: Host) -> str:
    return host.runtime.name if host.runtime else "containerd"


def _load_commands(host: Host, archive: str, names: Sequence[str]) -> list[list[str]]:
    runtime = _runtime_name(host)
    if runtime == "containerd":
        # What cannot be pulled again must not be collected as garbage.
        pins = [[*_ctr(host), "images", "label", name, f"{PINNED}=pinned"] for name in names]
        return [[*_ctr(host), "images", "import", archive], *pins]
    if runtime != "cri-o":
        return [["docker", "load", f"--input={archive}"]]
    if "podman" in host.facts.tools:
        return [["podman", "load", f"--input={archive}"]]
    # Asked for a name in an OCI archive, skopeo passes over images of Docker's schema 2, such as Kubernetes' own.
    sources = [f"oci-archive:{archive}" if "@" in name else f"docker-archive:{archive}:{name}" for name in names]
    return [
        ["skopeo", "copy", source, f"containers-storage:{name}"] for source, name in zip(sources, names, strict=True)
    ]


def _flag_checks(change: Change, host: Host, version: Version) -> list[FlagCheck]:
    """A component parses its flags and gates before it prints its version."""
    if _runtime_name(host) != "containerd":
        return []
    images = change.images(version)
    programs = {
        "kube-apiserver": images.apiserver,
        "kube-controller-manager": images.controller_manager,
        "kube-scheduler": images.scheduler,
    }
    # The file is written for the target: a release on the way is checked only with what is in force already.
    in_force = {(pod.name, flag) for pod in host.facts.static_pods for flag in pod.flags}
    flags = {
        listed.component: [
            flag for flag in listed.flags if version == change.target or (listed.component, flag) in in_force
        ]
        for listed in flag_lists(change.spec)
    }
    return [
        FlagCheck(
            f"{component} {version}",
            [
                *(*_ctr(host), "run", "--rm", image, "kubewright-validate", component),
                *(f"--{name}={value}" for name, value in flags[component]),
                "--version",
            ],
        )
        for component, image in programs.items()
        if flags[component]
    ]
