"""Probe and plan for 100 SSH hosts with 50 ms of delay, against 10. Each lab node stands for ten hosts."""

import resource
import sys
from pathlib import Path

from tests.bench.cluster import timed
from tests.e2e.driver import Lab
from tests.lab import control, nodes, site

LIMIT = 3


def dry_run(lab, template, count):
    hosts = [f"{{address: 127.0.1.{number}, name: n{number}}}" for number in range(1, count + 1)]
    head, _, rest = template.partition("controlPlanes:")
    listed = f"controlPlanes: [{hosts[0]}]\nworkers: [{', '.join(hosts[1:])}]\n"
    lab.config.write_text(head.replace("user: ops", "user: ops, port: 2200") + listed + rest.split("\n", 2)[2])
    assert len(lab.json("apply", "--dry-run", "--accept-new-host-keys")["steps"][0]["hosts"]) == count
    before = controller_seconds()
    return timed(lab.json, "apply", "--dry-run"), controller_seconds() - before


def controller_seconds():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def measure():
    try:
        lab = Lab(control.up(1, 9, "1.33.4", ("none",)).parent)
        addresses = [host.address for host in nodes.existing()]
        site.serve("relay", 2200, sys.executable, "-P", Path(__file__).with_name("relay.py"), *addresses)
        template = lab.config.read_text()
        (few, few_own), (many, own) = dry_run(lab, template, 10), dry_run(lab, template, 100)
    finally:
        control.down()
    measured = f"the controller's own {own:.1f} s: {own / few_own:.1f} × {few_own:.1f} s"
    measured += f"; in all {many:.1f} s: {many / few:.1f} × {few:.1f} s"
    return [("Probe and plan, 100 hosts at 50 ms", measured, f"its own: {LIMIT} × that for 10", own <= LIMIT * few_own)]
