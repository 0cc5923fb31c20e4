"""What the first release left behind, on hosts and in files, is taken over by this one."""

import base64
import json
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

from tests.lab import mirror
from tests.lab.home import sh

pytestmark = [pytest.mark.lab, pytest.mark.slow]

FIRST_RELEASE = "d888caf"
NODES = ("cp-1", "w-1")
UNRELATED = base64.b64encode(b"me:unrelated-password").decode()
ON_DISK = f"grep -rlE 'unrelated-password|{UNRELATED}' /etc /var/lib/kubewright /var/lib/kubelet /var/tmp /var/log"


def test_a_cluster_bundle_and_backup_of_the_first_release_are_taken_over_with_no_restart(new_lab, tmp_path):
    archive = ["git", "-C", Path(__file__).parents[2], "archive", f"--output={tmp_path}/first.tar", FIRST_RELEASE]
    if subprocess.run(archive, capture_output=True).returncode:
        pytest.skip(f"this checkout lacks the commit {FIRST_RELEASE}")
    sh("tar", "-xf", "first.tar", cwd=tmp_path)
    lab, first = replace(new_lab(1, 1), rehearses=True), {"PYTHONPATH": str(tmp_path)}
    assert lab.kubewright("explain", "drift", env=first, check=False).returncode == 2
    mirror.publish("1.33.4")
    lab.kubewright("bundle", "create", "--version=1.33.4", "--version=1.34.3", "--out=first.tar", env=first)
    lab.config.write_text(lab.config.read_text().replace("bundle: /", "bundle: first.tar # /"))
    lab.change("apply", env=first)
    lab.kubectl("create", "configmap", "before")
    lab.change("backup", "--out", "backup.tar", env=first)
    lab.kubectl("create", "configmap", "after")
    running = {node: lab.processes(node) for node in NODES}

    lab.change("apply")
    assert all(running[node] <= lab.processes(node) for node in NODES)
    assert lab.change("apply")["steps"] == []

    assert lab.json("upgrade", "--to", "1.34.3", "--dry-run")["ok"]
    lab.change("restore", "backup.tar")
    assert lab.kubectl("get", "configmap", "before", "after", "-oname", "--ignore-not-found").stdout.split() == [
        "configmap/before"
    ]

    # The first release sent every login in the file to every host.
    (lab.folder / "auth.json").write_text(json.dumps({"auths": {"ghcr.io": {"auth": UNRELATED}}}))
    lab.edit("mirrors:\n", "mirrors:\n  authFile: auth.json\n")
    lab.change("apply", env=first)
    assert all(lab.ssh(node, ON_DISK).stdout for node in NODES)
    assert "remove the registry login for ghcr.io" in json.dumps(lab.change("apply")["steps"])
    assert [lab.ssh(node, ON_DISK, check=False).stdout for node in NODES] == ["", ""]
