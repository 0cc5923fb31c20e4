import importlib.metadata
import os
import re
import tarfile
import zipfile

import pytest

from bootstrap.artifacts.bundle.wheels import write_wheel


@pytest.fixture
def links(upstream, tmp_path, monkeypatch):
    """pip sees only this folder."""
    upstream.release("1.33.4")
    upstream.write_config(tmp_path / "cluster.yaml")
    (folder := tmp_path / "links").mkdir()
    for name, value in {"CONFIG_FILE": os.devnull, "NO_INDEX": "1", "FIND_LINKS": str(folder)}.items():
        monkeypatch.setenv(f"PIP_{name}", value)
    return folder


def test_bundle_carries_kubewright_and_the_versions_that_it_runs_with(links, cli):
    def offer(name, version):
        metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
        return write_wheel(links, name.replace("-", "_"), version, {}, {"METADATA": metadata}).name

    required = [
        re.match(r"[\w-]+", line)[0] for line in importlib.metadata.requires("kubewright") if "extra" not in line
    ]
    expected = {offer(name, importlib.metadata.version(name)) for name in {*required, "pip"}}
    offer("httpx", "999")
    code, report = cli("create", "--with-kubewright", "--out", "b.tar")
    assert code == 0, report
    own = f"kubewright-{importlib.metadata.version('kubewright')}-py3-none-any.whl"
    assert {wheel["name"] for wheel in cli("inspect", "b.tar")[1]["bundle"]["wheels"]} == {own, *expected}
    with tarfile.open("b.tar") as bundle, zipfile.ZipFile(bundle.extractfile(f"wheels/{own}")) as wheel:
        assert {"bootstrap/cli/main.py", "bootstrap/knowledge/data/knowledge.json"} <= set(wheel.namelist())


def test_wheel_that_pip_cannot_find_blocks(links, cli):
    code, report = cli("create", "--with-kubewright")
    assert (code, report["findings"][0]["id"]) == (3, "bundle-wheels-failed")
