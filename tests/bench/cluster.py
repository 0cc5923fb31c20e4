"""Install and upgrade of three nodes, beside plain kubeadm on the same kind of hosts."""

import time

from tests.e2e.driver import Lab
from tests.lab import control, plain

NODES = ("cp-1", "w-1", "w-2")
OLD, NEW = "1.33.4", "1.34.3"


def timed(work, *arguments):
    began = time.monotonic()
    work(*arguments)
    return time.monotonic() - began


def row(work, seconds, baseline, limit):
    measured = f"{seconds:.1f} s: {seconds / baseline:.2f} × {baseline:.0f} s"
    return work, measured, f"{limit} × plain kubeadm", seconds <= limit * baseline


def measure():
    try:
        bundle = control.bundle(OLD, NEW)
        plain.archive(OLD), plain.archive(NEW)
        control.up(1, 2, OLD, bundler=lambda: bundle)
        install, upgrade = timed(plain.install, NODES, OLD), timed(plain.upgrade, NODES, NEW)
        lab = Lab(control.up(1, 2, OLD, bundler=lambda: bundle).parent)
        return [
            row("Install, three nodes", timed(lab.change, "apply"), install, 1.25),
            row("`apply` with nothing to do, against the install", timed(lab.change, "apply"), install, 0.07),
            row(
                "Upgrade dry-run, against the install",
                timed(lab.change, "upgrade", "--to", NEW, "--dry-run"),
                install,
                0.15,
            ),
            row("Upgrade one minor", timed(lab.change, "upgrade", "--to", NEW), upgrade, 1.15),
        ]
    finally:
        control.down()
