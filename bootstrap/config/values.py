"""The forms that Kubernetes asks of single values."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from ipaddress import ip_address, ip_network

DNS_LABEL = r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?"
VERSION_LABEL = re.compile(r"(latest|stable)(-1(\.(?P<minor>[1-9][0-9]?))?)?")

_PART = r"[a-z0-9]([-a-z0-9]*[a-z0-9])?"
_DOMAIN = rf"(?=[^/:]{{1,253}}(\Z|[/:])){_PART}(\.{_PART})*"
_NAME = r"[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?"
_NUMBER = r"([0-9]+(\.[0-9]*)?|\.[0-9]+)"


@dataclass(frozen=True)
class Form:
    """A kind of string: what to call it, how to tell it, and how to write one."""

    name: str
    fits: Callable[[str], object]
    fix: str


def _pattern(pattern: str) -> Callable[[str], object]:
    return re.compile(pattern).fullmatch


def _parses(parse: Callable[[str], object], text: str) -> bool:
    try:
        parse(text)
    except ValueError:
        return False
    return True


def is_ip(text: str) -> bool:
    return "%" not in text and _parses(ip_address, text)


def _is_cidr(text: str) -> bool:
    address, _, length = text.partition("/")
    return is_ip(address) and length.isdigit() and _parses(lambda each: ip_network(each, strict=False), text)


def _is_subnets(text: str) -> bool:
    ranges = text.split(",")
    return all(map(_is_cidr, ranges)) and len({":" in each for each in ranges}) == len(ranges)


def _is_host(text: str) -> bool:
    return is_ip(text) or bool(re.fullmatch(_DOMAIN, text))


def _is_endpoint(text: str) -> bool:
    match = re.fullmatch(r"(?:\[(.+)\]|([^:]+)):([0-9]{1,5})", text)
    return _is_host(match[1] or match[2]) and 0 < int(match[3]) < 2**16 if match else _is_host(text)


def _is_time(text: str) -> bool:
    return bool(re.fullmatch(r".{10}T[0-9:.]{8,}(Z|[-+]..:..)", text)) and _parses(datetime.fromisoformat, text)


FORMS = {
    "string": Form("text", lambda _: True, "write text"),
    "duration": Form(
        "a duration",
        _pattern(rf"[-+]?(0|({_NUMBER}(ns|us|µs|μs|ms|s|m|h))+)"),
        "write a number with the unit h, m, s or ms, such as 90s or 1h30m; there is no unit for days",
    ),
    "time": Form("a time", _is_time, "write it like 2030-01-31T12:00:00Z"),
    "size": Form(
        "a quantity",
        _pattern(rf"[-+]?{_NUMBER}([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?"),
        'write it like "500m", "100Mi" or "2Gi"',
    ),
    "ip": Form("an IP address", is_ip, "write one address, such as 192.0.2.10"),
    "cidr": Form("an address range", _is_cidr, "write it like 192.0.2.0/24"),
    "subnets": Form(
        "an address range, or one IPv4 and one IPv6 range",
        _is_subnets,
        "write it like 10.244.0.0/16, or 10.244.0.0/16,fd00:10:244::/56 with no space",
    ),
    "domain": Form("a DNS name", _pattern(_DOMAIN), "use lower-case letters, digits, `-` and `.`"),
    "san": Form(
        "a DNS name or an IP address",
        lambda text: _is_host(text.removeprefix("*.")),
        "write one lower-case name or one address, with no port",
    ),
    "endpoint": Form(
        "a host with an optional port",
        _is_endpoint,
        "write it like api.example.com:6443, in lower case and with no https://",
    ),
    "repository": Form(
        "an image repository",
        _pattern(r"(?!.*://)[^\s@]+"),
        "write it like registry.example.com:5000/kubernetes, with no https://",
    ),
    "path": Form("an absolute path", _pattern(r"/.*"), "start it with /"),
    "flag": Form("a flag's name", _pattern(r"[^-\s=][^\s=]*"), "write the name alone, with no leading -- and no ="),
    "labelKey": Form(
        "a label or taint key",
        _pattern(rf"({_DOMAIN}/)?{_NAME}"),
        "use up to 63 letters, digits, `-`, `_` and `.`, after an optional prefix such as example.com/",
    ),
    "labelValue": Form(
        "a label or taint value",
        _pattern(rf"({_NAME})?"),
        "use up to 63 letters, digits, `-`, `_` and `.`, starting and ending with a letter or digit",
    ),
    "version": Form(
        "a full version or a release label",
        lambda text: re.fullmatch(r"v?1\.(0|[1-9][0-9]?)\.(0|[1-9][0-9]{0,2})", text) or VERSION_LABEL.fullmatch(text),
        "write a released version with its patch number, such as v1.34.3, or a label such as stable-1.34",
    ),
    "token": Form(
        "a bootstrap token",
        _pattern(r"[a-z0-9]{6}\.[a-z0-9]{16}"),
        "write 6 and then 16 lower-case letters or digits with a dot between, in quotes, or leave it out",
    ),
    "certificateKey": Form(
        "a certificate key", _pattern(r"[0-9a-fA-F]{64}"), "write 64 hexadecimal digits in quotes, or leave it out"
    ),
    "caHash": Form(
        "a hash of the CA's key", _pattern(r"(?i)sha256:[0-9a-f]{64}"), "write sha256: and 64 hexadecimal digits"
    ),
}

WHOLE_NUMBERS = {
    "int32": range(-(2**31), 2**31),
    "int64": range(-(2**63), 2**63),
    "uint32": range(2**32),
    "port": range(2**16),
}

TEXT_OR_NUMBER = {"quantity": "size", "interval": "duration"}
"""Types that take a number, or else text of this form."""
