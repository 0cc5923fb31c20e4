"""Clusters that plain kubeadm made: adopted, and then upgraded."""

import pytest
import yaml

from tests.e2e.driver import eventually
from tests.lab import packages, plain

pytestmark = [pytest.mark.lab, pytest.mark.slow]

NODES = ("cp-1", "w-1")


def adopt(lab):
    """The lab's own file only lends its mirrors and bundle."""
    own = next(yaml.safe_load_all(lab.config.read_text()))
    lab.config.unlink()
    before = {node: lab.files(node) for node in NODES}
    lab.kubewright("adopt", "cp-1", "--user", "ops", "--bundle", own["bundle"])
    assert {node: lab.files(node) for node in NODES} == before
    lab.edit("kind: Cluster\n", "kind: Cluster\n" + yaml.safe_dump({key: own[key] for key in ("mirrors", "versions")}))
    assert lab.change("apply")["steps"] == []


def test_a_cluster_from_held_packages_is_adopted_and_upgraded_as_packages(new_lab):
    lab = new_lab(1, 1)
    plain.install(NODES, "1.33.4", debs=True)
    lab.deploy_web()
    lab.kubectl("delete", "poddisruptionbudget", "web")
    adopt(lab)
    network = lab.ssh("w-1", "tail /etc/cni/net.d/*; grep server: /etc/kubernetes/kubelet.conf").stdout

    packages.publish("1.34.3")
    lab.kubewright("bundle", "create", "--to", "1.34.3", "--packages", "deb", "--out", "debs.tar")
    lab.change("upgrade", "--to", "1.34.3", "--bundle", "debs.tar")

    assert lab.versions() == {"v1.34.3"}
    eventually(lab.web_answers)
    for node in NODES:
        shown = lab.ssh(node, "dpkg-query -W -f '${Version} ${db:Status-Abbrev}\n' kubeadm kubelet kubectl").stdout
        assert shown.split() == ["1.34.3-1.1", "hi"] * 3
    assert lab.ssh("w-1", "tail /etc/cni/net.d/*; grep server: /etc/kubernetes/kubelet.conf").stdout == network
