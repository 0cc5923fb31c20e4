"""Install and upgrade of three nodes, beside plain kubeadm on the same kind of hosts. Each is the median of three."""

import statistics
import sys
import time
from pathlib import Path

from tests.e2e.driver import Lab
from tests.lab import control, plain
from tests.lab.home import note

NODES = ("cp-1", "w-1", "w-2")
OLD, NEW = "1.33.4", "1.34.3"
ROUNDS = 3
ROWS = (
    ("Install, three nodes", "install", "install", 1.1),
    ("`apply --dry-run --rehearse` for an install, against the install", "rehearsal", "install", 0.6),
    ("`apply` with nothing to do, against the install", "nothing", "install", 0.05),
    ("Upgrade dry-run, against the install", "dry-run", "install", 0.07),
    ("Upgrade one minor", "upgrade", "upgrade", 0.7),
    ("API downtime in that upgrade", "downtime", "downtime", 0.5),
)
"""The work, its figure, plain kubeadm's figure, and the limit of their ratio."""


def timed(work, *arguments):
    began = time.monotonic()
    work(*arguments)
    return time.monotonic() - began


def timed_upgrade(lab, work, *arguments):
    with lab.start(sys.executable, "-P", Path(__file__).with_name("reader.py"), lab.address("cp-1")) as reader:
        seconds = timed(work, *arguments)
        outages = [round(float(word), 1) for word in reader.communicate()[0].split()]
    return {"upgrade": seconds, "downtime": sum(outages), "outages": outages}


def by_hand(lab):
    return {"install": timed(plain.install, NODES, OLD)} | timed_upgrade(lab, plain.upgrade, NODES, NEW)


def by_kubewright(lab):
    return {
        "rehearsal": timed(lab.change, "apply", "--dry-run", "--rehearse"),
        "install": timed(lab.change, "apply"),
        "nothing": timed(lab.change, "apply"),
        "dry-run": timed(lab.change, "upgrade", "--to", NEW, "--dry-run"),
    } | timed_upgrade(lab, lab.change, "upgrade", "--to", NEW)


def measure():
    rounds = {by_hand: [], by_kubewright: []}
    try:
        bundle = control.bundle(OLD, NEW)
        plain.archive(OLD), plain.archive(NEW)
        for side in [*rounds] * ROUNDS:
            rounds[side].append(side(Lab(control.up(1, 2, OLD, bundler=lambda: bundle).parent, rehearses=True)))
            note(f"{side.__name__}: {rounds[side][-1]}")
    finally:
        control.down()
    for work, ours, theirs, limit in ROWS:
        seconds = statistics.median(figures[ours] for figures in rounds[by_kubewright])
        baseline = statistics.median(figures[theirs] for figures in rounds[by_hand])
        measured = f"{seconds:.1f} s: {seconds / baseline:.2f} × {baseline:.0f} s"
        yield work, measured, f"{limit} × plain kubeadm", seconds <= limit * baseline
