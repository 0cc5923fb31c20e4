"""The command line that systemd would give the kubelet now, which need not be the running one's."""

import fnmatch
import re
import shlex
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from bootstrap.core.memo import once_each
from bootstrap.model.settings.host_files import FLAGS_FILE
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


@once_each
def configured_flags(host: HostFacts) -> Sequence[Flag]:
    """A variable that a later file replaces, or that no command line uses, is not in force."""
    command, variables = _service(host)
    parts = [(_VARIABLE.sub("", command[0]), command[1])]
    parts += [variables[name] for name in _VARIABLE.findall(command[0]) if name in variables]
    flags = [Flag(name, value, path) for text, path in parts for name, value in parse_flags(_words(text))]
    # Until it has joined, kubeadm has yet to write its file of flags.
    return [flag for flag in flags if flag.file != FLAGS_FILE or host.has_joined]


def stray_word(text: str) -> str | None:
    """systemd splits a variable at its spaces, and the kubelet exits on a word that belongs to no flag."""
    pairs = pairwise(_words(text))
    return next((word for before, word in pairs if re.match("-.*=", before) and not word.startswith("-")), None)


def stray_words(host: HostFacts) -> list[tuple[str, str]]:
    """In the operator's own variables, each with its file."""
    command, variables = _service(host)
    used = (variables[name] for name in re.findall(r"\$(\w+)", command[0]) if name in variables)
    return [(word, path) for text, path in used if path != FLAGS_FILE and (word := stray_word(text))]


def edited_flags(host: HostFacts, edits: Mapping[str, Sequence[str]]) -> list[tuple[str, str]]:
    """Those of the kubelet's next start, once kubeadm's file of them has these values."""
    kept = ((name, value) for name, value, file in configured_flags(host) if file != FLAGS_FILE or name not in edits)
    return [*((name, value) for name, values in edits.items() for value in values), *kept]


def pending_flags(host: HostFacts) -> list[Flag]:
    """Those that wait for the kubelet's next start."""
    return [flag for flag in configured_flags(host) if (flag.name, flag.value) not in host.kubelet_flags]


def reads_kubeadms_flags(host: HostFacts) -> bool:
    """A unit that was not read is taken to be kubeadm's."""
    command = _service(host)[0][0]
    return not command or "KUBELET_KUBEADM_ARGS" in _VARIABLE.findall(command)


def configured_environment(host: HostFacts) -> dict[str, str]:
    return {name: value for name, (value, _) in _service(host)[1].items()}


@once_each
def _service(host: HostFacts) -> tuple[tuple[str, str], dict[str, tuple[str, str]]]:
    """The command and the variables, each with its file."""
    variables: dict[str, tuple[str, str]] = {}
    patterns: list[str] = []
    command = ("", "")
    for path, text in _unit_files(host):
        for key, value in _directives(text):
            if key == "ExecStart":
                command = (value, path)
            elif key == "EnvironmentFile":
                patterns = [*patterns, value.strip().lstrip("-")] if value.strip() else []
            elif key == "Environment":
                pairs = (word.partition("=") for word in _words(value))
                variables = variables | {name: (given, path) for name, _, given in pairs} if value.strip() else {}
    files = host_files(host)
    for path in (path for pattern in patterns for path in sorted(fnmatch.filter(files, pattern))):
        variables |= {name: ("".join(forms), path) for name, *forms in _ASSIGNMENT.findall(_unwrapped(files[path]))}
    return command, variables


def host_files(host: HostFacts) -> Mapping[str, str]:
    """Every text that was read, the kubelet's units included."""
    return {**dict(_unit_files(host)), **host.files, **(host.kubelet.files if host.kubelet else {})}


def deletion(host: HostFacts, flag: Flag, *, restart: bool = False) -> str | None:
    """A command that takes the flag out of its file, where its text is beyond doubt."""
    text, name = host_files(host)[flag.file], f"--{flag.name}"
    written = next((form for form in (f"{name}={flag.value}", f"{name} {flag.value}") if form in text), None)
    if not written or text.count(name) != 1:
        return None
    literal = re.sub(r"[][\\/.*^$]", r"\\\g<0>", written)
    command = f"sed -i {shlex.quote(f's/{literal}//')} {shlex.quote(flag.file)}"
    return f"{command} && {RESTART}" if restart else command


@once_each
def _unit_files(host: HostFacts) -> Sequence[tuple[str, str]]:
    """`systemctl cat` lacks a drop-in that is newer than the last reload, and the kubelet's restart reloads."""
    _, *shown = re.split(r"(?m)^# (/\S+(?:\.service|\.d/\S+\.conf))$", host.kubelet.unit_text if host.kubelet else "")
    texts = dict(zip(shown[::2], shown[1::2], strict=True))
    texts |= {path: text for path, text in host.files.items() if path.startswith(_OWN_UNIT)}
    if not host.has_joined and not any("KUBELET_KUBEADM_ARGS" in text for text in texts.values()):
        texts |= {_OWN_UNIT: "", f"{_OWN_UNIT}.d/10-kubeadm.conf": _TO_COME}
    # Of two files with one name, the later counts: that of /etc.
    named = {path.rpartition("/")[2]: path for path in texts}
    ordered = sorted(named, key=lambda name: (name.endswith(".conf"), name))
    return [(named[name], texts[named[name]]) for name in ordered]


def _unwrapped(text: str) -> str:
    return re.sub(r"(?m)^[ \t]*[#;].*\n?", "", text).replace("\\\n", " ")


@lru_cache
def _directives(text: str) -> Sequence[tuple[str, str]]:
    return re.findall(r"(?m)^[ \t]*(\w+)[ \t]*=[ \t]*(.*)", _unwrapped(text))


@lru_cache
def _words(text: str) -> Sequence[str]:
    try:
        return shlex.split(text)
    except ValueError:
        return text.split()
