"""The makers' own charts, which are not in the repository.

Among the lab's programs, `charts/NAME` is a chart, and `charts/NAME.images` its makers' images, one a line.
"""

import re
from dataclasses import replace

import pytest
import yaml

from bootstrap.artifacts.bundle.manifest import Request
from bootstrap.artifacts.needs import image_name
from bootstrap.config.load import load_spec
from bootstrap.config.template import new_config
from bootstrap.core.versions import Version
from bootstrap.jobs import bundle
from bootstrap.jobs.check_and_plan import plan_change
from bootstrap.knowledge.network_charts import NETWORK_CHARTS
from bootstrap.plan.goals import Apply
from tests.charts.test_charts import rendered
from tests.facts.recording import recorded
from tests.lab import programs

CALICO_EXTRAS = """\
values: {installation: {kubeletVolumePluginPath: /var/lib/kubelet, certificateManagement: {signerName: a.test/a}}}
---
{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: ippools.projectcalico.org}}
""" + "".join(
    f"---\n{{apiVersion: operator.tigera.io/v1, kind: {kind}, metadata: {{name: default}}}}\n"
    for kind in ("GatewayAPI", "Istio", "ManagementClusterConnection")
)


def found(name):
    try:
        return programs.find(f"charts/{name}")
    except programs.Absent as absent:
        pytest.skip(str(absent))


@pytest.mark.parametrize(
    ("name", "variants"),
    [
        ("flannel", [""]),
        ("cert-manager", [""]),
        ("longhorn", [""]),
        ("metallb", ["", "values: {frrk8s: {enabled: false}, speaker: {frr: {enabled: true}}}"]),
        ("tigera-operator", ["", CALICO_EXTRAS]),
    ],
)
def test_a_bundle_names_every_linux_image_that_the_makers_list(site, config, name, variants):
    listed = {image_name(text) for text in found(f"{name}.images").read_text().split() if "-windows:" not in text}
    site.release("1.33.4")
    named = set()
    for rest in variants:
        path = config(f"---\napiVersion: kubewright/v1\nkind: Chart\nname: a\nchart: {found(name)}\n{rest}")
        text = path.read_text().replace(
            "registries: {", f'registries: {{ghcr.io: "{site.url}", quay.io: "{site.url}", '
        )
        path.write_text(text)
        assert {"docker.io", "ghcr.io", "quay.io"} <= set(load_spec(path).cluster.mirrors.registries)
        report = bundle.preview(load_spec(path), [], None, Request(versions=()), print)
        assert not [finding for finding in report.findings if finding.id == "addon-image-doubtful"]
        named |= set(re.findall(r"(?m)^(\S+/\S+) \(amd64\)$", report.text))
    assert listed and listed - named == set()


@pytest.mark.parametrize("pod_subnet", ["10.32.0.0/16", "10.32.0.0/16,fd00:32::/56"])
@pytest.mark.parametrize(
    ("network", "ports"), [("flannel", "8472/udp"), ("calico", "4789/udp 5473/tcp"), ("cilium", "8472/udp 4240/tcp")]
)
def test_the_network_that_init_writes_is_known_and_its_install_is_not_blocked(config, network, ports, pod_subnet):
    known = NETWORK_CHARTS[network]
    at_hand = yaml.safe_load((found(known.chart) / "Chart.yaml").read_text())["version"]
    releases = (Version(1, minor, 0) for minor in range(31, 40))
    if not (release := next((each for each in releases if known.version_for(each.branch) == at_hand), None)):
        pytest.skip(f"init does not write {known.chart} {at_hand}")
    hosts = {"control_planes": ["cp-1"], "workers": ["w-1", "w-2"]}
    text = new_config(name="lab", **hosts, version=release, network=network, pod_subnet=pod_subnet)
    text = re.sub(r"chart: (.*)\nrepository: .*\nversion: .*", lambda match: f"chart: {found(match[1])}", text)
    bare = recorded("bare")
    bare.config = text.replace(release.tag, "v1.33.4")
    charts = rendered(config(text[text.rindex("---", 0, text.index("kind: Chart")) :]), release).charts
    change = bare.change()
    change = replace(change, spec=replace(change.spec, charts=charts))

    assert (change.network.plugins, " ".join(map(str, change.network.ports))) == ({network}, ports)
    assert change.network.replaces_kube_proxy == (network == "cilium") != change.has_kube_proxy
    assert {pool.network for pool in change.network.pools} <= {*change.network.pod_ranges}
    assert bool(change.network.pools) == (network != "cilium")
    plan = plan_change(change, Apply())
    assert [finding for finding in plan.findings if finding.severity == "blocker" or "cni" in finding.id] == []
    assert f"chart.{known.namespace}.{network}" in [step.id for step in plan.steps]
