"""Proxy variables, read as Go's programs read them."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from ipaddress import ip_network
from typing import Self

from bootstrap.probe.host import Network

ASSIGNMENT = re.compile(
    r"(?i)\b((?:https?|no)_proxy)=(?:\"([^\"\n]*)\"|'([^'\n]*)'|([^\s\"']*(?:(?<=,) +[^\s\"'=]+)*))"
)


@dataclass(frozen=True, repr=False)
class Proxies:
    http: str | None
    https: str | None
    direct: tuple[str, ...]

    @classmethod
    def of(cls, variables: Mapping[str, str]) -> Self:
        http, https, direct = (
            variables.get(n) or variables.get(n.lower()) for n in ("HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY")
        )
        return cls(http, https, tuple(each.strip() for each in (direct or "").split(",") if each.strip()))

    @classmethod
    def in_text(cls, text: str) -> Self:
        """From a unit's Environment, or an environment file."""
        uncommented = re.sub(r"(?m)^\s*#.*", "", text)
        return cls.of({name: "".join(forms) for name, *forms in ASSIGNMENT.findall(uncommented)})

    def proxied(self, destinations: Iterable[str]) -> list[str]:
        """Those names, addresses and ranges that HTTPS reaches through the proxy."""
        return [each for each in dict.fromkeys(destinations) if self.https and not self.bypasses(each)]

    def bypasses(self, destination: str) -> bool:
        network = _network(destination)
        return any(entry == "*" or _covers(entry, destination, network) for entry in self.direct)


def _covers(entry: str, name: str, network: Network | None) -> bool:
    listed = _network(entry) or _network(entry.rpartition(":")[0])
    if network:
        return bool(listed and network.network_address in listed and network.prefixlen >= listed.prefixlen)
    suffix = entry.lower().partition(":")[0].removeprefix("*")
    return name == suffix or name.endswith(suffix if suffix.startswith(".") else f".{suffix}")


def _network(text: str) -> Network | None:
    try:
        return ip_network(text, strict=False)
    except ValueError:
        return None
