"""What clients see while three control planes and their workers go up one minor, and what that costs the controller."""

import base64
import itertools
import re
import time
from functools import cache
from pathlib import Path
from types import SimpleNamespace

from tests.bench.cluster import NEW, OLD, timed
from tests.bench.hosts import controller_seconds
from tests.e2e.driver import Lab, eventually
from tests.lab import control, site
from tests.lab.home import note, sh

WORKERS = ("w-1", "w-2")
COUNTERS = """
table inet cost {
    chain sent {
        type filter hook output priority 0
        tcp dport 22 counter comment "traffic"
        tcp dport 22 ip daddr > 10.77.0.20 counter comment "to workers"
    }
}
"""


def start_client(lab, node, kind, target):
    lab.ssh(node, "cat > /var/client.py", input=Path(__file__).with_name("client.py").read_text())
    lab.ssh(
        node,
        f"systemd-run -u {kind}-client -p StandardOutput=append:/var/{kind}.log python3 /var/client.py {kind} {target}",
    )


def answers(lab, node, kind, began):
    lines = lab.ssh(node, f"systemctl stop {kind}-client; cat /var/{kind}.log").stdout.splitlines()
    if failed := [line for line in lines if not line.endswith(" ok")]:
        note(f"{node}, {kind}: {len(failed)} failed, first {failed[:5]}; the run began at {began:.0f}")
    return [(float(at), number, outcome == "ok") for at, number, outcome in (line.split(" ", 2) for line in lines)]


def under_load(lab):
    lab.deploy_web()
    eventually(lab.web_answers)
    admin = re.findall(r"client-\S+-data: (\S+)", lab.ssh("cp-1", "cat /etc/kubernetes/admin.conf").stdout)
    start_client(lab, "cp-1", "service", f"http://{lab.get('service', 'web')['spec']['clusterIP']}")
    for node in WORKERS:
        lab.ssh(node, "cat > /var/admin.pem", input=b"".join(map(base64.b64decode, admin)).decode())
        start_client(lab, node, "api", node)
    began = time.time()
    cost = cost_of(lab, "upgrade", "--to", NEW)
    ended = time.time()
    served, written = (
        answers(lab, "cp-1", "service", began),
        {node: answers(lab, node, "api", began) for node in WORKERS},
    )
    stored = set(lab.kubectl("get", "configmaps", "--output=name").stdout.split())
    acknowledged = {f"configmap/{node}-{number}" for node in WORKERS for _, number, ok in written[node] if ok}
    # Stricter than the target: each worker's own drain is counted too.
    successes = ([began, *sorted(at for at, _, ok in written[node] if ok and at > began), ended] for node in WORKERS)
    gap = max(after - before for times in successes for before, after in itertools.pairwise(times))
    failed, lost = sum(not ok for *_, ok in served), len(acknowledged - stored)
    return cost, [
        (
            f"Failed requests to a Service, over an upgrade of {ended - began:.0f} s",
            f"{failed} of {len(served)}",
            "0",
            not failed,
        ),
        ("Longest gap at the API endpoint, from a worker", f"{gap:.1f} s", "5 s", gap <= 5),
        ("Acknowledged writes lost", f"{lost} of {len(acknowledged)}", "0", not lost),
    ]


def cost_of(lab, *command):
    """To the controller. The traffic is all that it sends over SSH."""
    nft = ("ip", "netns", "exec", site.NAMESPACE, "nft")
    sh(*nft, "--file", "-", input=COUNTERS)
    before = controller_seconds()
    cost = {"whole time": timed(lab.change, *command), "CPU time": controller_seconds() - before}
    counted = re.findall(r'bytes (\d+) comment "(.+)"', sh(*nft, "list", "table", "inet", "cost"))
    sh(*nft, "delete", "table", "inet", "cost")
    cost |= {name: int(count) / 1e6 for count, name in counted}
    note(f"{command[0]}: {cost}")
    return cost


@cache
def run(workers):
    """After the canary all other workers are drained at once, but for one that keeps the Service's pods."""
    try:
        lab = Lab(control.up(3, workers, OLD, bundler=lambda: control.bundle(OLD, NEW, workers=workers)).parent, True)
        lab.edit("name: lab\n", f"name: lab\nupgrade: {{maxUnavailable: {max(1, workers - 2)}}}\n")
        install = cost_of(lab, "apply")
        for node in ("cp-1", "cp-2", "cp-3"):
            # Fewer than the drains that each then takes at once.
            lab.ssh(node, "echo MaxSessions 3 > /etc/ssh/sshd_config.d/few.conf; systemctl reload ssh")
        upgrade, rows = under_load(lab)
        return SimpleNamespace(costs={"Install": install, "Upgrade": upgrade}, under_load=rows)
    finally:
        control.down()


def measure():
    return run(len(WORKERS)).under_load
