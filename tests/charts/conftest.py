import gzip
import json
import shutil
import subprocess
from pathlib import Path

import pytest

from bootstrap.artifacts.needs import HELM, OWN_ARCH
from tests.artifacts.upstream import Upstream, sha256
from tests.lab.images import tarred

SAMPLE = Path(__file__).with_name("sample")


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    site, folder = Upstream(), tmp_path_factory.mktemp("site")
    launcher = f'#!/bin/sh\nexec {shutil.which("helm")} "$@"\n'.encode()
    for arch in {"amd64", OWN_ARCH}:
        path = f"/helm/helm-v{HELM}-linux-{arch}.tar.gz"
        site.files[path] = gzip.compress(tarred({f"linux-{arch}/helm": launcher}))
        site.files[f"{path}.sha256sum"] = sha256(site.files[path]).encode()
    subprocess.run(["helm", "package", SAMPLE], cwd=folder, check=True)
    subprocess.run(["helm", "repo", "index", "."], cwd=folder, check=True)
    site.files |= {f"/charts/{file.name}": file.read_bytes() for file in folder.iterdir()}
    archive = site.files["/charts/sample-1.0.0.tgz"]
    layer = {"mediaType": "application/vnd.cncf.helm.chart.content.v1.tar+gzip", "size": len(archive)}
    layer["digest"] = f"sha256:{sha256(archive)}"
    site.files["/v2/charts/sample/manifests/1.0.0"] = json.dumps({"layers": [layer]}).encode()
    site.files[f"/v2/charts/sample/blobs/{layer['digest']}"] = archive
    yield site
    site.close()


@pytest.fixture
def config(site, tmp_path):
    shutil.copytree(SAMPLE, tmp_path / "sample")
    return lambda rest: site.write_config(tmp_path / "cluster.yaml", rest=rest, mirrors=f"  helm: {site.url}/helm")
