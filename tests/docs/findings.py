"""The page of finding ids: what each means, and how it was proven."""

import ast
import re
from collections import Counter

from bootstrap.core.findings import Severity
from tests.checks.test_fixes import CASES
from tests.docs.pages import ROOT, anchor, page, table
from tests.docs.sources import UNKNOWN, sites
from tests.e2e.test_faults import FAULTS

TESTS = ROOT / "tests"
SECTIONS = {
    "The config file": ("bootstrap/config/", "bootstrap/checks/config"),
    "SSH and the probe": ("bootstrap/probe/",),
    "Hosts and the cluster": ("bootstrap/checks/", "bootstrap/plan/runtimes/"),
    "Releases and CVEs": ("bootstrap/knowledge/",),
    "Scans": ("bootstrap/scan/",),
    "Bundles, downloads and pulls": ("bootstrap/artifacts/",),
    "Runs and recovery": ("",),
}
"""By the start of a source file's path. The first that fits takes it."""
INTRODUCTION = """\
A finding names a cause, a place and a fix. A `blocker` stops the command with exit code 3; a `warning` or an `info`
does not. Where two are listed, it depends on whether this run would be harmed. Ids are stable.

`--ignore ID`, `--ignore ID:HOST-OR-OBJECT` or `ignore:` in the `Cluster` document waives a finding, which then stays in
the report as a note. No waiver lifts one that leaves no sound plan, such as an unreachable host or a damaged bundle.

Words in quotes are the finding's own, with … where its values go. Each id is listed with its strongest proof;
[Limits](limits.md) says which of the lab's scenarios have run."""
PROOFS = {
    "harm": "As `fault`; and with the finding waived, the run really fails or loses the setting.",
    "fault": "The fault matrix stages it on real nodes: the dry-run names it, and is green once its fix is done.",
    "lab": "Another scenario for the [lab](lab.md) asserts it on real nodes.",
    "facts": "Written into recorded facts, it is named; the plan is green once they are as its fix leaves them.",
    "test": "Another test names it: from recorded or written facts, files, or servers on loopback.",
    "not tested": "No test names it.",
}


def findings_page():
    by_id, sections, proof = {}, {title: [] for title in SECTIONS}, proofs()
    for site in sites():
        by_id.setdefault(site.id, []).append(site)
    sharing = Counter(text for text, _ in {(text, s.id) for s in sites() for text in (s.reason, s.message)})
    for id, found in sorted(by_id.items()):
        severities = ", ".join(each for each in Severity if any(each in site.severities for site in found))
        title = next(title for title, starts in SECTIONS.items() if found[0].file.as_posix().startswith(starts))
        sections[title].append((f"`{id}`", severities, _explanation(found, sharing), proof[id]))
    counts = Counter(proof.values())
    blocks = [
        table(("Proven by", "Ids", "Meaning"), [(name, str(counts[name]), text) for name, text in PROOFS.items()]),
        "\n".join(f"- [{title}](#{anchor(title)})" for title in sections),
    ]
    for title, rows in sections.items():
        blocks += [f"## {title}", table(("Id", "Severity", "Meaning", "Proven by"), rows)]
    return page("# Findings", INTRODUCTION, *blocks)


def proofs():
    files = [path for path in TESTS.rglob("*.py") if path.relative_to(TESTS).parts[0] not in ("docs", "bench", "lab")]
    in_lab = {text for path in files if path.is_relative_to(TESTS / "e2e") for text in _strings(path)}
    elsewhere = {name for path in files if not path.is_relative_to(TESTS / "e2e") for name in _names(_strings(path))}
    proven = {
        "harm": {fault.finding for fault in FAULTS if fault.stops or fault.stops_drain or fault.holds},
        "fault": {fault.finding for fault in FAULTS},
        "lab": in_lab,
        "facts": {case.id for case in CASES.values()},
        "test": elsewhere,
    }
    return {s.id: next((kind for kind, ids in proven.items() if s.id in ids), "not tested") for s in sites()}


def _strings(path):
    nodes = ast.walk(ast.parse(path.read_text()))
    return {node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)}


def _names(strings):
    """A table of cases may hold several ids in one string, or only their ends, as for f"pull-{cause}"."""
    starts = [text for text in strings if re.fullmatch("[a-z]+-", text)]
    within = (word for text in strings for word in re.findall(r"\w+(?:-\w+)+", text))
    return {*strings, *within, *(start + text for start in starts for text in strings)}


def _explanation(found, sharing):
    """Where a docstring covers several ids, their messages tell them apart; where a message does, their fixes."""
    parts = [site.reason for site in found]
    for site in (site for site in found if not site.reason or sharing[site.reason] > 1):
        parts += [f"“{site.message}”"] * (site.message != UNKNOWN)
        parts += [f"Fix: “{site.fix}”"] * (sharing[site.message] > 1 and site.fix != UNKNOWN)
    return " ".join(dict.fromkeys(filter(None, parts)))
