"""The types of the `Cluster` document's single values."""

import re
from ipaddress import ip_address
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, GetPydanticSchema, PlainSerializer

from bootstrap.config.values import DNS_LABEL, FORMS, Form, is_ip, is_mistyped_ip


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


def matching(pattern: str, name: str, fix: str) -> AfterValidator:
    return _fitting(Form(name, re.compile(pattern).fullmatch, fix))


def _no_mistyped_ip(text: str) -> str:
    """Of a host, or the hosts in a URL or in ssh's list of bastions."""
    hosts = re.findall(r"(?:^|[,@]|://)([0-9.]+)(?=[:/,]|$)(?![^/,]*@)", text)
    if any(map(is_mistyped_ip, hosts)):
        raise Unfit("a name or a valid IP address", "write four numbers from 0 to 255, with no leading zeros")
    return text


_Hosts = Annotated[str, AfterValidator(_no_mistyped_ip)]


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


def _virtual_ip(text: str) -> str:
    address = ip_address(text)
    if address.version != 4 or address.is_loopback or address.is_multicast or address.is_unspecified:
        raise Unfit("an IPv4 address that a host can have", "choose a free one on the control planes' subnet")
    return text


def _file(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    if not value or not value.isprintable():
        raise Unfit("a path", "name a file, or leave the field out")
    try:
        return Path(value).expanduser()
    except RuntimeError:
        raise Unfit("a path", "no user has that name: write ~/ for your own home folder") from None


def _no_url(value: Any) -> Any:
    if isinstance(value, str) and "://" in value:
        raise Unfit("a file or a folder", "download it, keep it beside the config file, and name that copy")
    return value


def _listed(value: Any) -> Any:
    if value == []:
        raise Unfit("a value, or a list of values", "name at least one")
    return value if isinstance(value, list | tuple) else [value]


def _key_or_file(text: str) -> str | Path:
    if re.search("AGE-SECRET-KEY|PRIVATE KEY", text):
        raise Unfit("a public key", "take this private key out of the file, and replace it wherever it is used")
    return text.strip() if re.match(r"\s*(age1[0-9a-z]+\s*$|(ssh|ecdsa|sk)-\S+ )", text) else Path(_file(text))


def _shell_line(text: str) -> str:
    if not text.strip() or "\0" in text:
        raise Unfit("a shell command", "write what `sh -c` is to run")
    return text


Address = Annotated[_Hosts, AfterValidator(_address)]
File = Annotated[Path, BeforeValidator(_file)]
AddonPath = Annotated[File, BeforeValidator(_no_url)]
Port = Annotated[int, Field(ge=1, le=65535, strict=True)]
Count = Annotated[int, Field(ge=1, strict=True)]
Ip = Annotated[str, _fitting(FORMS["ip"]), AfterValidator(lambda text: str(ip_address(text)))]
VirtualIp = Annotated[Ip, AfterValidator(_virtual_ip)]
NodeName = Annotated[str, _fitting(FORMS["domain"])]
LabelKey = Annotated[str, _fitting(FORMS["labelKey"])]
LabelValue = Annotated[str, _fitting(FORMS["labelValue"])]
# The name of the API endpoint adds `-api`, and must be a DNS label as well.
ClusterName = Annotated[
    str,
    matching(
        rf"(?!.{{60}}){DNS_LABEL}",
        "a DNS label",
        "use up to 59 lower-case letters, digits and `-`, starting and ending with a letter or digit",
    ),
]
Resource = Annotated[str, matching(r"[A-Za-z][A-Za-z0-9.-]*", "a resource", "write it like volumes.longhorn.io")]
ObjectName = Annotated[str, matching(r"[^\s,=/]+", "an object's name", "write one name, as `kubectl get` shows it")]
JsonPath = Annotated[
    str, matching(r"\.[^{}]+", "a JSONPath", "start it with a dot and leave out the braces, like .status.phase")
]
Alternatives = Annotated[
    tuple[str, ...],
    BeforeValidator(_listed, json_schema_input_type=str | list[str]),
]
ShellLine = Annotated[str, AfterValidator(_shell_line)]
Word = Annotated[str, matching(r"\S+", "one word", "remove the spaces; give each value its own list entry")]
SshWord = Annotated[str, matching(r"[^-\s]\S*", "one word that does not start with `-`", "write it as `ssh` takes it")]
Bastions = Annotated[SshWord, AfterValidator(_no_mistyped_ip)]
Release = Annotated[
    str, matching(r"v?[0-9]{1,4}\.[0-9]{1,4}\.[0-9]{1,6}", "a full version", "write it with its patch, such as 1.7.1")
]
Registry = Annotated[
    _Hosts,
    matching(r"(\w[\w.-]*|\[[0-9a-fA-F:]+\])(:[0-9]{1,5})?", "a registry's host name", "write it like registry.k8s.io"),
]
Url = Annotated[_Hosts, matching(r"https?://[^\s/]+\S*", "a URL", "start it with https:// or http://")]
ProxyUrl = Annotated[
    _Hosts, matching(r"(https?|socks5h?)://[^\s/]+/?", "a URL", "write it like http://proxy.example.com:3128")
]
PublicKey = Annotated[
    str,
    BeforeValidator(lambda text: text.strip() if isinstance(text, str) else text),
    matching(
        r"(ssh|ecdsa|sk)-\S+ +AAAA[A-Za-z0-9+/]{40,}=*( .*)?",
        "an SSH public key",
        "paste the whole line from the key's .pub file, such as `ssh-ed25519 AAAAC3Nza...`",
    ),
]
Recipient = Annotated[
    str | Path, GetPydanticSchema(lambda _, handler: handler(str)), AfterValidator(_key_or_file), PlainSerializer(str)
]
Calendar = Annotated[
    str,
    matching(
        r"(?!([0-9*,/-]+ +){4})[A-Za-z0-9*][A-Za-z0-9*~:.,/ +_-]*",
        "a systemd calendar event",
        'write it like `daily`, `"02:30"` or `Sun 04:00`, not as cron does',
    ),
]
HostFolder = Annotated[
    str,
    matching(
        r"(?!/+(var/lib/(kubewright|kubelet|etcd)|etc/kube(rnetes|wright))(/|$))(?!.*/\.\.?(/|$))/.*[^/].*",
        "an absolute path outside the folders of Kubernetes and Kubewright",
        "write it like /var/backups/kubewright",
    ),
]
