"""One flag, against the names and types that the component's binary has."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from bootstrap.config.faults import closest, shown
from bootstrap.config.flags import BOOLEANS, Flag
from bootstrap.config.tables import structures
from bootstrap.config.values import FORMS, WHOLE_NUMBERS, Form, is_ip
from bootstrap.core.findings import Finding, Severity, finding
from bootstrap.core.versions import Minor
from bootstrap.knowledge.base import Knowledge
from bootstrap.knowledge.component_options import ADMISSION_PLUGIN, CIPHER_SUITE, COMPONENTS, options_of
from bootstrap.model.host.kubelet_command import stray_word


def go_integer(text: str) -> int | None:
    """Go takes a leading 0 for octal."""
    try:
        return (
            int(re.sub(r"^([-+]?)0(?=[0-9_])", r"\g<1>0o", text), 0) if re.fullmatch(r"[-+]?\w+", text, re.A) else None
        )
    except ValueError:
        return None


def _whole_number(values: range) -> Form:
    def fits(text: str) -> bool:
        return (number := go_integer(text)) is not None and number in values

    return Form("a whole number", fits, f"write digits alone, with no unit, from {values[0]} to {values[-1]}")


def _is_port_range(text: str) -> bool:
    match = re.fullmatch(r"\s*(?:([0-9]{1,5})(?:([-+])([0-9]{1,5}))?)?\s*", text)
    first, more = (int(match[group] or 0) if match else 0 for group in (1, 3))
    return match is not None and first <= (more if match[2] == "-" else first + more) < 2**16


def _one_of(*values: str) -> Form:
    return Form(f"one of {', '.join(filter(None, values))}", values.__contains__, "use one of those values")


_BY_TYPE = {
    "bool": Form("true or false", BOOLEANS.__contains__, 'write "true" or "false"'),
    "duration": FORMS["duration"],
    "float": Form(
        "a number", re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?").fullmatch, "write 0.5 or 20"
    ),
    "int32": _whole_number(WHOLE_NUMBERS["int32"]),
    "int64": _whole_number(WHOLE_NUMBERS["int64"]),
    "uint": _whole_number(range(2**64)),
    "ip": replace(FORMS["ip"], fits=lambda text: not text or is_ip(text.strip())),
    "portRange": Form("a range of ports", _is_port_range, "write it like 30000-32767"),
    "quantity": FORMS["size"],
}
_BY_NAME = {
    "audit-log-format": _one_of("json", "legacy"),
    "audit-log-mode": _one_of("batch", "blocking", "blocking-strict"),
    "audit-webhook-mode": _one_of("batch", "blocking", "blocking-strict"),
    "endpoint-reconciler-type": _one_of("lease", "master-count", "none"),
    "logging-format": _one_of("text", "json"),
    "storage-backend": _one_of("", "etcd3"),
    "tls-min-version": _one_of("", "VersionTLS10", "VersionTLS11", "VersionTLS12", "VersionTLS13"),
    "v": _whole_number(range(2**31)),
}


def kubelet_field(flag: str) -> str | None:
    """The top-level field of the KubeletConfiguration that this flag of the kubelet overrides."""
    if not (option := options_of("kubelet").by_name.get(flag)):
        return None
    names = (name for name in structures()["KubeletConfiguration"] if name.lower() == flag.replace("-", ""))
    return option.field or next(names, None)


def _form(component: str, flag: str) -> Form | None:
    field = kubelet_field(flag) if component == "kubelet" else None
    type_ = structures()["KubeletConfiguration"][field].type if field else options_of(component).by_name[flag].type
    return _BY_NAME.get(flag) or _BY_TYPE.get("int32" if type_ == "port" else type_)


def flag_findings(component: str, flag: Flag, minor: Minor, knowledge: Knowledge) -> Iterator[Finding]:
    options = options_of(component)
    if not options.by_name:
        return
    if flag.name not in options.taken_by(minor):
        cause, fix = _why_unknown(component, flag.name, minor)
        problem = finding(
            "flag-unknown", f"{component} {minor} has no flag --{shown(flag.name)}{cause}", fix, **flag.at_name
        )
        yield _if_absent(problem, component, flag.name, minor)
        return
    form = _form(component, flag.name)
    if form and not form.fits(flag.value):
        given = f"`{shown(flag.value)}`" if flag.value else "an empty value"
        message = f"{component} will not start: --{flag.name} takes {form.name}, not {given}"
        problem = finding("flag-bad-value", message, form.fix, **flag.at_value)
        yield problem if options.covers(minor) else _doubtful(problem)
    elif component == "kubelet" and stray_word(f"--{flag.name}={flag.value}"):
        message = f"kubelet will not start: systemd splits the value of --{flag.name} at its space"
        yield finding("flag-bad-value", message, "write it without spaces", **flag.at_value)
    elif flag.name == "tls-cipher-suites":
        yield from cipher_findings(component, flag.entries, minor, flag.at_value)
    elif flag.name in ("enable-admission-plugins", "disable-admission-plugins", "admission-control"):
        # One that is known to be removed has a finding that names its replacement.
        for plugin in (name for name in flag.entries if name.strip() not in knowledge.rows("plugins")):
            if plugin not in options_of(ADMISSION_PLUGIN).taken_by(minor):
                cause, fix = _why_unknown(ADMISSION_PLUGIN, plugin, minor)
                message = f"{component} {minor} has no admission plugin `{shown(plugin)}`{cause}"
                problem = finding("admission-plugin-unknown", message, fix, **flag.at_value)
                yield _if_absent(problem, ADMISSION_PLUGIN, plugin, minor)


def cipher_findings(component: str, suites: Sequence[str], minor: Minor, place: dict[str, Any]) -> Iterator[Finding]:
    known = options_of(CIPHER_SUITE).taken_by(minor)
    for suite in (name for name in suites if name not in known):
        message = f"{component} {minor} has no cipher suite `{shown(suite)}`: it takes Go's names, not OpenSSL's"
        guess = closest(suite.replace("-", "_").replace("AES", "WITH_AES_").replace("WITH_WITH_", "WITH_"), known, 0.7)
        fix = f"did you mean `{guess}`?" if guess else "use the names that `kube-apiserver --help` lists"
        yield _if_absent(finding("cipher-suite-unknown", message, fix, **place), CIPHER_SUITE, suite, minor)


def _why_unknown(owner: str, name: str, minor: Minor) -> tuple[str, str]:
    options = options_of(owner)
    if option := options.by_name.get(name):
        if minor < option.first:
            return f": it comes in {option.first}", "remove it until then"
        return f": the last release with it is {option.last}", "remove it"
    if name != name.strip():
        return "", "remove the spaces beside the commas"
    guess = closest(name, options.taken_by(minor), 0.75)
    return "", f"did you mean `{guess}`?" if guess else "remove it, or move it to the component that has it"


def _if_absent(problem: Finding, owner: str, name: str, minor: Minor) -> Finding:
    """No list has every hidden flag, so a name that is merely not listed is only a warning."""
    options = options_of(owner)
    if name in options.by_name:
        certain = options.printed_by(minor)
    else:
        mistyped = closest(name, options.taken_by(minor), 0.92) or (owner == CIPHER_SUITE and name[:4] != "TLS_")
        refused = owner not in COMPONENTS or any(name in options_of(other).taken_by(minor) for other in COMPONENTS)
        certain = (bool(mistyped) and options.covers(minor)) or (refused and options.printed_by(minor))
    return problem if certain else _doubtful(problem)


def _doubtful(problem: Finding) -> Finding:
    message = f"{problem.message} (as far as is known: the lists for this release may not be complete)"
    return replace(problem, severity=Severity.WARNING, message=message)
