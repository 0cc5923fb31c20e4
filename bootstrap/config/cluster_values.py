"""The types of the `Cluster` document's single values."""

import re
from ipaddress import ip_address
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo

from bootstrap.config.values import DNS_LABEL, FORMS, Form, is_ip


class Unfit(ValueError):
    def __init__(self, wanted: str, fix: str) -> None:
        super().__init__(f"must be {wanted}")
        self.wanted, self.fix = wanted, fix


def _fitting(form: Form) -> AfterValidator:
    def check(text: str) -> str:
        if not (text.isprintable() and form.fits(text)):
            raise Unfit(form.name, form.fix)
        return text

    return AfterValidator(check)


def _matching(pattern: str, name: str, fix: str) -> AfterValidator:
    return _fitting(Form(name, re.compile(pattern).fullmatch, fix))


def _address(text: str) -> str:
    """It reaches ssh's command line, Ansible's inventory and the names of log files."""
    if re.fullmatch(r"[A-Za-z0-9_][A-Za-z0-9_.+-]{0,252}", text) or is_ip(re.sub(r"%[A-Za-z0-9.]+\Z", "", text)):
        return text
    fix = "write one host name, address or ssh alias, with no spaces and no leading `-`"
    if "@" in text:
        fix = "put the user in `ssh: {user: NAME}`"
    elif re.fullmatch(r"([^:]+|\[.+\]):[0-9]+", text):
        fix = "put the port in `ssh: {port: NUMBER}`"
    elif re.search(r"\[[0-9]+[-:][0-9]+\]", text):
        fix = "list each host; `kubewright init` expands ranges"
    raise Unfit("a host's name or address", fix)


def _file(value: Any, info: ValidationInfo) -> Any:
    if not isinstance(value, str):
        return value
    if not value or not value.isprintable():
        raise Unfit("a path", "name a file, or leave the field out")
    try:
        path = Path(value).expanduser()
    except RuntimeError:
        raise Unfit("a path", "no user has that name: write ~/ for your own home folder") from None
    return info.context["folder"] / path if info.context else path


Address = Annotated[str, AfterValidator(_address)]
File = Annotated[Path, BeforeValidator(_file)]
Port = Annotated[int, Field(ge=1, le=65535, strict=True)]
Count = Annotated[int, Field(ge=1, strict=True)]
Ip = Annotated[str, _fitting(FORMS["ip"]), AfterValidator(lambda text: str(ip_address(text)))]
NodeName = Annotated[str, _fitting(FORMS["domain"])]
LabelKey = Annotated[str, _fitting(FORMS["labelKey"])]
LabelValue = Annotated[str, _fitting(FORMS["labelValue"])]
# The name of the API endpoint adds `-api`, and must be a DNS label as well.
ClusterName = Annotated[
    str,
    _matching(
        rf"(?!.{{60}}){DNS_LABEL}",
        "a DNS label",
        "use up to 59 lower-case letters, digits and `-`, starting and ending with a letter or digit",
    ),
]
Word = Annotated[str, _matching(r"\S+", "one word", "remove the spaces; give each value its own list entry")]
SshWord = Annotated[str, _matching(r"[^-\s]\S*", "one word that does not start with `-`", "write it as `ssh` takes it")]
Release = Annotated[
    str, _matching(r"v?[0-9]{1,4}\.[0-9]{1,4}\.[0-9]{1,6}", "a full version", "write it with its patch, such as 1.7.1")
]
Registry = Annotated[
    str,
    _matching(
        r"(\w[\w.-]*|\[[0-9a-fA-F:]+\])(:[0-9]{1,5})?", "a registry's host name", "write it like registry.k8s.io"
    ),
]
Url = Annotated[str, _matching(r"https?://[^\s/]+\S*", "a URL", "start it with https:// or http://")]
ProxyUrl = Annotated[
    str, _matching(r"(https?|socks5h?)://[^\s/]+/?", "a URL", "write it like http://proxy.example.com:3128")
]
PublicKey = Annotated[
    str,
    BeforeValidator(lambda text: text.strip() if isinstance(text, str) else text),
    _matching(
        r"(ssh|ecdsa|sk)-\S+ +AAAA[A-Za-z0-9+/]{40,}=*( .*)?",
        "an SSH public key",
        "paste the whole line from the key's .pub file, such as `ssh-ed25519 AAAAC3Nza...`",
    ),
]
