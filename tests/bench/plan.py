"""Checks and plan for an upgrade of 1,000 nodes and 30,000 pods, against a tenth of that.

The facts are written: a recorded worker, repeated, under a mix of workloads. Each size runs in a process of its own.
"""

import json
import resource
import subprocess
import sys
import time
from collections.abc import Mapping
from pathlib import Path

from bootstrap.checks.topics.drains import drains_would_end
from bootstrap.jobs.check_and_plan import plan_change
from bootstrap.plan.goals import Upgrade
from bootstrap.plan.network import ROUTES
from tests.facts import workloads as written
from tests.facts.recording import Recording, recorded

NODES, PODS_A_NODE, REPLICAS = 1000, 30, 10
ROUNDS, LIMIT, MEMORY_MB, SECONDS = 3, 12, 300, 5
TARGET = "1.34.3"


class _Answers(Mapping):
    """Each host's answer is made as it is read, since a probe does not keep them either."""

    def __init__(self, recorded_hosts, changes, routes):
        self._first, self._worker = json.dumps(recorded_hosts["cp-1"]), json.dumps(recorded_hosts["w-1"])
        self._changes, self._routes = changes, routes

    def __iter__(self):
        return iter(("cp-1", *self._changes))

    def __len__(self):
        return len(self._changes) + 1

    def __getitem__(self, name):
        host = json.loads(self._first if name == "cp-1" else _replaced(self._worker, self._changes[name]))
        if name != "cp-1":
            # The recorded certificate names w-1. Without one, the host's name counts.
            del host["certificates"]["/var/lib/kubelet/pki/kubelet-client-current.pem"]
        if self._routes:
            others = [route for other, route in self._routes.items() if other != name]
            host["files"][ROUTES] = "".join(f"{cidr} {address}\n" for cidr, address in others)
            own = [route for route in json.loads(host["commands"]["routes"]) if route.get("protocol") != "211"]
            added = [{"dst": cidr, "gateway": address, "dev": "eth0", "protocol": "211"} for cidr, address in others]
            host["commands"]["routes"] = json.dumps(own + added)
        return host


def generated(nodes, network="none"):
    recording = recorded("installed")
    names = [f"w-{number}" for number in range(1, nodes)]
    recording.edit("[w-1, w-2]", f"[{', '.join(names)}]")
    recording.edit("name: lab\n", f"name: lab\nnetwork: {network}\n")
    wider = {"10.244.0.0/16": "10.128.0.0/12", "10.244.0.": "10.128.0.", "10.77.0.0/24": "10.77.0.0/16"}
    recording = Recording(**json.loads(_replaced(json.dumps(vars(recording)), wider)))
    node, uuid = json.dumps(recording.cluster["nodes"][1]), recording.hosts["w-1"]["files"]["/etc/machine-id"].strip()
    recording.cluster["nodes"][1:] = []
    changes, routes = {}, {"cp-1": ("10.128.0.0/24", "10.77.0.11")}
    for number, name in enumerate(names, 1):
        high, low = divmod(number, 250)
        address, pods = f"10.77.{high + 1}.{low + 1}", f"10.{128 + (number >> 8)}.{number & 255}."
        changes[name] = {
            "w-1": name,
            "10.77.0.21": address,
            "10.244.2.": pods,
            "02:77:00:00:00:15": f"02:77:00:01:{high:02x}:{low:02x}",
            uuid: f"{number:032x}",
        }
        routes[name] = (f"{pods}0/24", address)
        recording.cluster["nodes"].append(item := json.loads(_replaced(node, changes[name])))
        item["metadata"]["labels"]["zone"] = str(number % 3)
    recording.hosts = _Answers(recording.hosts, changes, dict(sorted(routes.items())) if network == "routed" else {})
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


def _once(nodes, network):
    """CPU seconds, peak MB, and the drain simulation's part of those seconds."""
    change = generated(nodes, network).change(TARGET)
    began = time.process_time()
    plan = plan_change(change, Upgrade(TARGET))
    seconds = time.process_time() - began
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> (20 if sys.platform == "darwin" else 10)
    ids = [step.id for step in plan.steps]
    assert len(ids) > nodes and ids[-1] == "proof" and "network" not in ids, plan.refusals
    began = time.process_time()
    list(drains_would_end(change))
    return seconds, peak, time.process_time() - began


def _apart(nodes, network):
    command = [sys.executable, "-m", "tests.bench.plan", str(nodes), network]
    return json.loads(subprocess.run(command, cwd=Path(__file__).parents[2], check=True, stdout=subprocess.PIPE).stdout)


def measure() -> list[tuple[str, str, str, bool]]:
    rows = []
    for network, named in (("none", ""), ("routed", ", with `routed`")):
        rounds = [(_apart(NODES // 10, network), _apart(NODES, network)) for _ in range(ROUNDS)]
        tenth, whole = map(min, zip(*rounds, strict=True))
        work = f"Checks and plan, 1,000 nodes and 30,000 pods{named}"
        rows += [
            _growth(work, tenth[0], whole[0]),
            (f"{work}: time", f"{whole[0]:.1f} s", f"at most {SECONDS} s", whole[0] <= SECONDS),
            (f"{work}: peak memory", f"{whole[1]} MB", f"at most {MEMORY_MB} MB", whole[1] <= MEMORY_MB),
        ]
    return [*rows, _growth("Drain simulation, 1,000 nodes and 30,000 pods", tenth[2], whole[2])]


def _growth(work, tenth, whole):
    ratio = whole / tenth
    return work, f"{ratio:.1f} × a tenth of it ({whole:.1f} s)", f"at most {LIMIT} ×", ratio <= LIMIT


if __name__ == "__main__":
    print(json.dumps(_once(int(sys.argv[1]), sys.argv[2])))
