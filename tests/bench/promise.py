"""Holds the verdict of `apply --dry-run --rehearse` against what really happens: `python -m tests.bench.promise`.

Each change is judged alone. A blocked one is then run alone, with its blockers waived. Green ones are run a few at a
time, and halved after a failure until one is left. Most of that is waiting, so several clusters share the work. Every
result is saved at once, so the same command goes on.
"""

import argparse
import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from pathlib import Path
from random import Random

from tests.bench.promise_changes import SHARES, Change, draw
from tests.bench.promise_lab import VERSION, Cluster
from tests.e2e.driver import ids
from tests.lab import control
from tests.lab.home import HOME, note

TOGETHER = {"host": 1, "add-on": 2, "control plane": 5, "kubelet": 6, "kube-proxy": 5}
"""In the order of the work. The hosts' states cannot be staged together, and an unknown kind takes minutes."""


def is_false_green(change):
    return change.verdict != "blocked" and change.runs is False


def is_false_blocker(change):
    return change.verdict == "blocked" and change.runs is True


def batches(changes):
    """Those that are left."""
    for group, size in TOGETHER.items():
        left = [change for change in changes if change.group == group and change.runs is None]
        yield from (left[start : start + size] for start in range(0, len(left), size))


def work(cluster, batch):
    """Yields after each result."""
    for change in (change for change in batch if not change.verdict):
        report = cluster.judge(change)
        blockers = [item for item in report["findings"] if item["severity"] == "blocker"]
        assert report["ok"] or blockers, report
        change.verdict, change.blockers = "blocked" if blockers else report["verdict"], ids(report)
        change.said = blockers[0]["message"] if blockers else ", ".join(report["unproven"])
        yield f"{change}: {change.verdict} {change.blockers or ''} {change.said}"
    for change in (change for change in batch if change.verdict == "blocked"):
        cause, change.how = cluster.run([change], change.blockers), "waived"
        if cause is None:
            cause, change.how = cluster.give_to_program(change), "given to the program"
        change.runs, change.cause = not cause, cause
        yield f"{change}, {change.how}: {cause or 'it runs'}"
    # What the verdict left unproven is the likeliest to fail.
    if green := sorted((change for change in batch if change.verdict != "blocked"), key=lambda change: change.verdict):
        yield from _run_together(cluster, green)


def _run_together(cluster, changes):
    cause = cluster.run(changes)
    if cause == "" or len(changes) == 1:
        for change in changes:
            change.runs, change.cause = cause == "", "the run was blocked" if cause is None else cause
            change.how = "run alone" if len(changes) == 1 else f"run as one of {len(changes)}"
        yield f"{'; '.join(map(str, changes))}: {changes[0].cause or 'it runs'}"
    else:
        yield f"one of {len(changes)} fails: {cause}"
        yield from _run_together(cluster, changes[: len(changes) // 2])
        yield from _run_together(cluster, changes[len(changes) // 2 :])


def table(changes):
    yield (
        "| Changes | Drawn | Tried | Proven | Unproven | Blocked | False greens | False blockers |\n" + "|---" * 8 + "|"
    )
    for group in (*SHARES, "all"):
        drawn = [change for change in changes if group in (change.group, "all")]
        tried = [change for change in drawn if change.runs is not None]
        verdicts = (sum(change.verdict == word for change in tried) for word in ("proven", "unproven", "blocked"))
        wrong = (sum(map(test, tried)) for test in (is_false_green, is_false_blocker))
        yield f"| {' | '.join(map(str, (group, len(drawn), len(tried), *verdicts, *wrong)))} |"
    for change in changes:
        if is_false_green(change):
            yield f"\nFalse green ({change.verdict}): {change}: {change.cause}"
        elif is_false_blocker(change):
            yield f"\nFalse blocker ({change.how}): {change}: {', '.join(change.blockers)}: {change.said}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--changes", type=int, default=60)
    parser.add_argument("--clusters", type=int, default=4)
    parser.add_argument("--minutes", type=float, default=float("inf"), help="begin nothing new after this time")
    parser.add_argument("--results", type=Path, help="the file that is gone on from; by default one for each seed")
    given, began = parser.parse_args(), time.monotonic()
    path = given.results or HOME / f"promise-{given.seed}-{given.changes}.json"
    changes = [Change(**saved) for saved in json.loads(path.read_text())] if path.exists() else []
    saving = threading.Lock()

    def take_batches(cluster):
        while left:
            for result in work(cluster, left.pop(0)):
                with saving:
                    path.with_suffix(".new").write_text(json.dumps(list(map(asdict, changes)), indent=1))
                    path.with_suffix(".new").replace(path)
                note(f"{time.monotonic() - began:4.0f} s  {result}")
                if time.monotonic() - began > 60 * given.minutes:
                    return

    try:
        if not changes or any(change.runs is None for change in changes):
            control.up(0, 0, VERSION)
            clusters = [Cluster() for _ in range(given.clusters)]
            changes = changes or draw(Random(given.seed), clusters[0].options(), given.changes)
            left = list(batches(changes))
            with ThreadPoolExecutor(len(clusters)) as pool:
                list(pool.map(take_batches, clusters))
    finally:
        control.down()
        print(*table(changes), f"\nSeed {given.seed}. The results are in {path}.", sep="\n")
    return any(change.runs is None or is_false_green(change) or is_false_blocker(change) for change in changes)


if __name__ == "__main__":
    raise SystemExit(main())
