"""All that can be found with no host: the file's own faults, and what it needs of this machine."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import date

from bootstrap.checks.config.pod_network import network_chart_findings
from bootstrap.checks.config.validate import check_spec, version_file
from bootstrap.config.cluster import Mirrors
from bootstrap.config.recipients import recipients_of
from bootstrap.config.spec import Spec
from bootstrap.core.findings import Blocked, Finding, Severity, finding, waive
from bootstrap.knowledge.base import Knowledge
from bootstrap.knowledge.support import newer_than_data


def findings_without_hosts(
    spec: Spec, read: Iterable[Finding], knowledge: Knowledge, waivers: Iterable[str] = ()
) -> list[Finding]:
    """In the order of the file's lines. `read` is what reading the file found."""
    waivable = [
        *spec.findings,
        *check_spec(spec, spec.version, knowledge, date.today()),
        *network_chart_findings(spec),
        *_missing_files(spec),
        *_lacking_secrets(spec),
        *_faulty_recipients(spec),
    ]
    if spec.version and spec.version.branch <= knowledge.newest_minor:
        waivable += (replace(problem, file=version_file(spec)) for problem in newer_than_data(knowledge, spec.version))
    # No waiver lifts a fault that keeps the file from being read.
    findings = [problem for problem in read if problem.severity is Severity.BLOCKER]
    findings += waive(waivable, [*waivers, *(spec.declared_cluster.ignore if spec.declared_cluster else ())])
    return spec.in_order(findings)


def _missing_files(spec: Spec) -> Iterator[Finding]:
    """Only a warning: the file may be checked on another machine than the one that applies it."""
    mirrors = spec.declared_cluster.mirrors if spec.declared_cluster else Mirrors()
    for name, path in (("caFile", mirrors.ca_file), ("authFile", mirrors.auth_file)):
        if path and not os.access(path, os.R_OK):
            message = f"`mirrors.{name}` names {path}, which is missing or unreadable on this machine"
            fix = "correct the path, which starts from the config file's folder, or put the file there"
            yield finding("config-file-missing", message, fix, **spec.at("Cluster", "mirrors", name))


def _lacking_secrets(spec: Spec) -> Iterator[Finding]:
    """Only a warning: a merge request's job should not have them."""
    for problem in filter(None, (secret.unavailable for secret in spec.secrets)):
        message = f"{problem.message}, so its value is not checked; `apply` needs it"
        yield replace(problem, severity=Severity.WARNING, message=message)


def _faulty_recipients(spec: Spec) -> Iterator[Finding]:
    try:
        recipients_of(spec)
    except Blocked as blocked:
        yield from blocked.findings
