"""Real flannel, from its own chart and a bundle, between two subnets. Its pods are not privileged."""

import re

import pytest

from bootstrap.knowledge.network_charts import NETWORK_CHARTS
from tests.e2e.driver import eventually, ids
from tests.lab import mirror, site
from tests.lab.container import Container

OLD, NEW = "v0.28.8", "v0.28.9"
pytestmark = [pytest.mark.lab, pytest.mark.slow, pytest.mark.needs(f"flannel-{OLD}", f"flannel-{NEW}")]
MIRRORED = f'ghcr.io: "{site.REGISTRY_URL}", '


def bundle(lab, *options):
    """The hosts are given no mirror of flannel's registry, so only the bundle can bring its images."""
    lab.edit("docker.io: ", f"{MIRRORED}docker.io: ")
    lab.kubewright("bundle", "create", "--out", "own.tar", *options)
    lab.edit(MIRRORED, "")
    return "--bundle", "own.tar", "--offline"


def flannels(lab):
    pods = lab.get("pods", "--namespace=kube-flannel")["items"]
    return [pod["spec"]["containers"][0]["image"].rpartition(":")[2] for pod in pods]


def test_flannel_is_installed_offline_on_two_subnets_and_upgraded_with_the_cluster(new_lab):
    lab = new_lab(1, 2)
    Container("w-2").move_behind_a_router()
    assert "routed-needs-one-subnet" in ids(lab.json("apply", "--dry-run"))

    repository = mirror.publish_flannel(OLD, NEW)
    lab.kubewright("init", "-f", "new.yaml", "--control-plane", "cp-1", "--network", "flannel")
    (chart,) = (text for text in (lab.folder / "new.yaml").read_text().split("---\n") if "kind: Chart" in text)
    chart = re.sub("version: .*", f"version: {OLD}", chart.replace(NETWORK_CHARTS["flannel"].repository, repository))
    lab.config.write_text(f"{lab.config.read_text()}---\n{chart}")
    lab.edit("name: lab\n", "name: lab\nnetwork: none\n")
    installed = lab.change("apply", *(offline := bundle(lab)))
    assert "traffic between nodes" in installed["steps"][-1]["title"]
    assert (flannels(lab), lab.change("apply", *offline)["steps"]) == ([OLD] * 3, [])
    lab.deploy_web()
    assert "flannel.1" in lab.ssh("w-2", "ip route").stdout

    lab.edit(f"version: {OLD}", f"version: {NEW}")
    lab.change("upgrade", "--to", "1.34.3", *(offline := bundle(lab, "--to", "1.34.3")))
    assert (lab.versions(), flannels(lab)) == ({"v1.34.3"}, [NEW] * 3)
    eventually(lab.web_answers)
    assert lab.change("apply", *offline)["steps"] == []
