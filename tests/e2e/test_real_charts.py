"""A real API server is shown the makers' own charts. Nothing is installed, and no pod runs."""

import json
import re

import pytest

from tests.e2e.driver import ids
from tests.lab import mirror, programs

CRDS = "crd.projectcalico.org.v1"
CHARTS = {
    CRDS: {},
    "tigera-operator": {},
    "cert-manager": {"crds": {"enabled": True}},
    "metallb": {},
    "longhorn": {},
}
pytestmark = [pytest.mark.lab, pytest.mark.needs(*(f"charts/{name}" for name in CHARTS))]
SHOWN = ("get", "crds,clusterroles,deployments,daemonsets,serviceaccounts", "--all-namespaces", "--output=name")


def test_the_api_server_accepts_calico_cert_manager_metallb_and_longhorn(cluster):
    mirror.publish("1.33.4")
    original, before = cluster.config.read_text(), cluster.kubectl(*SHOWN).stdout
    # They go to `default`: the API server tries nothing in a namespace that is yet to be made.
    head = {"apiVersion": "kubewright/v1", "kind": "Chart"}
    charts = [
        head | {"name": name.replace(".", "-"), "chart": str(programs.find(f"charts/{name}")), "values": values}
        for name, values in CHARTS.items()
    ]
    online = "".join(line for line in original.splitlines(keepends=True) if not line.startswith("bundle:"))
    online = re.sub(r'docker\.io: ("[^"]+")', r"\g<0>, quay.io: \1", online)
    try:
        cluster.config.write_text(online + "".join(f"\n---\n{json.dumps(chart)}" for chart in charts))
        report = cluster.json("apply", "--dry-run")
    finally:
        cluster.config.write_text(original)

    assert [finding for finding in report["findings"] if finding["id"] == "api-write-refused"] == []
    # The site's registry has none of their images, and the cluster has the routed network.
    assert set(ids(report)) <= {"transfer-not-found", "cni-conflict"}
    assert {f"chart.default.{chart['name']}" for chart in charts} <= {step["id"] for step in report["steps"]}
    # Calico's own resources wait for their CRDs, which shows that the API server was asked.
    untried = [finding for finding in report["findings"] if finding["id"] == "api-write-untried"]
    assert "Installation" in [finding["object"]["kind"] for finding in untried]
    assert all("comes first in this plan" in finding["message"] for finding in untried), untried
    assert cluster.kubectl(*SHOWN).stdout == before
