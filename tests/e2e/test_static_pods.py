"""Kubewright ends the kubelet's waits while kubeadm replaces static pods, and kubeadm's rollback still works."""

from pathlib import Path

import pytest

from tests.e2e.driver import eventually
from tests.e2e.merging import merged

pytestmark = [pytest.mark.lab, pytest.mark.slow]

SETTINGS = """\
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
apiServer:  # as on an adopted cluster
  extraArgs: [{name: shutdown-watch-termination-grace-period, value: 0s}]
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: UpgradeConfiguration
timeouts: {upgradeManifests: 50s}
apply: {patches: {directory: /var/broken}}
"""
PATCH = '[{"op": "add", "path": "/spec/containers/0/command/-", "value": "--goaway-chance=0.5"}]'


def test_an_api_server_that_does_not_start_is_put_back_by_kubeadm(new_lab):
    lab = new_lab(1, 0)
    lab.config.write_text(merged(lab.config.read_text(), SETTINGS))
    lab.ssh("cp-1", "mkdir /var/broken")
    lab.change("apply")
    lab.ssh("cp-1", "cat > /var/broken/kube-apiserver+json.json", input=PATCH)
    (failure,) = lab.json("upgrade", "--to", "1.34.3", "--yes")["failures"]
    log = Path(failure["log"]).read_text()
    assert "recover everything into the earlier state" in failure["cause"], log
    assert "had no etcd" in log and "only waited for watches" in log
    assert eventually(lambda: lab.versions() == {"v1.33.4"}, 90)
