import shlex

import pytest

from bootstrap.artifacts.needs import KUBERNETES_BINARIES, PACKAGE_DEPENDENCIES
from tests.artifacts.upstream import sha256


def publish_debs(upstream, version):
    folder, paragraphs = f"/pkgs/core:/stable:/v{version.rpartition('.')[0]}/deb", []
    for name in KUBERNETES_BINARIES + PACKAGE_DEPENDENCIES:
        upstream.files[f"{folder}/{name}.deb"] = content = f"{name} {version}".encode()
        fields = f"Package: {name}\nVersion: {version}-1.1\nArchitecture: amd64\nFilename: {name}.deb\n"
        paragraphs.append(f"{fields}SHA256: {sha256(content)}\n")
    upstream.files[f"{folder}/Packages"] = "\n".join(paragraphs).encode()


def test_upgrade_from_before_the_package_repositories_is_bundled(upstream, cli, tmp_path):
    for version in ("1.23.17", "1.24.17"):
        upstream.release(version)
    publish_debs(upstream, "1.24.17")
    upstream.write_config(tmp_path / "cluster.yaml", "v1.23.17")
    assert cli("create", "--to", "1.24.17", "--packages", "deb", "--out", "b.tar")[0] == 0
    files = cli("inspect", "b.tar")[1]["bundle"]["files"]
    assert [each["version"] for each in files if each["name"] == "kubelet.deb"] == ["1.24.17"]


@pytest.mark.parametrize(("signer", "warned"), [(None, True), ("other", True), ("key", False)])
def test_bundle_that_the_file_will_refuse_is_warned_of(upstream, cli, ssh_key, tmp_path, signer, warned):
    (_, public), _ = ssh_key("key"), ssh_key("other")
    upstream.release("1.33.4")
    upstream.write_config(tmp_path / "cluster.yaml", cluster=f"bundleSigners:\n- >\n  {public}")
    code, report = cli("create", *(["--sign", signer] if signer else []))
    assert (code, [finding["id"] for finding in report["findings"]]) == (0, ["bundle-will-be-refused"] * warned)


def test_fix_for_a_minor_that_the_bundle_lacks_keeps_the_way_there(upstream, cli, tmp_path):
    for version in ("1.33.4", "1.34.3"):
        upstream.release(version)
    upstream.write_config(tmp_path / "cluster.yaml", cluster="bundle: b.tar")
    cli("create")
    question = ("verify", "b.tar", "-f", "cluster.yaml", "--to", "1.34")
    (finding,) = cli(*question)[1]["findings"]
    cli(*shlex.split(finding["fix"].partition("kubewright bundle")[2]))
    assert cli(*question)[0] == 0


def test_file_says_what_the_hosts_need(upstream, cli, tmp_path):
    upstream.release("1.33.4")
    upstream.write_config(tmp_path / "cluster.yaml")
    cli("create", "--out", "b.tar")
    question = ("verify", "b.tar", "-f", "cluster.yaml")
    for line, lacking in (("bundleArchitectures: [arm64]", "(arm64)"), ("bundlePackages: [deb]", "kubelet.deb")):
        upstream.write_config(tmp_path / "cluster.yaml", cluster=line)
        assert lacking in cli(*question)[1]["findings"][0]["message"]
    publish_debs(upstream, "1.33.4")
    assert cli("create", "--out", "b.tar")[0] == cli(*question)[0] == 0
