"""The command line that does what an operator has chosen by hand."""

import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import assert_never

from bootstrap.core.findings import Finding, Severity, is_named_by
from bootstrap.plan import goals

REHEARSAL = {True: ["--rehearse"], False: ["--no-rehearse"], None: []}


def command_line(
    goal: goals.Goal, file: Path, ignore: Sequence[str] = (), offline: bool = False, bases: Sequence[Path] = ()
) -> str:
    waivers = [f"--ignore={waiver}" for waiver in ignore]
    files = [word for path in (*bases, file) for word in ("-f", str(path))]
    return shlex.join(["kubewright", *_words(goal), *files, *["--offline"] * offline, *waivers, "--yes"])


def waiver_of(finding: Finding) -> str:
    """The narrowest `--ignore` that lifts it."""
    place = finding.object or finding.host
    return f"{finding.id}:{place}" if place else finding.id


def futile_waivers(findings: Sequence[Finding], waivers: Sequence[str]) -> list[str]:
    """Those whose finding stands all the same, in a plan that was made with them."""
    standing = [item for item in findings if item.severity is not Severity.INFO]
    return [waiver for waiver in waivers if any(is_named_by(item, [waiver]) for item in standing)]


def _words(goal: goals.Goal) -> list[str]:
    match goal:
        case goals.Apply():
            return ["apply", *["--prune"] * goal.prune, *REHEARSAL[goal.rehearse]]
        case goals.Upgrade():
            words = ["upgrade", *(["--to", goal.to] if goal.to else []), *(f"--cve={id}" for id in goal.cves)]
            if goal.only_workers is not None:
                words.append(f"--nodes={','.join(goal.only_workers)}" if goal.only_workers else "--control-plane-only")
            words += _options(reboot=goal.reboot, until=f"{goal.until:%H:%M}" if goal.until else None)
            return words + REHEARSAL[goal.rehearse]
        case goals.Maintain():
            return ["maintain", *_options(nodes=",".join(goal.nodes or ()), run=goal.run, reboot=goal.reboot)]
        case goals.Reset():
            return ["reset"]
        case goals.Remove():
            return ["remove", goal.node]
        case goals.Backup():
            return ["backup", *(["--out", str(goal.path)] if goal.path else [])]
        case goals.Restore() | goals.VerifyBackup():
            words = ["restore"] if isinstance(goal, goals.Restore) else ["backup", "verify"]
            return [*words, str(goal.path), *(f"--identity={path}" for path in goal.identities)]
        case goals.RenewCertificates():
            return ["certs", "--renew"]
        case goals.RotateKey():
            return ["rotate-key"]
        case _:
            assert_never(goal)


def _options(**values: str | None) -> list[str]:
    return [f"--{name}={value}" for name, value in values.items() if value]
