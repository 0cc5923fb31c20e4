"""The real `distribution` registry on loopback, with the folder and the config that a control plane gives it."""

import hashlib
import json
import shutil
import socket
import subprocess
from contextlib import ExitStack

import pytest

from bootstrap.run.certificates import self_signed
from playbooks.library import kw_registry, kw_upload
from playbooks.module_utils import kw_blobs
from playbooks.module_utils.kw_host import until
from playbooks.module_utils.kw_inputs import Upload, UploadedFile

pytestmark = pytest.mark.skipif(not shutil.which("docker-registry"), reason="needs docker-registry")
CONTENT = b"a program" * 1000
DIGEST = hashlib.sha256(CONTENT).hexdigest()


def free_server():
    with socket.create_server(("127.0.0.1", 0)) as listening:
        return f"127.0.0.1:{listening.getsockname()[1]}"


@pytest.fixture
def start(tmp_path_factory, monkeypatch):
    monkeypatch.setattr("os.chown", lambda *_: None)

    def started(content=CONTENT):
        folder, server = tmp_path_factory.mktemp("registry"), free_server()
        for name, path in {"FOLDER": folder, "CERTIFICATE": folder / "crt", "KEY": folder / "key"}.items():
            monkeypatch.setattr(kw_registry, name, path)
        certificate, key = self_signed("127.0.0.1")
        for name, text in {"crt": certificate, "key": key, "config": json.dumps(kw_registry.config(server))}.items():
            (folder / name).write_text(text)
        (folder / "file").write_bytes(content)
        kw_registry._store(folder / "file", DIGEST)
        stack.callback(stack.enter_context(subprocess.Popen(["docker-registry", "serve", folder / "config"])).kill)
        until(lambda: kw_blobs.connect(server, certificate).close(), 30, 0.05)
        return {server: certificate}

    with ExitStack() as stack:
        yield started


def fetched(folder, registries, digests=(DIGEST,)):
    files = [UploadedFile({"path": "", "sha256": digest}, str(folder / digest)) for digest in digests]
    lacking = kw_upload.upload(Upload(files, True, registries))["lacking"]
    assert {str(path) for path in folder.iterdir()} == {file.path for file in files} - {*lacking}
    return [path.read_bytes() for path in folder.iterdir()]


def test_a_host_fetches_what_is_there_and_names_the_rest(start, tmp_path):
    assert fetched(tmp_path, start(), ("0" * 64, DIGEST)) == [CONTENT]


def test_a_registry_that_is_down_or_damaged_or_has_another_key_is_passed_over(start, tmp_path):
    stranger, _ = self_signed("127.0.0.1")
    useless = {free_server(): stranger} | start(b"damaged") | dict.fromkeys(start(), stranger)
    assert fetched(tmp_path, useless) == []
    assert fetched(tmp_path, useless | start()) == [CONTENT]


def test_the_registry_takes_no_upload_and_lists_nothing(start):
    ((server, certificate),) = start().items()

    def ask(method, path):
        connection = kw_blobs.connect(server, certificate)
        connection.request(method, path)
        with connection.getresponse() as answer:
            said = answer.status, answer.read()
        connection.close()
        return said

    assert ask("POST", "/v2/kubewright/blobs/uploads/")[0] == 405
    assert DIGEST.encode() not in ask("GET", "/v2/_catalog")[1] + ask("GET", "/v2/kubewright/tags/list")[1]
