"""Which images the kubelet must not collect as garbage, because a host with no network cannot pull them again."""

from collections.abc import Iterable

from bootstrap.artifacts.needs import Image
from bootstrap.core.versions import Version
from bootstrap.knowledge import behaviours
from bootstrap.model.change import Change
from bootstrap.model.roster import Host


def images_of(change: Change, host: Host, releases: Iterable[Version]) -> list[str]:
    """All that the controller provides for this host in these releases, the add-ons' images included."""
    names = [*change.workload_images] if not change.supplies.online else []
    names += sorted(image.name for image in change.supplies.addon_images if _can_load(host, image))
    names += filter(None, [change.kube_vip_image if host.control_plane else change.haproxy_image])
    for images in map(change.images, releases):
        names += [*images.every_node, *(images.control_plane if host.control_plane else ())]
    return list(dict.fromkeys(names))


def _can_load(host: Host, image: Image) -> bool:
    """An image that an add-on only names is left out where it could stop the run."""
    if runtime := host.runtime:
        if runtime.unit == "docker" and "@" in image.name:
            return False
        if runtime.name == "cri-o" and not {"podman", "skopeo"} & set(host.facts.tools):
            return False
    return image.arch == host.facts.arch


def can_pin(host: Host) -> bool:
    """containerd reads a label on the image. CRI-O reads its config, which is edited only on a managed host."""
    runtime = host.runtime
    if runtime is None or runtime.version is None:
        return runtime is None or runtime.name == "containerd"
    if runtime.name == "containerd":
        return runtime.version >= (1, 7, 3) or (1, 6, 22) <= runtime.version < (1, 7, 0)
    return runtime.name == "cri-o" and host.managed and runtime.version in behaviours.CRIO_PINS_IMAGES
