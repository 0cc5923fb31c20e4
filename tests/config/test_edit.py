from pathlib import Path

import pytest

from bootstrap.config.edit import with_version
from bootstrap.config.load import read_spec
from bootstrap.core.versions import Version
from tests.config.samples import cluster, document

NEW = Version(1, 34, 3)
HEAD = "apiVersion: kubeadm.k8s.io/v1beta4, kind: ClusterConfiguration"
DECOYS = "# é 😀 kubernetesVersion: v1.33.4\n" + document("Upgrade", "apply: {kubernetesVersion: v1.33.4}") + "---\n"
FORMS = pytest.mark.parametrize(
    ("encoding", "mark", "newline"),
    [("utf-8", "", "\n"), ("utf-8", "\ufeff", "\r\n"), ("utf-16-le", "\ufeff", "\r\n"), ("utf-16-be", "\ufeff", "\n")],
)


@FORMS
@pytest.mark.parametrize(
    "text",
    [
        DECOYS + document("Cluster", "# é 😀\nkubernetesVersion:   @   # was v1.33.4\ndns: {}"),
        document("Cluster", "kubernetesVersion: '@'").rstrip(),
        document("Cluster", 'kubernetesVersion:\n  &v "@"'),
        "kubernetesVersion: @\n" + document("Cluster"),
        f"{DECOYS.rstrip()} {{clusterName: é, {HEAD}, kubernetesVersion: @}}\n",
        '{"apiVersion": "kubeadm.k8s.io/v1beta4", "kind": "ClusterConfiguration", "kubernetesVersion": "@"}',
    ],
)
def test_only_the_version_changes(text, encoding, mark, newline):
    before, after = (
        (mark + text.replace("@", v).replace("\n", newline)).encode(encoding) for v in ("v1.33.4", NEW.tag)
    )
    assert with_version(before, NEW) == after


@FORMS
@pytest.mark.parametrize(
    "text",
    [
        cluster().rstrip(),
        cluster() + "---\n",
        document("Cluster").rstrip() + "  # shared",
        DECOYS + document("Cluster", "dns: {}"),
        document("Cluster", "kubernetesVersion:  # open\ndns: {}"),
        document("Cluster", 'kubernetesVersion: ""'),
        f"{{{HEAD}}}\n",
    ],
)
def test_a_version_is_added_where_there_is_none_and_nothing_is_lost(text, encoding, mark, newline):
    before = (mark + text.replace("\n", newline)).encode(encoding)
    after = with_version(before, NEW)
    spec, findings = read_spec(Path("cluster.yaml"), after)
    assert (spec.version, findings) == (NEW, [])
    remaining = iter(after)
    assert all(byte in remaining for byte in before)
    assert after.decode(encoding).count(newline) == after.decode(encoding).count("\n")


def test_bytes_that_are_not_unicode_are_kept():
    before = b"# caf\xe9\n" + document("Cluster", "kubernetesVersion: stable # caf\xe9 \xe2\x82").encode("latin-1")
    assert with_version(before, NEW) == before.replace(b"stable", b"v1.34.3")
