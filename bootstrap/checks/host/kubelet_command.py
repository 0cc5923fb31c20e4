"""The command line that systemd would give the kubelet now, which need not be the running one's."""

import re
import shlex
from collections.abc import Iterator, Mapping
from fnmatch import fnmatch
from pathlib import PurePosixPath
from typing import NamedTuple

from bootstrap.checks.settings.parts import FLAGS_FILE
from bootstrap.probe.host import HostFacts
from bootstrap.probe.parse import parse_flags

RESTART = "systemctl daemon-reload && systemctl restart kubelet"
_OWN_UNIT = "/etc/systemd/system/kubelet.service"
# Of the drop-in that a host has by the time it joins, the part that takes in the operator's files.
_TO_COME = """\
EnvironmentFile=-/etc/sysconfig/kubelet
EnvironmentFile=-/etc/default/kubelet
ExecStart=kubelet $KUBELET_EXTRA_ARGS
"""
_VARIABLE = re.compile(r"\$\{?(\w+)\}?")
_ASSIGNMENT = re.compile(r"""(?m)^[ \t]*(\w+)[ \t]*=[ \t]*(?:"((?:[^"\\]|\\.)*)"|'([^']*)'|(.*))""")


class Flag(NamedTuple):
    name: str
    value: str
    file: str


def configured_flags(host: HostFacts) -> list[Flag]:
    """A variable that a later file replaces, or that no command line uses, is not in force."""
    command, variables = _service(host)
    parts = [(_VARIABLE.sub("", command[0]), command[1])]
    parts += [variables[name] for name in _VARIABLE.findall(command[0]) if name in variables]
    flags = [Flag(name, value, path) for text, path in parts for name, value in parse_flags(_words(text))]
    return [flag for flag in flags if flag.file != FLAGS_FILE or _has_joined(host)]


def configured_environment(host: HostFacts) -> dict[str, str]:
    return {name: value for name, (value, _) in _service(host)[1].items()}


def _service(host: HostFacts) -> tuple[tuple[str, str], dict[str, tuple[str, str]]]:
    """The command and the variables, each with its file."""
    variables: dict[str, tuple[str, str]] = {}
    patterns: list[str] = []
    command = ("", "")
    for path, text in _unit_files(host):
        for key, value in re.findall(r"(?m)^[ \t]*(\w+)[ \t]*=[ \t]*(.*)", _unwrapped(text)):
            if key == "ExecStart":
                command = (value, path)
            elif key == "EnvironmentFile":
                patterns = [*patterns, value.strip().lstrip("-")] if value.strip() else []
            elif key == "Environment":
                pairs = (word.partition("=") for word in _words(value))
                variables = variables | {name: (given, path) for name, _, given in pairs} if value.strip() else {}
    files = host_files(host)
    for path in (path for pattern in patterns for path in sorted(files) if fnmatch(path, pattern)):
        variables |= {name: ("".join(forms), path) for name, *forms in _ASSIGNMENT.findall(_unwrapped(files[path]))}
    return command, variables


def host_files(host: HostFacts) -> Mapping[str, str]:
    """Every text that was read, the kubelet's units included."""
    return {**dict(_unit_files(host)), **host.files, **(host.kubelet.files if host.kubelet else {})}


def deletion(host: HostFacts, flag: Flag, *, restart: bool = False) -> str | None:
    """A command that takes the flag out of its file, where its text is beyond doubt."""
    text, name = host_files(host)[flag.file], f"--{flag.name}"
    written = next((each for each in (f"{name}={flag.value}", f"{name} {flag.value}") if each in text), None)
    if not written or text.count(name) != 1:
        return None
    literal = re.sub(r"[][\\/.*^$]", r"\\\g<0>", written)
    command = f"sed -i {shlex.quote(f's/{literal}//')} {shlex.quote(flag.file)}"
    return f"{command} && {RESTART}" if restart else command


def _unit_files(host: HostFacts) -> Iterator[tuple[str, str]]:
    """`systemctl cat` lacks a drop-in that is newer than the last reload, and the kubelet's restart reloads."""
    _, *shown = re.split(r"(?m)^# (/\S+(?:\.service|\.d/\S+\.conf))$", host.kubelet.unit_text if host.kubelet else "")
    texts = dict(zip(shown[::2], shown[1::2], strict=True))
    texts |= {path: text for path, text in host.files.items() if path.startswith(_OWN_UNIT)}
    if not _has_joined(host) and not any("KUBELET_KUBEADM_ARGS" in text for text in texts.values()):
        texts |= {_OWN_UNIT: "", f"{_OWN_UNIT}.d/10-kubeadm.conf": _TO_COME}
    # Of two files with one name, the later counts: that of /etc.
    named = {PurePosixPath(path).name: path for path in texts}
    for name in sorted(named, key=lambda name: (name.endswith(".conf"), name)):
        yield named[name], texts[named[name]]


def _has_joined(host: HostFacts) -> bool:
    """Until then, kubeadm has yet to write its file of flags."""
    return "/etc/kubernetes/kubelet.conf" in host.paths


def _unwrapped(text: str) -> str:
    return re.sub(r"(?m)^[ \t]*[#;].*\n?", "", text).replace("\\\n", " ")


def _words(text: str) -> list[str]:
    try:
        return shlex.split(text)
    except ValueError:
        return text.split()
