"""An encrypted, scheduled backup is verified, and brings a cluster back after all its control planes are lost."""

import base64
import shutil
import subprocess

import pytest

from tests.e2e.driver import eventually, ids
from tests.e2e.test_recovery import ENCRYPTED, ENCRYPTION
from tests.lab.container import Container
from tests.lab.home import sh

pytestmark = [pytest.mark.lab, pytest.mark.slow]

OLD, NEW = ("cp-1", "cp-2", "cp-3"), ("cp-4", "cp-5", "cp-6")
FOLDER = "/var/backups/kubewright"
BACK_UP = "systemctl start kubewright-backup"


def saved(lab, node):
    return lab.ssh(node, f"ls -A {FOLDER}").stdout.split()


def test_a_scheduled_backup_brings_the_cluster_back_on_three_new_hosts(new_lab):
    lab = new_lab(3, 2)
    for key in ("ops", "other"):
        sh("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", lab.folder / key)
    for node in OLD:
        lab.ssh(node, "mkdir /etc/site && cat > /etc/site/encryption.yaml", input=ENCRYPTION)
    lab.edit("etcd:", ENCRYPTED)
    lab.edit("name: lab\n", "name: lab\nbackup: {schedule: every day, keep: 2, recipients: [./ops.pub]}\n")
    bundle = ("--bundle", "own.tar")
    lab.kubewright("bundle", "create", "--out", "own.tar")
    assert ids(lab.json("apply", "--dry-run", *bundle)) == ["host-setting-refused"]
    lab.edit("every day", "daily")
    lab.change("apply", *bundle)
    assert lab.change("apply", *bundle)["steps"] == []
    lab.kubectl("create", "secret", "generic", "kept", "--from-literal=word=sesame")
    lab.deploy_web()
    pods = lab.kubectl("get", "pods", "--output=name").stdout

    # The timer itself, made to fire now.
    (first,) = saved(lab, "cp-2")
    soon = "[Timer]\nOnActiveSec=1\nAccuracySec=1\n"
    script = "cd /run/systemd/system; mkdir kubewright-backup.timer.d; cat > kubewright-backup.timer.d/soon.conf"
    lab.ssh("cp-2", f"{script}; systemctl daemon-reload; systemctl restart kubewright-backup.timer", input=soon)
    eventually(lambda: [name.endswith(".age") for name in saved(lab, "cp-2")] == [True, True])
    lab.ssh("cp-2", f"sleep 2; {BACK_UP}")
    kept = saved(lab, "cp-2")
    assert len(kept) == 2 and first not in kept

    full = f"mount -t tmpfs -o size=64k tmpfs {FOLDER}; {BACK_UP}; echo $?; ls -A {FOLDER}; umount {FOLDER}"
    assert (lab.ssh("cp-2", full).stdout, saved(lab, "cp-2")) == ("1\n", kept)
    status = lab.json("status")
    (failed,) = (item for item in status["findings"] if item["id"] == "backup-schedule-failed")
    assert "no space" in failed["message"] and status["backup"]["file"] == f"cp-2:{FOLDER}/{kept[-1]}"

    backup = shutil.copy(Container("cp-2").folder / f"{FOLDER[1:]}/{kept[-1]}", lab.folder / "scheduled.age")
    lab.change("backup", "--out", "taken.age", *bundle)
    for file in (backup, lab.folder / "taken.age"):
        plain = subprocess.run(["age", "-d", "-i", lab.folder / "ops", file], capture_output=True, check=True).stdout
        assert b"backup.json\n" in subprocess.run(["tar", "t"], input=plain, capture_output=True, check=True).stdout
    (lab.folder / "cut.age").write_bytes(backup.read_bytes()[:-999])
    assert ids(lab.json("backup", "verify", "cut.age", "-i", "ops")) == ["backup-damaged"]
    assert ids(lab.json("backup", "verify", "scheduled.age", "-i", "other")) == ["backup-key"]
    print(verified := lab.kubewright("backup", "verify", "scheduled.age", "-i", "ops").stdout)
    assert "backup-verified" in verified

    for node in NEW:
        Container(node).create("containerd")
    lab.edit(", ".join(OLD), ", ".join(NEW))
    restore = ("restore", "scheduled.age", "--identity", "ops", *bundle)
    assert ids(lab.json(*restore, "--dry-run")) == ["restore-old-control-plane-answers"]
    for node in OLD:
        Container(node).destroy()
    print(lab.kubewright(*restore, "--yes").stdout)

    assert base64.b64decode(lab.get("secret", "kept", on="cp-6")["data"]["word"]) == b"sesame"
    listed = lab.kubectl("get", "nodes", "--no-headers", on="cp-5").stdout.splitlines()
    assert [line.split()[:2] for line in listed] == [[name, "Ready"] for name in (*NEW, "w-1", "w-2")]
    assert lab.kubectl("get", "pods", "--output=name", on="cp-4").stdout == pods
    eventually(lambda: lab.web_answers("cp-4"))
    assert lab.change("apply", *bundle)["steps"] == []
    assert len(saved(lab, "cp-6")) == 1

    steps = lab.change("maintain", "--nodes", "cp-4,cp-5", "--run", "systemctl restart containerd", *bundle)["steps"]
    assert [step["id"] for step in steps][:4] == ["out-cp-4", "maintain-cp-4", "in-cp-4", "out-cp-5"]

    lab.edit("schedule: daily, ", "")
    assert [step["id"] for step in lab.change("apply", *bundle)["steps"]] == ["backup-schedule"]
    assert "kubewright-backup" not in lab.ssh("cp-6", "systemctl list-timers --all").stdout
    assert (len(saved(lab, "cp-6")), lab.change("apply", *bundle)["steps"]) == (1, [])
