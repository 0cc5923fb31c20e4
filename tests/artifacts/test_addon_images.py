import json
from pathlib import Path

import pytest

from bootstrap.artifacts.addon_images import addon_images
from bootstrap.config.load import load_spec

DIGEST = "sha256:" + "ab" * 32
CLUSTER = "apiVersion: kubewright/v1\nkind: Cluster\nname: test\ncontrolPlanes: [cp-1]\n"


def images_in(spec, kind="Thing", extra=()):
    """`spec` stands in a custom resource, beside a pod that runs a.test/shop/operator and shop/ui."""
    pod = {"containers": [{"image": "a.test/shop/operator:v1"}, {"image": "shop/ui:v1"}]}
    documents = [
        {"apiVersion": "v1", "kind": name, "metadata": {"name": "a"}, "spec": content}
        for name, content in (("Pod", pod), (kind, spec))
    ]
    text = f"{CLUSTER}extraImages: {list(extra)}\n" + "".join(f"---\n{json.dumps(item)}\n" for item in documents)
    Path("cluster.yaml").write_text(text)
    return addon_images(load_spec(Path("cluster.yaml")))


@pytest.mark.parametrize(
    ("spec", "name"),
    [
        ({"args": ["--engine-image=b.test/db:2"]}, "b.test/db:2"),
        ({"args": ["--engine-image", "b.test/db:2", "--peer", "db:5432"]}, "b.test/db:2"),
        ({"command": ["sh", "-c", "run --image b.test/db:2 --listen db:80"]}, "b.test/db:2"),
        ({"env": [{"name": "DB_IMAGE", "value": "redis:7"}]}, "docker.io/library/redis:7"),
        ({"env": [{"name": "RELATED_IMAGE_DB", "value": "b.test:5000/db:2"}]}, "b.test:5000/db:2"),
        ({"imageName": "b.test/db:2"}, "b.test/db:2"),
        ({"image": "b.test/db", "version": "v2.1"}, "b.test/db:v2.1"),
        ({"image": {"registry": "b.test", "repository": "db", "tag": 2, "pullPolicy": "Always"}}, "b.test/db:2"),
        ({"image": {"repository": "b.test/db", "tag": "2", "digest": DIGEST}}, f"b.test/db@{DIGEST}"),
        ({"engine": {"repository": "shop/db", "tag": "v2.1"}}, "docker.io/shop/db:v2.1"),
        ({"images": {"db": "b.test/db:2", "pullPolicy": "Always"}}, "b.test/db:2"),
        ({"sidecarImages": "shop/ui:v1, b.test/db:2"}, "b.test/db:2"),
        ({"any": f"b.test/db:2@{DIGEST}"}, f"b.test/db@{DIGEST}"),
        ({"any": "quay.io/shop/db:v2.1"}, "quay.io/shop/db:v2.1"),
        ({"any": "a.test/other/db:v2.1"}, "a.test/other/db:v2.1"),
        ({"pod.yaml": "spec:\n  containers:\n  - image: busybox\n"}, "docker.io/library/busybox:latest"),
        ({"two.yaml": "a: 1\n---\nimage: b.test/db:2\n"}, "b.test/db:2"),
        ({"config.json": '{"helperImage":"b.test/db:2"}'}, "b.test/db:2"),
        ({"run.sh": '# IMAGE=b.test/old:1\nIMAGE="b.test/db:2"\nwait'}, "b.test/db:2"),
        ({"artifacthub.io/images": "- name: db\n  image: b.test/db:2\n"}, "b.test/db:2"),
        ({"image": {"type": "string", "default": "b.test/db:2", "description": "As quay.io/a/b:1.0"}}, "b.test/db:2"),
    ],
)
def test_an_image_is_found_outside_pod_templates(spec, name):
    images = images_in(spec)
    assert (list(images.named), images.doubts) == ([name], [])


@pytest.mark.parametrize(
    ("spec", "reason"),
    [
        ({"peer": "db.internal/shop:1.2"}, "only looks like an image"),
        ({"peer": "other/db:v1.2"}, "only looks like an image"),
        ({"image": "b.test/db"}, "has no tag"),
        ({"image": {"repository": "b.test/db", "tag": 1.10}}, "has no tag"),
        ({"args": ["--image=b.test/db:$(TAG)"]}, "has a variable"),
        ({"template": "name: {{ .Name }}\nimage: b.test/db:{{ .Tag }}\n"}, "has a variable"),
    ],
)
def test_a_doubtful_name_is_listed_until_extra_images_settles_it(spec, reason):
    images = images_in(spec)
    (doubt,) = images.doubts
    assert (images.named, doubt.id, str(doubt.object)) == ({}, "addon-image-doubtful", "Thing/a")
    assert reason in doubt.message
    assert not images_in(spec, extra=["b.test/db:2", "db.internal/shop:1.2", "other/db:v1.2"]).doubts


def test_other_text_is_neither_an_image_nor_a_doubt():
    spec = {
        "args": ["--listen=0.0.0.0:80", "--image-pull-policy=Always", "--image=$(DB_IMAGE)", "--check-image=true"],
        "env": [{"name": "IMAGE_CACHE", "value": "redis:6379"}, {"name": "DSN", "value": "me:pw@tcp(db:3306)/shop"}],
        "imageUrl": "https://me:pw@b.test/logo:1.0",
        "logoImage": "img/logo.png",
        "note": "pull the image first, from 10.0.0.0/8 at 12:30",
        "image": "not an image",
        "operatorImage": "a.test/shop/operator:v1",
        "kubectl.kubernetes.io/last-applied-configuration": '{"image": "b.test/old:1"}',
    }
    images = images_in(spec)
    assert (images.named, images.doubts) == ({}, [])


def started_by(image, *others, **installation):
    pod = {"template": {"spec": {"containers": [{"image": image}]}}}
    documents = [("apps/v1", "Deployment", pod), ("operator.tigera.io/v1", "Installation", installation)]
    documents += [("operator.tigera.io/v1", kind, {}) for kind in others]
    items = (
        {"apiVersion": api, "kind": kind, "metadata": {"name": "a"}, "spec": spec} for api, kind, spec in documents
    )
    Path("cluster.yaml").write_text(CLUSTER + "".join(f"---\n{json.dumps(item)}\n" for item in items))
    return addon_images(load_spec(Path("cluster.yaml")))


@pytest.mark.parametrize(
    ("tag", "installation", "form"),
    [
        ("v1.40.15", {}, "quay.io/calico/{}:v3.31.7"),
        ("v1.38.0", {"registry": "UseDefault"}, "docker.io/calico/{}:v3.30.0"),
        ("v1.42.3", {"registry": "b.test/", "imagePath": "net", "imagePrefix": "c-"}, "b.test/net/c-{}:v3.32.1"),
    ],
)
def test_calicos_images_follow_from_its_operator_and_its_resources(tag, installation, form):
    off = {"flexVolumePath": "None", "kubeletVolumePluginPath": "None"}
    images = started_by(f"quay.io/tigera/operator:{tag}", "APIServer", **installation, **off)
    wanted = {form.format(name) for name in ("node", "cni", "typha", "kube-controllers", "apiserver")}
    assert (set(images.named), images.doubts) == (wanted, [])


@pytest.mark.parametrize(
    ("tag", "others", "installation"),
    [("v1.99.0", [], {}), ("v1.42.3", ["ImageSet"], {}), ("v1.42.3", [], {"fipsMode": "Enabled"})],
)
def test_calicos_images_are_not_guessed(tag, others, installation):
    images = started_by(f"quay.io/tigera/operator:{tag}", *others, **installation)
    assert not images.named and "starts images that no document names" in images.doubts[0].message


def test_longhorns_cli_comes_with_its_manager():
    assert list(started_by("b.test/lh/longhorn-manager:v1.9.0").named) == ["b.test/lh/longhorn-cli:v1.9.0"]
    assert not started_by("b.test/lh/longhorn-manager:v1.6.4").named


def test_a_secret_is_not_read():
    assert not images_in({"image": "b.test/db:2"}, "Secret").named


def test_an_operator_with_images_compiled_in_is_a_doubt():
    spec = {"containers": [{"image": "b.test/tigera/operator:v1.40.0"}]}
    assert "starts images that no document names" in images_in(spec).doubts[0].message
    assert not images_in(spec, extra=["b.test/calico/node:v3.31.0"]).doubts
