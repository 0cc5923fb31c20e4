"""Checks and plan for an upgrade of 1,000 nodes and 30,000 pods, against a tenth of that.

The facts are written: a recorded worker, repeated, under a mix of workloads. Each size runs in a process of its own.
"""

import json
import resource
import subprocess
import sys
import time
from pathlib import Path

from bootstrap.plan.goals import Upgrade
from bootstrap.plan.planner import plan_change
from tests.facts import workloads as written
from tests.facts.recording import Recording, recorded

NODES, PODS_A_NODE, REPLICAS = 1000, 30, 10
ROUNDS, LIMIT, MEMORY_MB = 3, 12, 1024
TARGET = "1.34.3"


def generated(nodes):
    recording = recorded("installed")
    names = [f"w-{number}" for number in range(1, nodes)]
    recording.edit("[w-1, w-2]", f"[{', '.join(names)}]")
    # The routed network gives each node a route to every other, so that its facts alone grow with the square.
    recording.edit("name: lab\n", "name: lab\nnetwork: none\n")
    recording = Recording(**json.loads(json.dumps(vars(recording)).replace("10.244.0.0/16", "10.128.0.0/12")))
    host, node = json.dumps(recording.hosts["w-1"]), json.dumps(recording.cluster["nodes"][1])
    uuid = recording.hosts["w-1"]["files"]["/etc/machine-id"].strip()
    recording.hosts = {"cp-1": recording.hosts["cp-1"]}
    recording.cluster["nodes"][1:] = []
    for number, name in enumerate(names, 1):
        high, low = divmod(number, 250)
        changes = {
            "w-1": name,
            "10.77.0.21": f"10.77.{high + 1}.{low + 1}",
            "10.244.2.": f"10.{128 + (number >> 8)}.{number & 255}.",
            "02:77:00:00:00:15": f"02:77:00:01:{high:02x}:{low:02x}",
            uuid: f"{number:032x}",
        }
        recording.hosts[name] = json.loads(_replaced(host, changes))
        # The recorded certificate names w-1. Without one, the host's name counts.
        certificates = recording.hosts[name]["certificates"]
        del certificates["/var/lib/kubelet/pki/kubelet-client-current.pem"]
        recording.cluster["nodes"].append(item := json.loads(_replaced(node, changes)))
        item["metadata"]["labels"]["zone"] = str(number % 3)
    _add_workloads(recording.workloads, names, nodes * PODS_A_NODE)
    return recording


def _replaced(text, changes):
    for old, new in changes.items():
        text = text.replace(old, new)
    return text


def _add_workloads(lists, names, pods):
    for number in range(pods // REPLICAS):
        app, namespace = f"app-{number}", f"team-{number // 20}"
        rules = [
            {"affinity": written.affinity("podAntiAffinity", app)},
            {"topologySpreadConstraints": written.spread(app, "zone", maxSkew=2)},
            {"topologySpreadConstraints": written.spread(app)},
            *[{}] * 7,
        ][number % 10]
        container = {"resources": {"requests": {"cpu": "20m", "memory": "64Mi"}}}
        lists["budgets"].append(written.budget(app, namespace=namespace, maxUnavailable="20%", expected=REPLICAS))
        for replica in range(REPLICAS):
            node = names[(number * REPLICAS + replica) % len(names)]
            if number % 100 == 9:
                rules = {"volumes": written.mounting(claim := f"{app}-{replica}")}
                lists["volumes"].append(written.local_volume(claim, node, namespace))
            lists["pods"].append(written.pod(app, node, replica, namespace=namespace, container=container, **rules))


def _once(nodes):
    """CPU seconds, and peak MB."""
    change = generated(nodes).change(TARGET)
    began = time.process_time()
    plan = plan_change(change, Upgrade(TARGET))
    seconds = time.process_time() - began
    assert len(plan.steps) > nodes, plan.refusals
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> (20 if sys.platform == "darwin" else 10)


def _apart(nodes):
    command = [sys.executable, "-m", "tests.bench.plan", str(nodes)]
    return json.loads(subprocess.run(command, cwd=Path(__file__).parents[2], check=True, stdout=subprocess.PIPE).stdout)


def measure() -> list[tuple[str, str, str, bool]]:
    rounds = [(_apart(NODES // 10), _apart(NODES)) for _ in range(ROUNDS)]
    (tenth, _), (whole, peak) = map(min, zip(*rounds, strict=True))
    work, ratio = "Checks and plan, 1,000 nodes and 30,000 pods", whole / tenth
    return [
        (work, f"{ratio:.1f} × a tenth of it ({whole:.1f} s)", f"at most {LIMIT} ×", ratio <= LIMIT),
        (f"{work}: peak memory", f"{peak} MB", "under 1 GB", peak < MEMORY_MB),
    ]


if __name__ == "__main__":
    print(json.dumps(_once(int(sys.argv[1]))))
