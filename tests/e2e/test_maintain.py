"""`maintain`, with hooks and a gate on container nodes, and with a reboot of a machine that has its own kernel."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta

import pytest

from tests.bench.availability import answers, start_client
from tests.e2e.driver import eventually, ids
from tests.lab import nodes

pytestmark = [pytest.mark.lab, pytest.mark.slow]

COMMAND = (
    """echo '{{ 7 * 7 }} $$ %n' "it's $KUBEWRIGHT_NODE" >> /var/tmp/patched;"""
    " if [ -e /var/tmp/broken ]; then echo the mirror is down; exit 7; fi"
)
UPGRADE = """\
name: lab
upgrade:
  hooks:
    beforeDrain: [{run: 'echo before ${KUBEWRIGHT_NODE} >> hooked', runOn: controller}]
    afterDrain: [{run: 'echo after $KUBEWRIGHT_NODE >> /var/tmp/hooked'}]
    beforeUncordon: [{run: 'echo back >> /var/tmp/hooked'}]
  waitFor: [{resource: configmaps, namespace: default, name: storage, jsonPath: .data.health, equals: ok}]
"""
BOOT_ID = "cat /proc/sys/kernel/random/boot_id"


def cordoned(lab):
    return [node["metadata"]["name"] for node in lab.get("nodes")["items"] if node["spec"].get("unschedulable")]


def clean(lab):
    for node in ("w-1", "w-2"):
        lab.ssh(node, "rm -f /var/tmp/patched /var/tmp/broken /var/tmp/hooked")
        patch = {"metadata": {"annotations": {"kubewright/cordoned": None}}, "spec": {"unschedulable": None}}
        lab.kubectl("patch", "node", node, "--type=merge", f"--patch={json.dumps(patch)}")
    lab.kubectl("delete", "configmap", "storage", "--ignore-not-found")
    (lab.folder / "hooked").unlink(missing_ok=True)
    lab.kubectl("rollout", "status", "deployment/web", "--timeout=120s")


def test_a_failed_command_leaves_its_node_cordoned_and_the_same_command_goes_on_from_there(cluster):
    maintain = ("maintain", "--nodes", "w-1,w-2", "--run", COMMAND)
    cluster.ssh("w-2", "touch /var/tmp/broken")
    try:
        done = cluster.kubewright(*maintain, "--yes", "-o", "json", check=False)
        assert done.returncode == 1, done.stdout + done.stderr
        (failure,) = json.loads(done.stdout)["failures"]
        assert "exited with 7 on w-2" in failure["cause"] and "the mirror is down" in failure["cause"]
        assert failure["state"].startswith("w-2 stays cordoned") and cordoned(cluster) == ["w-2"]
        cluster.ssh("w-2", "rm /var/tmp/broken")
        assert [step["id"] for step in cluster.change(*maintain)["steps"]] == ["maintain-w-2", "finish"]
        assert cordoned(cluster) == []
        for node, times in (("w-1", 1), ("w-2", 2)):
            assert cluster.ssh(node, "cat /var/tmp/patched").stdout == f"{{{{ 7 * 7 }}}} $$ %n it's {node}\n" * times
            assert "maintain" not in cluster.ssh(node, "cat /var/lib/kubewright/state.json").stdout
    finally:
        clean(cluster)


def test_hooks_run_around_the_drain_once_the_gate_is_open(cluster):
    maintain = ("maintain", "--nodes", "w-1", "--run", "echo command >> /var/tmp/hooked")
    cluster.edit("name: lab\n", UPGRADE)
    try:
        assert ids(cluster.json(*maintain, "--dry-run")) == ["gate-unreadable"]
        cluster.kubectl("create", "configmap", "storage", "--from-literal=health=degraded")
        assert ids(cluster.json(*maintain, "--dry-run")) == ["gate-closed"]
        cluster.kubectl("patch", "configmap", "storage", '--patch={"data": {"health": "ok"}}')
        cluster.change(*maintain)
        assert (cluster.folder / "hooked").read_text() == "before w-1\n"
        assert cluster.ssh("w-1", "cat /var/tmp/hooked").stdout == "after w-1\ncommand\nback\n"
        assert cordoned(cluster) == []
    finally:
        clean(cluster)


def test_an_upgrade_waits_for_a_longer_window_and_then_runs_the_hooks_for_every_node(last_use_of_cluster):
    lab, upgrade = last_use_of_cluster, ("upgrade", "--to", "1.34.3")
    lab.edit("name: lab\n", UPGRADE)
    lab.kubectl("create", "configmap", "storage", "--from-literal=health=ok")
    soon = f"{datetime.now() + timedelta(minutes=3):%H:%M}"
    assert lab.kubewright(*upgrade, "--until", soon, "--yes", check=False).returncode == 130
    assert (lab.versions(), cordoned(lab)) == ({"v1.33.4"}, [])
    lab.change(*upgrade)
    assert (lab.folder / "hooked").read_text() == "before w-1\nbefore w-2\nbefore cp-1\n"
    assert (lab.versions(), lab.ssh("cp-1", "cat /var/tmp/hooked").stdout) == ({"v1.34.3"}, "after cp-1\nback\n")


def test_a_machine_really_reboots_and_a_service_loses_no_request(new_lab):
    lab = new_lab(1, 2, runtimes=("containerd",), machines={"w-1": "stock"})
    lab.change("apply")
    lab.deploy_web()
    assert {pod["spec"]["nodeName"] for pod in lab.get("pods")["items"]} == {"w-1", "w-2"}
    eventually(lab.web_answers)
    start_client(lab, "cp-1", "service", f"http://{lab.get('service', 'web')['spec']['clusterIP']}")
    began = time.time()
    machine, before = nodes.named("w-1"), lab.ssh("w-1", BOOT_ID).stdout
    console = machine.folder / "console.log"
    seen = console.stat().st_size
    with ThreadPoolExecutor() as pool:
        roll = pool.submit(lab.change, "maintain", "--nodes", "w-1", "--reboot", "always")
        while not roll.done() and lab.ssh("w-1", BOOT_ID, check=False).stdout == before:
            time.sleep(1)
        assert not roll.done(), roll.result()
        assert cordoned(lab) == ["w-1"]
        # sshd ends before the disk is unmounted. User-mode Linux may not come back by itself.
        deadline = time.monotonic() + 120
        while b"Restarting system" not in console.read_bytes()[seen:] and time.monotonic() < deadline:
            time.sleep(0.2)
        if lab.ssh("w-1", BOOT_ID, check=False).returncode:
            machine.power_off()
            machine.power_on()
        assert ids(roll.result()) == []
    after = lab.ssh("w-1", BOOT_ID).stdout
    assert after != before and lab.get("node", "w-1")["status"]["nodeInfo"]["bootID"] == after.strip()
    assert cordoned(lab) == []
    served = [ok for *_, ok in answers(lab, "cp-1", "service", began)]
    print(f"{sum(served)} of {len(served)} requests were answered")
    assert len(served) > 100 and all(served)
