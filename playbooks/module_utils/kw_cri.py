"""The container runtime, asked as the kubelet asks it. Field numbers are those of the CRI's api.proto."""

from __future__ import annotations

from typing import Any, NamedTuple, Sequence

from .kw_grpc import Message, Refused, call

RUNNING = 1


class Container(NamedTuple):
    id: str
    name: str
    pod: str
    namespace: str
    running: bool
    created: int
    pod_uid: str = ""

    @property
    def is_static(self) -> bool:
        """The kubelet gives a static pod a hash for its uid, and the API server gives the others a UUID."""
        return "-" not in self.pod_uid


class Cri:
    def __init__(self, endpoint: str) -> None:
        """Raises Refused where something answers that is not a CRI, and OSError where nothing does."""
        self.path = endpoint.replace("unix://", "")
        self.api = "v1"
        try:
            version = self._call("RuntimeService/Version")
        except Refused:
            self.api = "v1alpha2"
            version = self._call("RuntimeService/Version")
        self.name, self.version = version.text(2), version.text(3)

    def _call(self, method: str, request: dict[int, Any] | None = None, timeout: float = 10) -> Message:
        return call(self.path, f"/runtime.{self.api}.{method}", request or {}, timeout)

    def config(self) -> str | None:
        """containerd's running CRI settings, as JSON."""
        return self._call("RuntimeService/Status", {1: 1}).mapping(2).get("config")

    def images(self) -> list[str]:
        listed = self._call("ImageService/ListImages").messages(1)
        return sorted(name for image in listed for name in image.texts(2) + image.texts(3))

    def has_image(self, name: str) -> bool:
        return bool(self._call("ImageService/ImageStatus", {1: {1: name}}).message(1).text(1))

    def pull(self, name: str, login: Sequence[str] | None) -> None:
        """`login` is a server, a user and a password. With no user, the password is an OAuth refresh token."""
        request: dict[int, Any] = {1: {1: name}}
        if login:
            server, user, password = login
            # containerd offers a login to every mirror, unless it has an address, which must be a URL.
            request[2] = {4: f"https://{server}", **({1: user, 2: password} if user else {5: password})}
        self._call("ImageService/PullImage", request, timeout=1800)

    def remove_image(self, name: str) -> None:
        self._call("ImageService/RemoveImage", {1: {1: name}}, timeout=120)

    def containers(self) -> list[Container]:
        """Oldest first."""
        listed = [
            Container(
                id=message.text(1),
                name=message.message(3).text(1),
                pod=message.mapping(8).get("io.kubernetes.pod.name", ""),
                namespace=message.mapping(8).get("io.kubernetes.pod.namespace", ""),
                running=message.number(6) == RUNNING,
                created=message.number(7),
                pod_uid=message.mapping(8).get("io.kubernetes.pod.uid", ""),
            )
            for message in self._call("RuntimeService/ListContainers").messages(1)
        ]
        return sorted(listed, key=lambda container: container.created)

    def system(self, names: Sequence[str]) -> list[Container]:
        """Of kube-proxy and the static pods in kube-system, the containers that have these names, oldest first."""
        named = (listed for listed in self.containers() if listed.namespace == "kube-system" and listed.name in names)
        return [listed for listed in named if listed.is_static or listed.name == "kube-proxy"]

    def running(self, names: Sequence[str]) -> dict[str, str]:
        """The ids of those that run."""
        return {container.name: container.id for container in self.system(names) if container.running}

    def stop(self, container: str, grace: int = 10) -> None:
        self._call("RuntimeService/StopContainer", {1: container, 2: grace}, timeout=grace + 30)
