"""A run is cut short during an init, a join, a control-plane upgrade and a drain. The same command finishes it."""

import os
import signal
import tempfile

import pytest

from tests.e2e.driver import eventually, ids
from tests.lab.node import Node

pytestmark = [pytest.mark.lab, pytest.mark.slow]

CUT = "table inet cut { chain in { type filter hook input priority -10; tcp dport 22 reject with tcp reset; }; }"


def kill_controller(lab, process, node):
    os.kill(process.pid, signal.SIGKILL)


def cut_ssh(lab, process, node):
    lab.ssh(node, "nft --file -", input=CUT)
    process.wait(400)
    lab.ssh(node, "nft delete table inet cut")


def restart_node(lab, process, node):
    Node(node).stop()
    Node(node).start()


WAYS = (kill_controller, cut_ssh, restart_node)


def fresh_controller():
    return {"XDG_STATE_HOME": tempfile.mkdtemp(prefix="fresh-", dir=Node("cp-1").folder.parent.parent)}


def interrupted(lab, command, interrupt, node, moment):
    with tempfile.TemporaryFile("w+") as log:
        process = lab.start("kubewright", *command, "--yes", env=fresh_controller(), stdout=log, stderr=log)
        while lab.ssh(node, f'timeout 2 sh -c "until {moment}; do sleep 0.1; done"', check=False).returncode:
            assert process.poll() is None, log.seek(0) or log.read()
        interrupt(lab, process, node)
        process.communicate(timeout=400)
        assert process.returncode in (1, -signal.SIGKILL), log.seek(0) or log.read()
    eventually(lambda: "lock-held" not in ids(lab.json("reset", "--dry-run")))


@pytest.mark.parametrize("interrupt", WAYS)
def test_the_same_command_finishes_an_interrupted_init_and_join(new_lab, interrupt):
    lab = new_lab(1, 1)
    interrupted(lab, ["apply"], interrupt, "cp-1", "test -e /etc/kubernetes/manifests/etcd.yaml")
    interrupted(lab, ["apply"], interrupt, "w-1", "test -e /etc/kubernetes/pki/ca.crt")
    lab.change("apply", env=fresh_controller())
    assert lab.versions() == {"v1.33.4"}


def test_the_same_command_finishes_three_hops_that_are_each_interrupted_twice(new_lab):
    versions = ("1.31.4", "1.32.3", "1.33.4", "1.34.3")
    upgrade = ("upgrade", "--to", versions[-1])
    lab = new_lab(1, 1, versions=versions)
    lab.change("apply")
    lab.deploy_web()
    lab.kubectl("delete", "poddisruptionbudget", "web")
    for version, interrupt in zip(versions[1:], WAYS, strict=True):
        manifest = f"grep -q v{version} /etc/kubernetes/manifests/kube-apiserver.yaml"
        interrupted(lab, upgrade, interrupt, "cp-1", manifest)
        interrupted(lab, upgrade, interrupt, "cp-1", "pgrep -f '[d]rain w-1'")
    lab.change(*upgrade, env=fresh_controller())
    assert lab.versions() == {"v1.34.3"}
    assert "SchedulingDisabled" not in lab.kubectl("get", "nodes").stdout
    eventually(lab.web_answers)
