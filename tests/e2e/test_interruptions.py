"""A run is cut short during an init, a join, a control-plane upgrade and a drain. The same command finishes it."""

import os
import signal
import tempfile

import pytest

from tests.e2e.driver import eventually, ids
from tests.lab.node import Node

pytestmark = [pytest.mark.lab, pytest.mark.slow]

CUT = "table inet cut { chain in { type filter hook input priority -10; tcp dport 22 reject with tcp reset; }; }"
UPGRADE = ("upgrade", "--to", "1.34.3")
MOMENTS = [
    (("apply",), "cp-1", "test -e /etc/kubernetes/manifests/etcd.yaml"),
    (("apply",), "w-1", "test -e /etc/kubernetes/pki/ca.crt"),
    (UPGRADE, "cp-1", "grep -q v1.34.3 /etc/kubernetes/manifests/kube-apiserver.yaml"),
    (UPGRADE, "cp-1", "pgrep -f '[d]rain w-1'"),
]


def kill_controller(lab, process, node):
    os.kill(process.pid, signal.SIGKILL)


def cut_ssh(lab, process, node):
    lab.ssh(node, "nft --file -", input=CUT)
    process.wait(400)
    lab.ssh(node, "nft delete table inet cut")


def restart_node(lab, process, node):
    Node(node).stop()
    Node(node).start()


def fresh_controller():
    return {"XDG_STATE_HOME": tempfile.mkdtemp(prefix="fresh-", dir=Node("cp-1").folder.parent.parent)}


@pytest.mark.parametrize("interrupt", [kill_controller, cut_ssh, restart_node])
def test_the_same_command_finishes_an_interrupted_run(new_lab, interrupt):
    lab = new_lab(1, 1)
    for number, (command, node, moment) in enumerate(MOMENTS):
        if number == 2:
            lab.change("apply", env=fresh_controller())
            assert lab.versions() == {"v1.33.4"}
            lab.deploy_web()
            lab.kubectl("delete", "poddisruptionbudget", "web")
        with (lab.folder / f"run-{number}.log").open("w+") as log:
            process = lab.start("kubewright", *command, "--yes", env=fresh_controller(), stdout=log, stderr=log)
            while lab.ssh(node, f'timeout 2 sh -c "until {moment}; do sleep 0.05; done"', check=False).returncode:
                assert process.poll() is None, log.seek(0) or log.read()
            interrupt(lab, process, node)
            process.communicate(timeout=400)
            assert process.returncode in (1, -signal.SIGKILL), log.seek(0) or log.read()
        eventually(lambda: "lock-held" not in ids(lab.json("apply", "--dry-run")))
    lab.change(*UPGRADE, env=fresh_controller())
    assert lab.versions() == {"v1.34.3"}
    assert "SchedulingDisabled" not in lab.kubectl("get", "nodes").stdout
    eventually(lab.web_answers)
