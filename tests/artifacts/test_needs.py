from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bootstrap.artifacts.needs import Artifact, etcd_tools, image_name, release_images, tool, workload_images
from bootstrap.artifacts.references import Reference
from bootstrap.config.load import read_spec
from bootstrap.core.versions import Version
from bootstrap.knowledge.base import ImageTags
from tests.artifacts.fixtures import refusal

TAGS = ImageTags("3.6.5-0", "v1.12.1", "3.10.1")
DIGEST = "sha256:" + "ab" * 32
CLUSTER = "apiVersion: kubewright/v1\nkind: Cluster\nname: a\ncontrolPlanes: [cp]\n"


def spec_of(text):
    return read_spec(Path("cluster.yaml"), text.encode())[0]


@pytest.mark.parametrize(
    ("text", "full"),
    [
        ("nginx", "docker.io/library/nginx:latest"),
        ("nginx:1.27", "docker.io/library/nginx:1.27"),
        ("index.docker.io/team/app:1", "docker.io/team/app:1"),
        ("localhost/app", "localhost/app:latest"),
        ("mirror:5000/a/b:v1", "mirror:5000/a/b:v1"),
        ("[fd00::1]:5000/app:1", "[fd00::1]:5000/app:1"),
        (f"quay.io/a/b:1@{DIGEST}", f"quay.io/a/b@{DIGEST}"),
    ],
)
def test_names_are_completed_as_runtimes_do(text, full):
    assert image_name(text) == full


@pytest.mark.parametrize("text", ["", "Nginx", "a b", "a/../b", "https://a.example/b", "a:", "a@sha256:12", "$(id)"])
def test_what_is_no_image_name_is_refused(text):
    assert refusal(image_name, text).id == "image-name-invalid"


@settings(derandomize=True, max_examples=50, database=None, deadline=None)
@given(st.from_regex(r"([ab](\.io|:50)/)?([ab]/){0,2}[a-c]{1,2}(:v[12])?", fullmatch=True))
def test_completing_a_name_twice_changes_nothing(text):
    once = Reference.parse(text)
    assert Reference.parse(str(once)) == once


@pytest.mark.parametrize(
    ("version", "configuration", "coredns"),
    [
        ("1.34.3", {}, "registry.k8s.io/coredns/coredns:v1.12.1"),
        ("1.34.3", {"imageRepository": "m.test/k8s"}, "m.test/k8s/coredns:v1.12.1"),
        ("1.34.3", {"dns": {"imageRepository": "m.test/coredns", "imageTag": "v1"}}, "m.test/coredns/coredns:v1"),
        ("1.34.3", {"dns": {"disabled": True}}, None),
        ("1.25.3", {"imageRepository": "k8s.gcr.io"}, "registry.k8s.io/coredns/coredns:v1.12.1"),
        ("1.24.9", {}, "registry.k8s.io/coredns/coredns:v1.12.1"),
        ("1.24.8", {}, "k8s.gcr.io/coredns/coredns:v1.12.1"),
        ("1.21.2", {"imageRepository": "m.test"}, "m.test/coredns:v1.12.1"),
        ("1.21.0", {"imageRepository": "m.test"}, "m.test/coredns/coredns:v1.12.1"),
        ("1.20.3", {}, "k8s.gcr.io/coredns:v1.12.1"),
    ],
)
def test_coredns_is_where_that_kubeadm_looks(version, configuration, coredns):
    assert release_images(configuration, Version.parse(version), TAGS).coredns == coredns


def test_etcd_overrides_choose_its_image_and_its_tools():
    configuration = {"etcd": {"local": {"imageRepository": "10.1.2.3:5000/x", "imageTag": "3.5.16-0"}}}
    image = release_images(configuration, Version(1, 34, 3), TAGS).etcd
    assert image == "10.1.2.3:5000/x/etcd:3.5.16-0"
    assert etcd_tools(image, "arm64") == Artifact("etcd", "3.5.16", "arm64")
    assert refusal(etcd_tools, "10.1.2.3/etcd:latest", "amd64").id == "etcd-version-unknown"


def test_what_the_cluster_does_not_run_is_not_needed():
    configuration = {"etcd": {"external": {"endpoints": ["x"]}}, "proxy": {"disabled": True}, "dns": {"disabled": True}}
    images = release_images(configuration, Version(1, 34, 3), TAGS)
    assert (len(images.control_plane), images.every_node) == (3, ("registry.k8s.io/pause:3.10.1",))


def test_tool_versions_come_from_the_file_or_the_release():
    spec, release = spec_of(CLUSTER + "versions: {runc: v1.1.5}"), Version(1, 29, 4)
    assert [tool(spec, name, "amd64", release).version for name in ("runc", "crictl", "kubelet")] == [
        *("1.1.5", "1.29.0", "1.29.4")
    ]


def test_images_are_found_in_pod_templates_at_any_depth():
    addons = """extraImages: [busybox]
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: a}
spec:
  jobTemplate:
    spec:
      template:
        spec:
          initContainers: [{name: i, image: "a.test/init:1"}]
          containers: [{name: c, image: "a.test/main:1"}]
          volumes: [{name: v, image: {reference: "a.test/data:1"}}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: a}
data: {image: not an image}
"""
    assert workload_images(spec_of(CLUSTER + addons)) == (
        *("a.test/data:1", "a.test/init:1", "a.test/main:1", "docker.io/library/busybox:latest"),
    )


def test_bad_image_in_an_addon_is_placed():
    addon = "---\napiVersion: v1\nkind: Pod\nmetadata: {name: a}\nspec: {containers: [{image: Bad}]}\n"
    finding = refusal(workload_images, spec_of(CLUSTER + addon))
    assert (finding.line, str(finding.object)) == (6, "Pod/a")
