"""What clients see while three control planes and two workers go up one minor."""

import base64
import itertools
import re
import time
from pathlib import Path

from tests.e2e.driver import Lab, eventually
from tests.lab import control
from tests.lab.home import note

WORKERS = ("w-1", "w-2")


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
    lab.change("upgrade", "--to", "1.34.3")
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
    return [
        (
            f"Failed requests to a Service, over an upgrade of {ended - began:.0f} s",
            f"{failed} of {len(served)}",
            "0",
            not failed,
        ),
        ("Longest gap at the API endpoint, from a worker", f"{gap:.1f} s", "5 s", gap <= 5),
        ("Acknowledged writes lost", f"{lost} of {len(acknowledged)}", "0", not lost),
    ]


def measure():
    try:
        lab = Lab(control.up(3, 2, "1.33.4", bundler=lambda: control.bundle("1.33.4", "1.34.3")).parent)
        lab.change("apply")
        return under_load(lab)
    finally:
        control.down()
