"""A pod network from a chart of our own, with the real Helm."""

import json
from dataclasses import replace

import pytest

from bootstrap.checks.registry import run_checks
from bootstrap.jobs.check_and_plan import plan_change
from bootstrap.model.network_plugins import variables
from bootstrap.model.releases import differences
from bootstrap.plan.goals import Apply
from tests.charts.test_charts import release_of, rendered
from tests.checks.host_edits import set_cluster
from tests.facts.recording import recorded


def daemon_set(name, **pod):
    template = {"spec": {"containers": [{"image": f"a.test/{name}:1"}], **pod}}
    return {"apiVersion": "apps/v1", "kind": "DaemonSet", "metadata": {"name": name}, "spec": {"template": template}}


NET_CONF = {"net-conf.json": '{\n  "Network": "10.9.0.0/16"\n}\n'}
CRD = {
    "apiVersion": "apiextensions.k8s.io/v1",
    "kind": "CustomResourceDefinition",
    "metadata": {"name": "issuers.a.test"},
    "spec": {"group": "a.test", "names": {"kind": "Issuer"}, "versions": [{"name": "v1"}]},
}
OBJECTS = {
    "operator": [CRD, daemon_set("operator")],
    "issuer": [{"apiVersion": "a.test/v1", "kind": "Issuer", "metadata": {"name": "site"}}],
    "app": [daemon_set("app")],
    "vip": [daemon_set("vip", hostNetwork=True)],
    "crds": [{"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": {"name": "a"}}],
    "net": [
        daemon_set("flannel", hostNetwork=True),
        {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "kube-flannel-cfg"}, "data": NET_CONF},
    ],
}


@pytest.fixture
def change_of(config, tmp_path):
    def documents(word):
        """`app` is a chart, and `app.yaml` the same objects as add-ons."""
        text = "".join(f"---\n{json.dumps(item)}\n" for item in OBJECTS[word.removesuffix(".yaml")])
        if word.endswith(".yaml"):
            return text
        (tmp_path / word / "templates").mkdir(parents=True)
        (tmp_path / word / "Chart.yaml").write_text(f"{{apiVersion: v2, name: {word}, version: 1.0.0}}")
        (tmp_path / word / "templates/all.yaml").write_text(text)
        return f"---\n{{apiVersion: kubewright/v1, kind: Chart, name: {word}, chart: ./{word}}}\n"

    def make(words, state="bare"):
        recording, spec = recorded(state), rendered(config("".join(map(documents, words.split()))))
        set_cluster(recording, "network: none")
        change = recording.change()
        return replace(change, spec=replace(change.spec, charts=spec.charts, addons=spec.addons))

    return make


@pytest.mark.parametrize(
    ("state", "file", "order"),
    [
        ("bare", "vip app crds net", "vip crds net app"),
        ("bare", "app.yaml net", "net objects"),
        ("bare", "app net.yaml", "objects app"),
        ("bare", "crds.yaml net app", "objects net app"),
        ("bare", "operator net.yaml issuer.yaml", "objects operator objects"),
        ("installed", "app net", "app net"),
    ],
)
def test_a_network_that_is_not_up_goes_before_the_pods_that_need_it(change_of, state, file, order):
    steps = plan_change(change_of(file, state), Apply()).steps
    steps = [step for step in steps if step.playbook == "chart" or "'apply " in str(dict(step.details))]
    assert [step.id.split(".")[-1] if step.playbook == "chart" else "objects" for step in steps] == order.split()
    first = next(step for step in steps if step.playbook == "chart")
    assert "helm" in str(first.variables["cp-1"]["upload"])


def test_a_charts_range_is_held_against_the_pod_range(change_of):
    assert "cni-pool-mismatch" in [finding.id for finding in run_checks(change_of("net"))]


@pytest.mark.parametrize(
    ("file", "severities"),
    [
        ("operator issuer", []),
        ("issuer.yaml operator.yaml", []),
        ("operator net.yaml issuer.yaml", []),
        ("issuer", ["blocker"]),
        ("app issuer operator", ["blocker"]),
        ("app issuer", ["warning"]),
    ],
)
def test_an_install_needs_each_crd_before_its_resources(change_of, file, severities):
    assert [item.severity for item in run_checks(change_of(file)) if item.id == "crd-missing"] == severities


def test_a_chart_sees_the_crds_before_it_and_hides_a_changed_variable(change_of, monkeypatch):
    sees = "{{ .Capabilities.APIVersions.Has `a.test/v1/Issuer` }}"
    monkeypatch.setitem(OBJECTS, "user", [daemon_set("user", containers=[{"env": [{"name": "KEY", "value": sees}]}])])
    monkeypatch.setitem(OBJECTS, "early", OBJECTS["user"])
    early, _, user = change_of("early operator user").spec.charts
    assert [variables(chart.rendered.objects[0].data) for chart in (early, user)] == [{"KEY": "false"}, {"KEY": "true"}]
    (line,) = differences(user, release_of(early))
    assert line == "change DaemonSet user: spec.template.spec.containers[0].env[0].value"
