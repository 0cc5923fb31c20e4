"""The cluster of `configs/production.yaml`, with one worker in each pool. Each test goes on from the one before."""

import json
import shutil
from pathlib import Path

import pytest
import yaml

from bootstrap.config.pools import overlaid
from tests.e2e.driver import eventually, ids
from tests.e2e.hardened import WORD, plant_secrets, stored_with, words_on
from tests.e2e.interrupting import interrupted, kill_controller
from tests.lab import kube_vip, programs
from tests.lab.node import Node

pytestmark = [pytest.mark.lab, pytest.mark.slow, pytest.mark.needs(kube_vip.PROGRAM, "kube-bench")]

ADDRESS, PLANES = "10.77.0.200", ("cp-1", "cp-2", "cp-3")
OFFLINE = ("--bundle", "own.tar", "--offline")
KEYS = "/etc/kubernetes/kubewright-encryption.json"
EXPLAINED = {"1.1.12"}
"""The checks that docs/hardening.md gives a reason for."""
REPOSITORY = """
mkdir -p /srv/repo/tool/DEBIAN && cd /srv/repo
printf 'Package: site-tool\\nVersion: 1\\nArchitecture: all\\nMaintainer: lab\\nDescription: x\\n' > tool/DEBIAN/control
dpkg-deb --build tool tool.deb
{ cat tool/DEBIAN/control; echo Filename: ./tool.deb; echo Size: $(stat -c %s tool.deb); } > Packages
echo SHA256: $(sha256sum < tool.deb | cut -c-64) >> Packages
rm -f /etc/apt/sources.list.d/*; echo 'deb [trusted=yes] file:/srv/repo ./' > /etc/apt/sources.list; apt-get update
"""


def production_config(lab):
    """The lab has its own hosts and packages, and a container loads no module."""
    example = yaml.safe_load_all((Path(__file__).parents[2] / "configs/production.yaml").read_text())
    documents = {document["kind"]: document for document in example}
    cluster = documents["Cluster"]
    del cluster["ssh"], cluster["pools"]["storage"]["kernelModules"]
    for settings in (cluster, *cluster["pools"].values()):
        settings["packages"] = ["site-tool"]
    for document in yaml.safe_load_all(lab.config.read_text()):
        documents[document["kind"]] = overlaid(documents.get(document["kind"], {}), document)
    workers = [{"address": "w-1", "pool": "gpu"}, {"address": "w-2", "pool": "storage"}]
    documents["Cluster"] |= {"virtualIP": ADDRESS, "workers": workers}
    return yaml.safe_dump_all(documents.values())


@pytest.fixture(scope="module")
def lab(new_lab):
    lab = new_lab(3, 2)
    lab.config.write_text(production_config(lab))
    (lab.folder / "token").write_text("planted-{{ 1 }}")
    lab.edit("fromEnv: SITE_TOKEN", "fromFile: token")
    for node in (*PLANES, "w-1", "w-2"):
        lab.ssh(node, REPOSITORY)
    kube_vip.bundle(lab, "--to", "1.34.3")
    return lab


def failed_checks(lab, node):
    folder = Node(node).folder / "var/kube-bench"
    if not folder.exists():
        shutil.copytree(programs.find("kube-bench"), folder)
    targets = "master,etcd,controlplane,node,policies" if node in PLANES else "node"
    command = f"cd /var/kube-bench && ./kube-bench run --config-dir cfg --benchmark cis-1.12 --targets {targets} --json"
    report = json.loads(lab.ssh(node, command).stdout)
    results = [result for part in report["Controls"] for group in part["tests"] for result in group["results"]]
    print(node, report["Totals"])
    assert report["Totals"]["total_pass"] > 10
    return {result["test_number"] for result in results if result["status"] == "FAIL"}


def is_as_the_file_says(lab):
    assert lab.change("apply", *OFFLINE)["steps"] == []
    assert lab.get("node", "w-2")["status"]["capacity"]["pods"] == "60"
    assert "nvidia-container-runtime" in lab.ssh("w-1", "cat /etc/containerd/config.toml").stdout
    assert lab.ssh("w-1", "getent hosts lab-api").stdout.split()[0] == ADDRESS
    assert lab.kubectl("logs", "-nkube-system", "--selector=k8s-app=kube-proxy", "--prefix").stdout
    assert (failed_checks(lab, "cp-2"), failed_checks(lab, "w-2")) == (EXPLAINED, set())


def test_it_is_installed_offline(lab):
    lab.edit(ADDRESS, "10.77.0.1")
    assert ids(lab.json("apply", "--dry-run", *OFFLINE)) == ["virtual-ip-taken"]
    lab.edit("virtualIP: 10.77.0.1\n", f"virtualIP: {ADDRESS}\n")
    print(lab.kubewright("apply", "--yes", *OFFLINE).stdout)
    plant_secrets(lab, 150)
    assert [words_on(lab, node) for node in PLANES] == [[WORD] * 150] * 3
    assert stored_with(lab) == {"key-1"}
    assert lab.ssh("w-2", "dpkg-query -W site-tool; cat /etc/site/token").stdout == "site-tool\t1\nplanted-{{ 1 }}"
    audited = lab.ssh("cp-1", "cat /var/log/kubernetes/audit/audit.log").stdout
    assert '"name":"s-149"' in audited and WORD not in audited and "b3Blbi1zZXNhbWU" not in audited
    assert f"https://{ADDRESS}:6443" in lab.kubewright("kubeconfig").stdout
    print(lab.kubewright("status").stdout)
    is_as_the_file_says(lab)


def test_adopt_writes_what_it_can_tell(lab):
    report = lab.json("adopt", "ops@cp-1", "-f", "adopted.yaml")
    print(text := (lab.folder / "adopted.yaml").read_text())
    cluster, kubeadm, *_ = yaml.safe_load_all(text)
    assert (cluster["virtualIP"], cluster["hardening"], "audit" in str(kubeadm)) == (ADDRESS, "cis", False)
    assert cluster["pools"] == {"pool-1": {"kubelet": {"maxPods": 60}}}
    assert [file["path"] for file in cluster["files"]] == ["/etc/site/scheduler.yaml"]
    assert "adopt-file-unread" in ids(report, "warning") and "planted" not in text
    steps = {step["id"] for step in lab.json("apply", "-f", "adopted.yaml", "--dry-run", *OFFLINE)["steps"]}
    assert "files-settle" in steps and not any(id.startswith(("reconf", "key", "virtual", "appr")) for id in steps)


def test_every_secret_stays_readable_wherever_a_rotation_is_killed(lab):
    for node, moment in (
        ("cp-2", f"grep -q key-2 {KEYS}"),
        ("cp-2", f"grep -m1 key- {KEYS} | grep -q key-2"),
        ("cp-3", "tail -50 /var/log/kubernetes/audit/audit.log | grep -q secrets/s-1.*verb.:.patch"),
    ):
        interrupted(lab, ["rotate-key"], kill_controller, node, moment)
        for plane in PLANES:
            eventually(lambda plane=plane: words_on(lab, plane) == [WORD] * 150)
        lab.kubectl("annotate", "--overwrite", "secret", "s-1", f"at={node}{len(moment)}", on="cp-1")
        print("killed with", stored_with(lab))
    print(lab.kubewright("rotate-key", "--yes").stdout)
    assert (stored_with(lab), lab.json("status")["encryptionKeys"]) == ({"key-2"}, ["key-2"])
    assert [words_on(lab, node) for node in PLANES] == [[WORD] * 150] * 3
    secret = json.loads(lab.ssh("cp-3", f"cat {KEYS}").stdout)["resources"][0]["providers"][0]["secretbox"]["keys"][0]
    states = (lab.folder / "state", *lab.folder.parent.glob("fresh-*"))
    records = [path for state in states for path in state.rglob("*") if path.is_file()]
    assert records and not any(secret["secret"].encode() in path.read_bytes() for path in records)


def test_it_is_upgraded_and_keeps_all_of_it(lab):
    print(lab.kubewright("upgrade", "--to", "1.34.3", "--yes", *OFFLINE).stdout)
    assert (lab.versions(), words_on(lab, "cp-3"), stored_with(lab)) == ({"v1.34.3"}, [WORD] * 150, {"key-2"})
    is_as_the_file_says(lab)
