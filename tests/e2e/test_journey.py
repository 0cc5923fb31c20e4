"""Install from a bundle, apply again, dry-run, upgrade: on one control plane and two workers, behind an air gap."""

import base64
import json
import signal
import tarfile

import pytest
import yaml

from tests.e2e import watch
from tests.e2e.driver import eventually, ids
from tests.knowledge.mirror import needs_upstream
from tests.lab import mirror, site
from tests.lab.container import Container

pytestmark = pytest.mark.lab

NODES = ("cp-1", "w-1", "w-2")
# The object comes before its definition and its namespace.
ADD_ONS = """\
---
apiVersion: plant.test/v1
kind: Widget
metadata: {name: one, namespace: plant}
says: "{{ lookup('pipe', 'id') }} $HOME"
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.plant.test}
spec:
  group: plant.test
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
    - name: v1
      served: true
      storage: true
      schema: {openAPIV3Schema: {type: object, properties: {says: {type: string}}}}
---
apiVersion: v1
kind: Namespace
metadata: {name: plant}
"""


def assert_only_hosts_were_addressed(path):
    packets = json.loads(path.read_text())["packets"]
    assert packets["hosts"] > 0
    assert (packets["stray"], packets["served"]) == (0, 0)


def test_install_gives_a_cluster_that_serves_and_addresses_only_its_hosts(cluster):
    assert cluster.versions() == {"v1.33.4"}
    eventually(cluster.web_answers)
    assert_only_hosts_were_addressed(cluster.folder / "install.json")


def test_the_join_token_is_in_no_log_record_journal_or_command_line(cluster):
    secrets = cluster.get("secrets", "-nkube-system", "--field-selector=type=bootstrap.kubernetes.io/token")["items"]
    assert any("Kubewright" in base64.b64decode(each["data"].get("description", "")).decode() for each in secrets)
    commands = json.loads((cluster.folder / "install.json").read_text())["commands"]
    assert any("kubeadm\0join" in command for command in commands)
    records = [
        path.read_text() for path in (cluster.folder / "state").rglob("*") if path.suffix in (".log", ".json", ".jsonl")
    ]
    assert any("This node has joined the cluster" in record for record in records)
    logs = "journalctl --output=export --all; find /var/log /var/lib/kubewright /run/kubewright /var/tmp /tmp -type f"
    on_hosts = [cluster.ssh(node, f"{logs} ! -name '*.journal' | xargs cat").stdout for node in NODES]
    for each in secrets:
        token = base64.b64decode(each["data"]["token-secret"]).decode()
        assert not any(token in text for text in (*commands, *records, *on_hosts))


def test_a_second_apply_has_no_steps_and_restarts_nothing(cluster):
    before = {node: (cluster.processes(node), cluster.files(node)) for node in NODES}
    assert cluster.change("apply")["steps"] == []
    assert {node: (cluster.processes(node), cluster.files(node)) for node in NODES} == before


def test_a_dry_run_is_green_and_changes_no_byte(cluster):
    before, config = {node: cluster.files(node) for node in NODES}, cluster.config.read_bytes()
    report = cluster.json("upgrade", "--to", "1.34.3", "--dry-run")
    assert report["ok"], ids(report)
    assert [step["id"] for step in report["steps"]] == [
        "stage",
        "images-1.34.3",
        "backup-1.34.3",
        "control-plane-cp-1-1.34.3",
        *(f"kubelet-{node}-1.34.3" for node in ("w-1", "w-2", "cp-1")),
        "proof",
    ]
    assert {node: cluster.files(node) for node in NODES} == before
    assert cluster.config.read_bytes() == config


def test_add_on_documents_are_applied_once_and_as_written(cluster):
    cluster.config.write_text(cluster.config.read_text() + ADD_ONS)
    try:
        assert [step["id"] for step in cluster.change("apply")["steps"]] == ["objects"]
        assert cluster.get("widget", "one", "--namespace=plant")["says"] == "{{ lookup('pipe', 'id') }} $HOME"
        assert cluster.change("apply")["steps"] == []
    finally:
        cluster.kubectl("delete", "--filename=-", "--ignore-not-found", input=ADD_ONS, check=False)


@needs_upstream
def test_knowledge_is_updated_from_the_sites_mirror(cluster):
    own = {"XDG_DATA_HOME": str(cluster.folder / "data")}
    mirror.publish("1.33.4")
    report = cluster.json("knowledge", "update", "-f", "cluster.yaml", "--cve-feed", f"{site.MIRROR_URL}/feed", env=own)
    assert report["ok"], report
    assert list((cluster.folder / "data").rglob("*.*"))


def test_status_and_kubeconfig_describe_the_running_cluster(cluster):
    assert [node["name"] for node in cluster.json("status")["nodes"]] == list(NODES)
    kubeconfig = cluster.kubewright("kubeconfig").stdout
    assert yaml.safe_load(kubeconfig)["clusters"][0]["cluster"]["server"].endswith(("10.77.0.11:6443", "cp-1:6443"))
    used = cluster.ssh("w-1", "kubectl --kubeconfig=<(cat) get nodes --output=name", input=kubeconfig)
    assert used.stdout.split() == [f"node/{node}" for node in NODES]


def test_a_second_run_is_refused_and_told_who_holds_the_lock(cluster):
    with cluster.start("kubewright", "backup", "--yes", "--out", "held.tar") as first:
        while "[1/" not in first.stderr.readline():
            assert first.poll() is None
        first.send_signal(signal.SIGSTOP)
        refused = cluster.json("apply", "--yes")
        first.send_signal(signal.SIGCONT)
        first.communicate()
    assert ids(refused) == ["lock-held"]
    assert f"pid {first.pid}" in refused["findings"][0]["message"]
    assert first.returncode == 0
    assert (cluster.folder / "held.tar").stat().st_mode & 0o777 == 0o600
    with tarfile.open(cluster.folder / "held.tar") as backup:
        assert "nodes/cp-1.tar" in backup.getnames()


def test_a_host_joins_and_leaves_without_a_restart_on_the_others(cluster):
    config, before = cluster.config.read_bytes(), {node: cluster.processes(node) for node in NODES}
    Container("w-3").create("containerd")
    try:
        cluster.edit("w-1, w-2", "w-1, w-2, w-3")
        steps = cluster.change("apply")["steps"]
        assert {step["id"] for step in steps if step["hosts"] != ["w-3"]} == {"network", "proof"}
        assert "w-3" in cluster.kubectl("get", "nodes").stdout
        cluster.change("remove", "w-3")
    finally:
        Container("w-3").destroy()
    assert "w-3" not in cluster.kubectl("get", "nodes").stdout
    assert cluster.config.read_bytes() == config
    assert all(before[node] <= cluster.processes(node) for node in NODES)
    assert cluster.change("apply")["steps"] == []


def test_upgrade_takes_every_component_to_the_next_minor(last_use_of_cluster):
    lab = last_use_of_cluster
    config = lab.config.read_text()
    planned = lab.json("upgrade", "--to", "1.34.3", "--dry-run")["steps"]
    with watch.watching(lab.folder / "upgrade.json"):
        assert lab.change("upgrade", "--to", "1.34.3")["steps"] == planned
    assert lab.versions() == {"v1.34.3"}
    eventually(lab.web_answers)
    assert_only_hosts_were_addressed(lab.folder / "upgrade.json")
    assert lab.config.read_text() == config.replace("kubernetesVersion: v1.33.4", "kubernetesVersion: v1.34.3")
    assert lab.change("apply")["steps"] == []
