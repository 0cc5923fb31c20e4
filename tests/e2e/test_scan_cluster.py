"""`scan`, held against a real API server."""

import json
from pathlib import Path

import pytest

from tests.e2e.driver import ids
from tests.scan.samples import helm_secret

pytestmark = pytest.mark.lab

CRDS = Path(__file__).parents[1] / "cases/crds"
POLICY = "apiVersion: admissionregistration.k8s.io/v1beta1\nkind: ValidatingAdmissionPolicy\nmetadata: {name: old}\n"


@pytest.mark.parametrize("name", ["01-property-named-ref.yaml", "03-items-and-maps.yaml", "08-list.json"])
def test_ref_verdicts_are_the_api_servers(cluster, name):
    report = cluster.json("scan", str(CRDS / name), "--target", "1.33")
    references = [each for each in report["findings"] if each["id"] == "crd-ref"]
    answer = cluster.kubectl("apply", "--dry-run=server", "-f", "-", input=(CRDS / name).read_text(), check=False)
    assert (answer.returncode != 0) == bool(references), answer.stderr
    assert answer.stderr.count("$ref is not supported") == len(references), answer.stderr


@pytest.fixture(params=["ssh", "kubeconfig"])
def scan(request, cluster, tmp_path):
    way = ["-f", "cluster.yaml"]
    if request.param == "kubeconfig":
        path = tmp_path / "admin.conf"
        path.touch(0o600)
        path.write_text(cluster.kubewright("kubeconfig").stdout)
        way = ["--kubeconfig", str(path)]
    return lambda: cluster.json("scan", "--cluster", *way, "--target", "1.34")


def test_healthy_cluster_is_clean_until_a_release_holds_a_removed_api(cluster, scan):
    healthy = scan()
    assert (healthy["ok"], healthy["findings"]) == (True, [])
    history = helm_secret(status="superseded", revision=1)
    planted = json.dumps({"apiVersion": "v1", "kind": "List", "items": [history, helm_secret(POLICY, revision=2)]})
    try:
        cluster.kubectl("create", "-f", "-", input=planted)
        report = scan()
        plan = cluster.json("upgrade", "--to", "1.34.3", "--dry-run")
    finally:
        cluster.kubectl("delete", "--ignore-not-found", "-f", "-", input=planted)
    assert [(each["id"], each["object"]["name"]) for each in report["findings"]] == [("api-removed", "old")]
    assert not report["ok"]
    assert ids(plan) == ["api-removed"]
