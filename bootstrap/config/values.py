"""The forms that Kubernetes asks of single values."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime
from decimal import Decimal
from ipaddress import ip_address, ip_network

DNS_LABEL = r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?"
VERSION_LABEL = re.compile(r"(latest|stable)(-1(\.(?P<minor>[1-9][0-9]?))?)?")

_PART = r"[a-z0-9]([-a-z0-9]*[a-z0-9])?"
_DOMAIN = rf"(?=[^/:]{{1,253}}(\Z|[/:])){_PART}(\.{_PART})*"
_NAME = r"[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?"
_NUMBER = r"([0-9]+(\.[0-9]*)?|\.[0-9]+)"
_QUANTITY = re.compile(rf"(?P<number>[-+]?{_NUMBER}([eE][-+]?[0-9]{{1,3}}\Z)?)(?P<suffix>[KMGTPE]i|[numkMGTPE]|)")
_REGISTRY_PART = r"[A-Za-z0-9]([-A-Za-z0-9]*[A-Za-z0-9])?"
_REGISTRY = rf"({_REGISTRY_PART}(\.{_REGISTRY_PART})*|\[[0-9a-fA-F:]+\])(:[0-9]+)?"
_IMAGE_PART = r"[a-z0-9]+((\.|__?|-+)[a-z0-9]+)*"

MEDIA_TYPES = tuple(f"application/{name}" for name in ("vnd.kubernetes.protobuf", "json", "yaml", "cbor"))
"""Those of the API."""
DURATION_UNITS = {"h": 3600 * 10**9, "m": 60 * 10**9, "s": 10**9, "ms": 10**6, "us": 1000, "ns": 1}
QUANTITY_FACTORS = {f"{letter}i": 1024**power for power, letter in enumerate("KMGTPE", 1)}
QUANTITY_FACTORS |= {letter: 1000**power for power, letter in enumerate("kMGTPE", 1)}


@dataclass(frozen=True)
class Form:
    """A kind of string: what to call it, how to tell it, and how to write one."""

    name: str
    fits: Callable[[str], object]
    fix: str
    may_be_empty: bool = True
    """In a field, where empty text asks for the default."""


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


def is_mistyped_ip(host: str) -> bool:
    """192.0.2.300 has the form of a DNS name, but no name ends in a number."""
    return bool(re.fullmatch(r"[0-9]*(\.[0-9]*){2,}", host)) and not is_ip(host)


def nanoseconds(duration: str) -> int:
    parts = re.findall(r"([0-9]+\.?[0-9]*|\.[0-9]+)(ms|us|ns|h|m|s)", re.sub("[µμ]", "u", duration))
    total = int(sum(Decimal(number) * DURATION_UNITS[unit] for number, unit in parts))
    return -total if duration.startswith("-") else total


def amount(quantity: object) -> Decimal | None:
    """None for what is not a quantity."""
    if not (match := _QUANTITY.fullmatch(str(quantity))):
        return None
    fraction = {"m": "1e-3", "u": "1e-6", "n": "1e-9"}.get(match["suffix"], 1)
    return Decimal(match["number"]) * Decimal(QUANTITY_FACTORS.get(match["suffix"], fraction))


def _is_duration(text: str) -> bool:
    well_formed = re.fullmatch(rf"[-+]?(0|({_NUMBER}(ns|us|µs|μs|ms|s|m|h))+)", text)
    return bool(well_formed) and -(2**63) <= nanoseconds(text) < 2**63


def _is_cpu_list(text: str) -> bool:
    ranges = [re.fullmatch(r"([0-9]{1,9})(?:-([0-9]{1,9}))?", part) for part in text.split(",")]
    return all(match and int(match[1]) <= int(match[2] or match[1]) for match in ranges)


def _is_cidr(text: str) -> bool:
    address, _, length = text.partition("/")
    return is_ip(address) and length.isdigit() and _parses(lambda cidr: ip_network(cidr, strict=False), text)


def _is_subnets(text: str) -> bool:
    ranges = text.split(",")
    return all(map(_is_cidr, ranges)) and len({":" in cidr for cidr in ranges}) == len(ranges)


def _is_host(text: str) -> bool:
    return is_ip(text) or bool(re.fullmatch(_DOMAIN, text))


def _is_endpoint(text: str) -> bool:
    match = re.fullmatch(r"(?:\[(.+)\]|([^:]+)):([0-9]{1,5})", text)
    host, port = (match[1] or match[2], int(match[3])) if match else (text, 1)
    return _is_host(host) and not is_mistyped_ip(host) and 0 < port < 2**16


def _is_listen_address(text: str) -> bool:
    return is_ip(text) or (_is_endpoint(text) and is_ip(text.rpartition(":")[0].strip("[]")))


def _is_san(text: str) -> bool:
    return is_ip(text) or (len(text) <= 253 and bool(re.fullmatch(_DOMAIN, text.removeprefix("*."))))


def _is_time(text: str) -> bool:
    return bool(re.fullmatch(r".{10}T[0-9:.]{8,}(Z|[-+]..:..)", text)) and _parses(datetime.fromisoformat, text)


FORMS = {
    "string": Form("text", lambda _: True, "write text"),
    "duration": Form(
        "a duration",
        _is_duration,
        "write a number with the unit h, m, s or ms, such as 90s or 1h30m, up to 292 years; there is no unit for days",
        may_be_empty=False,
    ),
    "time": Form("a time", _is_time, "write it like 2030-01-31T12:00:00Z", may_be_empty=False),
    "size": Form(
        "a quantity",
        _QUANTITY.fullmatch,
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
        _is_san,
        "write one lower-case name or one address, with no port",
    ),
    # kubeadm puts the API server's names in lower case, but not etcd's.
    "sanInAnyCase": Form(
        "a DNS name or an IP address", lambda text: _is_san(text.lower()), "write one name or one address, with no port"
    ),
    "dnsLabel": Form("a DNS label", _pattern(DNS_LABEL), "use up to 63 lower-case letters, digits and `-`"),
    "listenAddress": Form("an IP address with an optional port", _is_listen_address, "write it like 0.0.0.0:10249"),
    "cpus": Form("a list of CPUs", _is_cpu_list, 'write it like "0,1" or "0-3,8", with no spaces'),
    "endpoint": Form(
        "a host with an optional port",
        _is_endpoint,
        "write it like api.example.com:6443, in lower case and with no https://",
    ),
    "repository": Form(
        "an image repository",
        _pattern(rf"({_REGISTRY}|{_IMAGE_PART})(/{_IMAGE_PART})*"),
        "write it like registry.example.com:5000/kubernetes: the path in lower case, no https://, no tag, no final /",
    ),
    "imageTag": Form(
        "an image's tag",
        _pattern(r"(?a)\w[\w.-]{0,127}(@sha(256|384|512):[0-9a-f]{64,128})?"),
        "write the part after the colon alone, such as 3.6.5-0",
    ),
    "path": Form("an absolute path", _pattern(r"/.*"), "start it with /"),
    "certificatePath": Form(
        "an absolute path that ends in .crt", _pattern(r"/.*\.crt"), "write it like /etc/pki/ca.crt"
    ),
    "cleanPath": Form(
        "a plain absolute path",
        lambda text: text.isascii() and re.fullmatch(r"/|(/(?!\.\.?(/|\Z))[^/]+)+", text),
        "start it with /, and use ASCII with no `.`, `..`, `//` or final /",
    ),
    "tokenGroup": Form(
        "a group of bootstrap tokens",
        _pattern(r"system:bootstrappers:[a-z0-9:-]{0,255}[a-z0-9]"),
        "write `system:bootstrappers:` and then lower-case letters, digits, `:` and `-`",
    ),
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
FORMS["newToken"] = replace(FORMS["token"], may_be_empty=False)

WHOLE_NUMBERS = {
    "int32": range(-(2**31), 2**31),
    "int64": range(-(2**63), 2**63),
    "uint32": range(2**32),
    "port": range(2**16),
}

TEXT_OR_NUMBER = {"quantity": "size", "interval": "duration"}
"""Types that take a number, or else text of this form."""
