"""Image names, completed as containerd and Docker complete them."""

import re
from typing import NamedTuple, Self

DOCKER_HUB = "docker.io"

_HOST = re.compile(r"(?:[A-Za-z0-9][A-Za-z0-9.-]*|\[[0-9A-Fa-f:]+\])(?::[0-9]{1,5})?")
_COMPONENT = r"[a-z0-9]+(?:(?:[._]|__|-+)[a-z0-9]+)*"
_REST = re.compile(
    rf"(?P<repository>{_COMPONENT}(?:/{_COMPONENT})*)"
    r"(?::(?P<tag>\w[\w.-]{0,127}))?(?:@(?P<digest>sha256:[0-9a-f]{64}))?",
    re.ASCII,
)


class Reference(NamedTuple):
    registry: str
    repository: str
    target: str
    """A tag or a digest. Where a name has both, runtimes use the digest alone."""

    @classmethod
    def parse(cls, name: str) -> Self:
        registry, slash, rest = name.strip().partition("/")
        if not (slash and (set(registry) & set(".:") or registry == "localhost" or registry != registry.lower())):
            registry, rest = DOCKER_HUB, name.strip()
        if not (_HOST.fullmatch(registry) and (match := _REST.fullmatch(rest))):
            raise ValueError(f"{name!r} is not an image name such as registry.example/team/app:1.2")
        repository = match["repository"]
        if registry in (DOCKER_HUB, "index.docker.io"):
            registry, repository = DOCKER_HUB, repository if "/" in repository else f"library/{repository}"
        return cls(registry, repository, match["digest"] or match["tag"] or "latest")

    @property
    def digest(self) -> str | None:
        return self.target if self.target.startswith("sha256:") else None

    def __str__(self) -> str:
        return f"{self.registry}/{self.repository}{'@' if self.digest else ':'}{self.target}"
