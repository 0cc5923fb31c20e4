import socket
import threading

import pytest

from bootstrap.artifacts.bundle.create import create_bundle
from bootstrap.artifacts.bundle.manifest import Request
from bootstrap.artifacts.resolve import resolve_version
from bootstrap.config.load import load_spec
from bootstrap.core.versions import Version
from tests.artifacts.fixtures import closed_port, refusal

OLD, NEW, INSTALLED = Version(1, 33, 4), Version(1, 34, 3), Version(1, 32, 2)


def resolved(text, source, installed=None, running=None):
    version, finding = resolve_version(text, source, installed=installed, running=running)
    return version, finding and finding.id


@pytest.mark.parametrize("text", ["1.34.3", "v1.34.3"])
def test_full_version_is_taken_as_written(source_for, no_network, text):
    no_network()
    assert resolved(text, source_for(), INSTALLED, OLD) == (NEW, None)


def test_no_version_on_a_running_cluster_is_the_running_one(source_for, no_network):
    no_network()
    assert resolved(None, source_for(), NEW, OLD) == (OLD, None)


@pytest.mark.parametrize(
    ("text", "label"), [(None, "stable"), ("1.34", "stable-1.34"), ("v1.34", "stable-1.34"), ("latest-1", "latest-1")]
)
def test_label_resolves_online(upstream, source_for, text, label):
    upstream.files[f"/dl/release/{label}.txt"] = b"v1.34.3\n"
    assert resolved(text, source_for(), INSTALLED) == (NEW, "version-resolved")


def test_refused_network_falls_back_and_says_why(source_for):
    source = source_for(url=f"http://127.0.0.1:{closed_port()}")
    version, finding = resolve_version("stable", source, installed=INSTALLED, running=None)
    assert version == INSTALLED
    assert "was refused" in finding.message and "1.32.2, the installed kubeadm's" in finding.message
    assert refusal(resolved, "stable", source).id == "version-unresolved"


def test_name_lookup_that_hangs_is_left_behind(source_for, monkeypatch):
    released = threading.Event()

    def hang(*_):
        released.wait()
        raise socket.gaierror

    monkeypatch.setattr(socket, "getaddrinfo", hang)
    monkeypatch.setattr("bootstrap.artifacts.online.LABEL_SECONDS", 0.05)
    assert resolved("stable", source_for(), INSTALLED) == (INSTALLED, "version-lookup-failed")
    released.set()


def test_prerelease_behind_a_label_is_not_used(upstream, source_for):
    upstream.files["/dl/release/latest.txt"] = b"v1.37.0-alpha.1"
    assert "'v1.37.0-alpha.1' is not a release" in refusal(resolved, "latest", source_for()).message


def test_bundle_comes_first_within_the_minor_and_never_goes_back(upstream, source_for, no_network, tmp_path):
    for version in (OLD, NEW):
        upstream.release(str(version))
    online, request = source_for(), Request(versions=(str(OLD), str(NEW)), architectures=("amd64",))
    create_bundle(load_spec(tmp_path / "cluster.yaml"), online, request, tmp_path / "b.tar", key=None, progress=print)
    no_network()
    source = source_for(cluster="bundle: b.tar")
    assert resolved(None, source, INSTALLED) == (NEW, "version-fallback")
    assert resolved("stable-1.33", source, INSTALLED)[0] == OLD
    assert resolved("1.32", source, INSTALLED)[0] == INSTALLED
    assert resolved("1.33", source, None, Version(1, 33, 9))[0] == Version(1, 33, 9)
    assert refusal(resolved, "1.3", source, INSTALLED).id == "version-unresolved"
    assert resolved(None, source_for(offline=True), INSTALLED)[0] == INSTALLED
    assert resolved(None, source_for(offline=True))[0] == NEW
