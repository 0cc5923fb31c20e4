"""A chart with a hook, a CRD and a random Secret, from a bundle: its whole life as a Helm release."""

import base64
import json
import shutil
from pathlib import Path

import pytest

from tests.e2e.driver import eventually, ids
from tests.e2e.interrupting import interrupted, kill_controller
from tests.lab import mirror
from tests.lab.node import Node

pytestmark = pytest.mark.lab

CHART = """\
---
apiVersion: kubewright/v1
kind: Chart
name: hi
namespace: charted
chart: ./sample
values: {greeting: hello, hookExit: 0, password: {fromFile: chart-password}}
"""
ADDONS = """\
---
{apiVersion: v1, kind: Namespace, metadata: {name: pruned}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: orders, namespace: pruned}, data: {a: one, b: two}}
"""
APPLY, PASSWORD, HERE = ("apply", "--bundle", "charts.tar"), "correct-horse-battery", "--namespace=charted"


@pytest.fixture
def lab(cluster):
    before = cluster.config.read_text()
    yield cluster
    cluster.config.write_text(before)
    cluster.kubectl("delete", "namespace", "charted", "pruned", "--ignore-not-found", "--wait=false")
    cluster.kubectl("delete", "crd", "greetings.sample.test", "--ignore-not-found")
    cluster.kubectl("delete", "configmap", "kubewright", "--namespace=kube-system", "--ignore-not-found")
    for node in ("cp-1", "w-1", "w-2"):
        cluster.ssh(node, "ctr --namespace=k8s.io images remove registry.k8s.io/busybox:1", check=False)


def add_chart(lab):
    """Gives the config from before."""
    mirror.publish("1.33.4")
    shutil.copytree(Path(__file__).parents[1] / "charts/sample", lab.folder / "sample", dirs_exist_ok=True)
    (lab.folder / "chart-password").write_text(PASSWORD)
    plain = lab.config.read_text()
    lab.config.write_text(plain + CHART)
    lab.kubewright("bundle", "create", "--out", "charts.tar")
    return plain


def revisions(lab):
    labels = (item["metadata"]["labels"] for item in lab.get("secrets", HERE, "--selector=owner=helm")["items"])
    return [each["status"] for each in sorted(labels, key=lambda each: int(each["version"]))]


def test_a_chart_is_installed_repaired_rolled_back_resumed_and_pruned(lab):
    def greeting():
        return lab.get("configmap", "hi", HERE)["data"]["greeting"]

    plain = add_chart(lab)
    assert PASSWORD not in str(lab.change(*APPLY))
    secret = lab.get("secret", "hi", HERE)["data"]
    assert base64.b64decode(secret["password"]).decode() == PASSWORD
    assert lab.get("job", "hi-hook", HERE)["status"]["succeeded"] == 1
    lab.get("crd", "greetings.sample.test")
    assert lab.json(*APPLY, "--dry-run")["steps"] == []

    lab.kubectl("delete", "secret", "hi", HERE)
    lab.kubectl("patch", "configmap", "hi", HERE, '--patch={"data": {"greeting": "edited"}}')
    lab.change(*APPLY)
    assert (lab.get("secret", "hi", HERE)["data"], greeting(), revisions(lab)) == (secret, "hello", ["deployed"])

    lab.edit("greeting: hello, hookExit: 0", "greeting: bye, hookExit: 1")
    assert lab.kubewright(*APPLY, "--yes", check=False).returncode == 1
    assert (greeting(), revisions(lab)[1:]) == ("hello", ["failed", "deployed"])

    # As a Helm that was killed leaves it.
    record = lab.get("secret", "sh.helm.release.v1.hi.v3", HERE)
    labels = record["metadata"]["labels"] | {"status": "pending-upgrade", "version": "4"}
    record["metadata"] = {"name": "sh.helm.release.v1.hi.v4", "labels": labels}
    lab.kubectl("create", HERE, "--filename=-", input=json.dumps(record))
    lab.edit("hookExit: 1", "hookExit: 0")
    assert "discard the unfinished revision" in str(lab.change(*APPLY)["steps"])
    assert (greeting(), revisions(lab)[3:]) == ("bye", ["deployed"])

    lab.config.write_text(plain)
    lab.change(*APPLY, "--prune")
    assert revisions(lab) == [] and lab.kubectl("get", "configmap", "hi", HERE, check=False).returncode


@pytest.mark.slow
def test_an_add_on_is_put_back_reported_and_pruned(lab):
    plain, orders = lab.config.read_text(), ("configmap", "orders", "--namespace=pruned")
    lab.config.write_text(plain + ADDONS)
    lab.change("apply")
    lab.kubectl("patch", *orders, '--patch={"data": {"a": "edited"}}')
    lab.kubectl("patch", *orders, '--patch={"data": {"b": "tuned"}}', "--field-manager=an-operator")
    lab.change("apply")
    assert lab.get(*orders)["data"] == {"a": "one", "b": "tuned"}

    lab.config.write_text(plain)
    report = lab.json("apply", "--dry-run")
    assert report["steps"] == [] and "addon-left-file" in ids(report, "warning")
    report = lab.json("apply", "--prune", "--yes")
    assert ids(report) == ["prune-loses-data"] and "configmaps/orders" in str(report)
    lab.change("apply", "--prune", "--ignore", "prune-loses-data:Namespace/pruned")
    assert lab.kubectl("get", "namespace", "pruned", check=False).returncode


@pytest.mark.slow
def test_a_release_that_helm_installed_is_taken_over_by_a_run_that_is_killed_once(lab):
    eventually(lambda: lab.kubectl("get", "namespace", "charted", check=False).returncode)
    add_chart(lab)
    folder = shutil.copytree(lab.folder / "sample", Node("cp-1").folder / "var/tmp/sample", dirs_exist_ok=True)
    shutil.copy(shutil.which("helm"), folder.with_name("helm"))
    by_hand = "/var/tmp/helm install hi /var/tmp/sample --create-namespace --no-hooks --set greeting=by-hand"
    lab.ssh("cp-1", f"{by_hand} {HERE}")

    lab.edit("hookExit: 0", "hookExit: $(sleep 10; echo 0)")
    interrupted(lab, APPLY, kill_controller, "cp-1", f"kubectl get job hi-hook {HERE}")
    lab.change(*APPLY)

    (release,) = json.loads(lab.ssh("cp-1", f"/var/tmp/helm list {HERE} --output=json").stdout)
    assert (release["status"], lab.get("configmap", "hi", HERE)["data"]["greeting"]) == ("deployed", "hello")
    assert (revisions(lab)[0], lab.json(*APPLY, "--dry-run")["steps"]) == ("superseded", [])
    lab.ssh("cp-1", "rm -r /var/tmp/helm /var/tmp/sample")
