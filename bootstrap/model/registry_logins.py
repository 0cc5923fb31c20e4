"""Which of the controller's registry logins a host may have. `mirrors.authFile` can hold many that are unrelated."""

import tomllib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import PurePosixPath
from typing import Any

from bootstrap.artifacts.references import Reference
from bootstrap.artifacts.registries import ExpiringLogin, Login, registry_url, server_of
from bootstrap.core.memo import once_each
from bootstrap.model.change import Change
from bootstrap.model.roster import Host


def servers_in_use(change: Change) -> set[str]:
    """The registries and mirrors that the file names, or that the cluster's pods use."""
    mirrors = change.spec.cluster.mirrors.registries
    releases = map(change.images, change.supplies.tags)
    named = [name for images in releases for name in (*images.control_plane, *images.every_node)]
    registries = _registries([*named, *change.workload_images, change.endpoint_image or ""]) | pod_registries(change)
    return set(map(server_of, [*registries, *mirrors, *mirrors.values()]))


@once_each
def pod_registries(change: Change) -> frozenset[str]:
    pods = change.facts.workloads.pods if change.facts.workloads else ()
    return frozenset(_registries({name for pod in pods for name, _ in pod.images}))


def pods_are_known(change: Change) -> bool:
    workloads = change.facts.workloads
    return change.installing or bool(workloads and "pods" not in workloads.unread)


def logins_in_use(change: Change, host: Host) -> dict[str, Login]:
    """By server. The operator's own mirrors, in the host's runtime config, count as in use."""
    if not change.supplies.credentials:
        return {}
    in_use = servers_in_use(change)
    for path, text in host.runtime.files.items() if host.runtime else ():
        # Certificates lie among these files, and the runtime refuses a setting of another shape.
        with suppress(ValueError, TypeError, AttributeError):
            for registry, url in _mirrors(PurePosixPath(path), tomllib.loads(text)):
                # The registry itself is often listed, as the fallback. That is no sign that anything pulls from it.
                in_use |= {server_of(url)} - {server_of(registry)}
    return {server: login for server, login in change.supplies.credentials.items() if server in in_use}


def pull_login(change: Change, host: Host, image: str) -> tuple[str, Login] | None:
    """The one login that a CRI pull can carry, and the server that it is for.

    containerd uses it in place of all those in its config, so there it must be the mirror's. CRI-O and Docker give it
    to the image's own registry, whatever server is named.
    """
    registry = Reference.parse(image).registry
    servers = [server_of(registry)]
    if host.managed and (host.runtime is None or host.runtime.name == "containerd"):
        servers.insert(0, server_of(registry_url(change.spec.cluster.mirrors, registry)))
    logins = change.supplies.credentials
    known = {server: logins[server] for server in servers if server in logins}
    if len(known) > 1 and not any(isinstance(login, ExpiringLogin) for login in known.values()):
        # Both are in the config, and a pull that falls back from the mirror to the registry needs both.
        return None
    return next(iter(known.items()), None)


def _mirrors(path: PurePosixPath, settings: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """Each registry with a server for it, from hosts.toml, containerd's config, or CRI-O's registries.conf."""
    if path.name == "hosts.toml":
        # containerd also reads HOST_PORT_ as a folder's name.
        registry = ":".join(path.parent.name.strip("_").split("_"))
        yield from ((registry, url) for url in (settings.get("server", registry), *settings.get("host", ())))
    for plugin in settings.get("plugins", {}).values():
        for registry, mirror in plugin.get("registry", {}).get("mirrors", {}).items():
            yield from ((registry, url) for url in mirror.get("endpoint", ()))
    for entry in settings.get("registry", ()):
        registry = entry.get("prefix") or entry.get("location", "")
        yield from ((registry, place.get("location", "")) for place in (entry, *entry.get("mirror", ())))


def _registries(images: Iterable[str]) -> set[str]:
    registries = set()
    for image in images:
        with suppress(ValueError):
            registries.add(Reference.parse(image).registry)
    return registries
