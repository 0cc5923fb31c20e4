"""Charts with the real Helm, against a loopback site and a recorded cluster."""

import base64
import gzip
import json
from dataclasses import replace

import pytest

from bootstrap.artifacts.bundle.manifest import Request as BundleRequest
from bootstrap.artifacts.bundle.source import BundleSource
from bootstrap.artifacts.charts import with_charts_rendered
from bootstrap.artifacts.online import OnlineSource
from bootstrap.checks.chart_owners import owner_findings
from bootstrap.config.dump import dump
from bootstrap.config.load import load_spec, read_spec
from bootstrap.core.findings import Blocked
from bootstrap.core.versions import Version
from bootstrap.jobs import bundle
from bootstrap.jobs.check_and_plan import plan_change
from bootstrap.jobs.releases import read_release
from bootstrap.jobs.render import merged_file
from bootstrap.model.releases import DIGEST, differences, is_current
from bootstrap.plan.api_writes import api_writes
from bootstrap.plan.goals import Apply
from bootstrap.probe.api_requests import Answer, Request
from tests.facts.running import three_control_planes

VERSION = Version(1, 33, 4)
HEAD = "---\napiVersion: kubewright/v1\nkind: Chart\nname: hi\nnamespace: apps\n"
FOLDER = f"{HEAD}chart: ./sample\n"
ADDON = "---\n{{apiVersion: v1, kind: ConfigMap, metadata: {{name: {}}}}}\n"


def rendered(path, version=VERSION):
    spec = load_spec(path)
    return with_charts_rendered(spec, OnlineSource(spec, print), version)


def release_of(chart, *later):
    """As Helm stores it, with revisions of these statuses after it."""
    objects = [item.data for item in chart.rendered.objects if item.ref.kind != "Job"]
    record = {"chart": {"metadata": {"version": "1.0.0"}}, "config": chart.values, "manifest": dump(*objects)}
    data = {"release": base64.b64encode(base64.b64encode(gzip.compress(json.dumps(record).encode()))).decode()}
    items = [
        {"metadata": {"labels": {"version": str(n), "status": status, DIGEST: chart.rendered.digest}}, "data": data}
        for n, status in enumerate(("deployed", *later), 9)
    ]

    class Api:
        def get(self, path):
            return json.dumps({"items": items}).encode()

    return read_release(Api(), chart)


def change_with(spec, **fields):
    change = three_control_planes().change()
    return replace(change, spec=replace(change.spec, charts=spec.charts, addons=spec.addons), **fields)


@pytest.mark.parametrize(
    "origin", ["chart: sample\nrepository: {url}/charts/", "chart: oci://registry.k8s.io/charts/sample"]
)
def test_a_bundle_holds_helm_the_chart_and_its_images(site, config, tmp_path, origin):
    site.release("1.33.4")
    site.image("hook", "1")
    values = "\nversion: 1.0.0\nvalues: {image: 'registry.k8s.io/hook:1'}\n"
    path, out = config(HEAD + origin.format(url=site.url) + values), tmp_path / "b.tar"
    spec = load_spec(path)
    assert "registry.k8s.io/hook:1" in bundle.preview(spec, [], None, BundleRequest(versions=()), print).text
    bundle.create(spec, [], None, BundleRequest(versions=()), out, None, print)
    site.seen.clear()
    assert "holds all" in bundle.verify(out, [path]).text
    assert "registry.k8s.io/hook:1" in [image.name for image in BundleSource(spec, out).bundle.manifest.images]
    assert not site.seen
    path.write_text(path.read_text().replace("version: 1.0.0", "version: 1.0.1"))
    with pytest.raises(Blocked, match=r"the bundle lacks sample-\w+\.chart 1\.0\.1"):
        bundle.verify(out, [path])


def test_a_release_is_current_despite_random_values_until_something_changes(config, tmp_path):
    path = config(FOLDER)
    (first,) = rendered(path).charts
    (tmp_path / "sample/Chart.yaml").touch()
    assert is_current(rendered(path).charts[0], release_of(first))
    assert not is_current(first, release_of(first, "pending-upgrade"))
    assert not is_current(first, replace(release_of(first), values={"by": "hand"}))
    (second,) = rendered(config(FOLDER + "values: {greeting: bye, password: hunter22}")).charts
    assert not is_current(second, release_of(first))
    assert list(differences(second, release_of(first))) == [
        "change Secret hi: stringData.random (random, unless the chart looks it up), stringData.password",
        "change ConfigMap hi: data.greeting = bye",
        "run the hook Job hi-hook",
    ]


def test_steps_and_writes_follow_the_files_order(config):
    change = change_with(rendered(config(ADDON.format("before") + FOLDER + ADDON.format("after"))))
    steps = plan_change(change, Apply()).steps
    own = [step for step in steps if step.playbook in ("objects", "chart")]
    assert [step.id for step in own] == ["objects", "chart.apps.hi", "objects.1"]
    names = [request.ref.name for request in api_writes(change, own) if request.line]
    assert names == ["before", "apps", "greetings.sample.test", "hi", "hi", "hi-hook", "after"]


@pytest.mark.parametrize("defined_in", ["the chart", "an earlier add-on"])
def test_cluster_scoped_objects_are_named_without_a_namespace(config, tmp_path, defined_in):
    spec = {"group": "sample.test", "scope": "Cluster", "names": {"kind": "Planet"}}
    head = {"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition"}
    crd = dump(head | {"metadata": {"name": "planets.sample.test"}, "spec": spec})
    if defined_in == "the chart":
        (tmp_path / "sample/crds/planet.yaml").write_text(crd)
    (tmp_path / "sample/templates/objects.tpl").write_text(
        "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: a, namespace: ignored}}\n"
        "---\n{apiVersion: sample.test/v1, kind: Planet, metadata: {name: b}}\n"
        "---\n{apiVersion: sample.test/v1, kind: Greeting, metadata: {name: c}}\n"
    )
    (chart,) = rendered(config(FOLDER if defined_in == "the chart" else f"---\n{crd}{FOLDER}")).charts
    for objects in (chart.rendered.objects, release_of(chart).objects):
        assert {str(item.ref) for item in objects} == {"ClusterRole/a", "Planet/b", "Greeting/apps/c"}
    assert {item.ref.namespace for item in chart.rendered.crds} == {None}


def test_a_removed_api_in_a_chart_blocks(config, tmp_path):
    (tmp_path / "sample/templates/old.yaml").write_text("apiVersion: batch/v1beta1\nkind: CronJob\nmetadata: {name: a}")
    findings = plan_change(change_with(rendered(config(FOLDER))), Apply()).findings
    assert [each.object.kind for each in findings if each.severity == "blocker"] == ["CronJob"]


def test_a_chart_that_does_not_allow_the_target_blocks(config):
    with pytest.raises(Blocked, match="kubeVersion"):
        rendered(config(FOLDER), Version(1, 30, 0))


def test_values_files_merge_and_secrets_stay_out_of_render(config, tmp_path, monkeypatch):
    monkeypatch.setenv("PASSWORD", "open-sesame")
    (tmp_path / "v.yaml").write_bytes(b"\xef\xbb\xbfa: {b: 1, c: 2}\r\nword: {fromEnv: PASSWORD}\r\n")
    path = config(FOLDER + "valuesFiles: [v.yaml]\nvalues: {a: {c: null}}")
    assert load_spec(path).charts[0].values == {"a": {"b": 1, "c": None}, "word": "open-sesame"}
    assert "fromEnv: PASSWORD" in merged_file(load_spec(path, read_secrets=False))


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (HEAD, "no `chart`"),
        (HEAD + "chart: x\nversion: 1.0.0", "needs a `repository`"),
        (HEAD + "chart: oci://registry.k8s.io/x\nversion: 1.0", "one full version"),
        (HEAD + "chart: ./gone", "has no Chart.yaml"),
        (FOLDER + "value: {}", "no field `value`"),
        (FOLDER + "valuesFiles: [gone.yaml]", "cannot read"),
        (FOLDER * 2, "already a Chart"),
    ],
)
def test_a_fault_is_named_with_its_line(config, text, said):
    (problem,) = (each for each in read_spec(config(text))[1] if each.severity == "blocker")
    assert said in problem.message and problem.line


OURS = {"meta.helm.sh/release-name": "hi", "meta.helm.sh/release-namespace": "apps"}


@pytest.mark.parametrize(
    ("metadata", "ids"),
    [
        ({"labels": {"helm.toolkit.fluxcd.io/name": "hi"}}, ["chart-owned"]),
        ({"managedFields": [{"manager": "argocd-controller"}]}, ["chart-owned"]),
        ({}, ["chart-object-exists"]),
        ({"labels": {"app.kubernetes.io/managed-by": "Helm"}, "annotations": OURS}, []),
    ],
)
def test_objects_of_others_block(config, metadata, ids):
    (chart,) = load_spec(config(FOLDER)).charts
    answers = {
        Request("get", load_spec(config(ADDON.format("a"))).addons[0].ref): Answer(200, items=[{"metadata": metadata}])
    }
    assert [each.id for each in owner_findings(chart, None, answers)] == ids
