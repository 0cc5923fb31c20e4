import errno
import gzip
import json
import socket
import ssl
import subprocess
import tarfile
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from bootstrap.artifacts.needs import Artifact, Image, Needs, packages
from bootstrap.artifacts.online import OnlineSource
from bootstrap.config.load import load_spec
from bootstrap.core.folders import cache_folder
from bootstrap.core.versions import Version
from bootstrap.knowledge.base import ImageTags
from tests.artifacts.fixtures import closed_port, refusal
from tests.artifacts.upstream import Answer, sha256

KUBEADM = Artifact("kubeadm", "1.33.4", "amd64")
PAUSE = Image("registry.k8s.io/pause:3.10", "amd64")
BOTH = Needs(frozenset({KUBEADM}), frozenset({PAUSE}))


@pytest.fixture
def path(upstream):
    upstream.image("pause", "3.10")
    return upstream.binary("kubeadm", "1.33.4")


def answering(upstream, path, *answers):
    """The first requests for `path` get these."""
    left = list(answers)
    upstream.intercept = lambda request: left.pop(0) if request.path == path and left else None


def test_file_is_fetched_once_however_many_ask(upstream, path, source_for):
    sources = [source_for() for _ in range(4)]
    with ThreadPoolExecutor() as pool:
        (file,) = set(pool.map(lambda source: source.file(KUBEADM), sources))
    assert (file.path.read_bytes(), file.sha256) == (upstream.files[path], sha256(upstream.files[path]))
    assert len(upstream.asked_for(path)) == 1


def test_check_and_checksum_write_nothing(upstream, path, source_for):
    source = source_for()
    assert (source.check(BOTH), source.sha256(KUBEADM)) == ([], sha256(upstream.files[path]))
    assert not cache_folder().exists()


def test_check_finds_a_missing_body_and_a_missing_layer(upstream, path, source_for):
    upstream.files = {name: body for name, body in upstream.files.items() if name != path and b"ustar" not in body}
    assert [finding.id for finding in source_for().check(BOTH)] == ["transfer-not-found"] * 2


def test_damaged_cache_entry_is_fetched_again(upstream, path, source_for):
    source_for().file(KUBEADM).path.write_bytes(b"rot")
    assert source_for().file(KUBEADM).path.read_bytes() == upstream.files[path]


def test_wrong_content_is_refused_and_not_kept(upstream, path, source_for):
    answering(upstream, path, Answer(200, b"other"))
    assert refusal(source_for().file, KUBEADM).id == "transfer-checksum"
    assert refusal(source_for(offline=True).file, KUBEADM).id == "artifact-not-cached"


def test_two_mirrors_do_not_answer_for_each_other(upstream, path, serve, source_for):
    (other := serve()).binary("kubeadm", "1.33.4", content=b"another build")
    source_for().file(KUBEADM)
    assert source_for(server=other, offline=True).versions() == []
    assert source_for(server=other).file(KUBEADM).path.read_bytes() == b"another build"
    assert source_for(offline=True).file(KUBEADM).path.read_bytes() == upstream.files[path]


def test_broken_download_resumes(upstream, path, source_for):
    answering(upstream, path, Answer(200, upstream.files[path], cut_at=100))
    assert source_for().file(KUBEADM).path.read_bytes() == upstream.files[path]
    assert [request.headers["Range"] for request in upstream.asked_for(path)] == [None, "bytes=100-"]


def test_download_that_keeps_breaking_but_gains_each_time_is_finished(upstream, path, source_for):
    content = upstream.files[path]
    answering(upstream, path, *(Answer(206, content[start:], cut_at=40) for start in range(0, 320, 40)))
    assert source_for().file(KUBEADM).path.read_bytes() == content


def test_progress_says_how_much_of_a_file_has_come(upstream, tmp_path, monkeypatch):
    monkeypatch.setattr("bootstrap.artifacts.web._PROGRESS_SECONDS", -1)
    upstream.binary("kubeadm", "1.33.4", content=bytes(2 << 20))
    OnlineSource(load_spec(upstream.write_config(tmp_path / "c.yaml")), (said := []).append).file(KUBEADM)
    assert (said[0], said[-1]) == (f"fetching {KUBEADM}", f"fetching {KUBEADM}: 2 of 2 MB")


def test_files_are_asked_for_at_once(upstream, source_for):
    names = ("kubeadm", "kubelet", "kubectl")
    paths, together = [upstream.binary(name, "1.33.4") for name in names], threading.Barrier(3, timeout=10)

    def wait_for_the_others(request):
        if request.path in paths:
            together.wait()

    upstream.intercept = wait_for_the_others
    assert source_for().check(Needs(frozenset(Artifact(name, "1.33.4", "amd64") for name in names))) == []


def test_file_mirrors_password_does_not_follow_a_redirect(upstream, path, serve, source_for):
    (storage := serve()).files = upstream.files
    upstream.intercept = lambda request: Answer(302, headers=[("Location", storage.url + request.path)])
    assert source_for(url=f"http://ops:s3cret@{upstream.host}").file(KUBEADM).size
    assert all(request.headers["Authorization"] for request in upstream.seen)
    assert {request.headers["Authorization"] for request in storage.seen} == {None}


def test_server_that_ignores_ranges_still_gives_the_file(upstream, path, source_for):
    answering(upstream, path, Answer(200, upstream.files[path], cut_at=100), Answer(200, upstream.files[path]))
    assert source_for().file(KUBEADM).path.read_bytes() == upstream.files[path]


def test_bad_start_left_by_an_earlier_run_is_dropped(upstream, path, source_for):
    answering(upstream, path, *[Answer(200, b"x" * 400, cut_at=100)] * 4)
    assert refusal(source_for().file, KUBEADM).id == "transfer-interrupted"
    assert source_for().file(KUBEADM).path.read_bytes() == upstream.files[path]


@pytest.mark.parametrize(
    ("answer", "id", "requests"),
    [
        (Answer(404), "transfer-not-found", 1),
        (Answer(403), "transfer-credentials", 1),
        (Answer(400), "transfer-unexpected-answer", 1),
        (Answer(503), "transfer-interrupted", 4),
        (Answer(429), "transfer-rate-limited", 4),
        (Answer(429, headers=[("Retry-After", 21600)]), "transfer-rate-limited", 1),
    ],
)
def test_only_what_is_transient_is_retried(upstream, path, source_for, answer, id, requests):
    answering(upstream, path, *[answer] * 9)
    assert (refusal(source_for().file, KUBEADM).id, len(upstream.asked_for(path))) == (id, requests)


def test_retry_after_is_waited_for(upstream, path, source_for, monkeypatch):
    monkeypatch.setattr("time.sleep", (pauses := []).append)
    answering(upstream, path, Answer(429, headers=[("Retry-After", 7)]))
    source_for().file(KUBEADM)
    assert pauses == [7]


def test_login_page_in_place_of_a_checksum_is_named(upstream, path, source_for):
    upstream.files[f"{path}.sha256"] = b"<html>Sign in</html>"
    assert refusal(source_for().file, KUBEADM).id == "transfer-unexpected-answer"


def test_checksum_is_found_in_a_signed_list(upstream, source_for):
    folder = "/gh/opencontainers/runc/releases/download/v1.1.5"
    lines = ["-----BEGIN PGP SIGNED MESSAGE-----", "Hash: SHA256", "", f"{'0' * 64}  runc.arm64"]
    lines += [f"{sha256(b'runc').upper()} *release/runc.amd64", "-----BEGIN PGP SIGNATURE-----"]
    upstream.files |= {f"{folder}/runc.amd64": b"runc", f"{folder}/runc.sha256sum": "\r\n".join(lines).encode()}
    assert source_for().file(Artifact("runc", "1.1.5", "amd64")).path.read_bytes() == b"runc"


def test_dead_site_is_reported_once_without_its_password(source_for):
    source = source_for(url=f"http://ops:s3cret@127.0.0.1:{closed_port()}")
    (finding,) = source.check(Needs(frozenset({KUBEADM, Artifact("kubelet", "1.33.4", "amd64")})))
    assert (finding.id, "1 more failed" in finding.message) == ("transfer-refused", True)
    assert "s3cret" not in finding.message + finding.fix + source.description


def test_name_that_does_not_resolve_is_named(source_for, monkeypatch):
    def unknown(*_):
        raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")

    monkeypatch.setattr(socket, "getaddrinfo", unknown)
    assert refusal(source_for().file, KUBEADM).id == "transfer-dns"


def test_full_disk_is_named(path, source_for, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("bootstrap.artifacts.online.download", full)
    assert refusal(source_for().file, KUBEADM).id == "controller-disk-full"


def test_private_ca_is_trusted_only_when_named(serve, source_for):
    request = "req -x509 -newkey ed25519 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(["openssl", *request.split(), "-keyout", "key", "-out", "ca.pem"], check=True, capture_output=True)
    (tls := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)).load_cert_chain("ca.pem", "key")
    (server := serve(tls=tls)).binary("kubeadm", "1.33.4")
    assert refusal(source_for(server=server).file, KUBEADM).id == "transfer-tls"
    assert refusal(source_for(server=server, mirrors="  caFile: key").file, KUBEADM).id == "mirror-ca-unreadable"
    assert source_for(server=server, mirrors="  caFile: ca.pem").file(KUBEADM).size


def test_proxy_variables_are_followed(upstream, path, serve, source_for, monkeypatch):
    (proxy := serve()).files = {upstream.url + name: content for name, content in upstream.files.items()}
    monkeypatch.setenv("http_proxy", proxy.url)
    assert (source_for().check(BOTH), upstream.seen) == ([], [])
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    proxy.seen.clear()
    assert (source_for().check(BOTH), proxy.seen) == ([], [])
    monkeypatch.delenv("no_proxy")
    monkeypatch.setenv("http_proxy", "ftp://127.0.0.1")
    assert refusal(source_for().file, KUBEADM).id == "transfer-proxy"


def test_offline_serves_what_was_fetched_with_no_socket(path, source_for, no_network):
    online = source_for()
    file, archive = online.file(KUBEADM), online.image_archive([PAUSE])
    no_network()
    source = source_for(offline=True)
    assert (source.kind, source.versions(), source.check(BOTH)) == ("cache", [Version(1, 33, 4)], [])
    assert (source.file(KUBEADM), source.image_archive([PAUSE]).sha256) == (file, archive.sha256)
    assert source.check(Needs(images=frozenset({Image(PAUSE.name, "arm64")})))[0].id == "artifact-not-cached"


def test_age_has_a_known_checksum_unless_the_mirror_publishes_one(upstream, source_for):
    assert source_for().sha256(Artifact("age", "1.2.1", "amd64")).startswith("7df45a6c")
    upstream.files["/gh/FiloSottile/age/releases/download/v1.2.1/age-v1.2.1-linux-amd64.tar.gz.sha256"] = b"ab" * 32
    assert source_for().sha256(Artifact("age", "1.2.1", "amd64")) == "ab" * 32


def test_the_cached_tools_are_those_of_every_site(source_for):
    source, tools = source_for(offline=True), {Artifact("helm", "3.19.0", "amd64"), Artifact("runc", "1.3.0", "amd64")}
    for artifact in (*tools, KUBEADM):
        source.remember_file(artifact, "0" * 64)
    assert set(source.tools()) == tools


def test_cache_stands_in_for_a_site_that_is_down(upstream, path, source_for):
    file = source_for().file(KUBEADM)
    upstream.close()
    assert (source_for().file(KUBEADM), source_for().sha256(KUBEADM)) == (file, file.sha256)


def test_archive_names_its_images_for_every_runtime(upstream, path, source_for):
    upstream.image("hub/library/haproxy", "3", docker=True)
    names = ["docker.io/library/haproxy:3", PAUSE.name]
    made = source_for().image_archive([Image(name, "amd64") for name in names])
    assert (made.sha256, made.size) == (sha256(made.path.read_bytes()), made.path.stat().st_size)
    with tarfile.open(made.path) as archive:
        index, docker = (json.load(archive.extractfile(name)) for name in ("index.json", "manifest.json"))
        assert [entry["annotations"]["io.containerd.image.name"] for entry in index["manifests"]] == names
        assert [entry["RepoTags"] for entry in docker] == [[name] for name in names]
        for blob in (blob for entry in docker for blob in (entry["Config"], *entry["Layers"])):
            assert sha256(archive.extractfile(blob).read()) == Path(blob).name


def test_debs_are_found_through_the_repository(upstream, source_for):
    folder, paragraphs = "/pkgs/core:/stable:/v1.33/deb", []
    offered = {"kubelet": ["1.33.4-1.1", "1.33.4-2.1", "1.33.40-1.1"], "kubernetes-cni": ["1.10.0-1.1", "1.9.0-1.1"]}
    for name, version, arch in ((n, v, a) for n in offered for v in offered[n] for a in ("arm64", "amd64")):
        file = f"{arch}/{name}_{version}_{arch}.deb"
        upstream.files[f"{folder}/{file}"] = file.encode()
        fields = {"Package": name, "Version": version, "Architecture": arch, "Description": "one\n two"}
        fields |= {"Filename": file, "SHA256": sha256(file.encode())}
        paragraphs.append("".join(f"{key}: {value}\n" for key, value in fields.items()))
    upstream.files[f"{folder}/Packages"] = "\n".join(paragraphs).encode()
    kubeadm, kubelet, _, _, cni = packages("deb", "amd64", Version(1, 33, 4))
    source = source_for()
    assert source.file(kubelet).path.read_text() == "amd64/kubelet_1.33.4-2.1_amd64.deb"
    assert source.file(cni).path.read_text() == "amd64/kubernetes-cni_1.10.0-1.1_amd64.deb"
    assert refusal(source.file, kubeadm).id == "transfer-not-found"


def test_rpms_are_found_through_the_repository(upstream, source_for):
    entries = "".join(
        f'<package><name>kubelet</name><arch>{arch}</arch><version epoch="0" ver="1.33.4" rel="150500.1.1"/>'
        f'<checksum type="sha256">{sha256(arch.encode())}</checksum><location href="{arch}/k.rpm"/></package>'
        for arch in ("src", "x86_64", "aarch64")
    )
    files = {
        "repodata/repomd.xml": b'<repomd xmlns="r"><data type="other"><location href="no"/></data>'
        b'<data type="primary"><location href="repodata/p.xml.gz"/></data></repomd>',
        "repodata/p.xml.gz": gzip.compress(f'<metadata xmlns="c">{entries}</metadata>'.encode()),
        "aarch64/k.rpm": b"aarch64",
    }
    upstream.files |= {f"/pkgs/core:/stable:/v1.33/rpm/{name}": content for name, content in files.items()}
    assert source_for().file(Artifact("kubelet.rpm", "1.33.4", "arm64")).path.read_text() == "aarch64"
    upstream.intercept = lambda _: Answer(403)
    assert refusal(source_for().file, Artifact("kubelet.rpm", "1.23.4", "arm64")).id == "transfer-not-found"


def test_tags_that_the_tables_lack_come_from_kubeadm_or_block(upstream, source_for, monkeypatch):
    monkeypatch.setattr("sys.platform", "linux")
    monkeypatch.setattr("platform.machine", lambda: "x86_64")
    version = Version(1, 34, 99)
    assert refusal(source_for().image_tags, version).id == "image-tags-unknown"
    script = b"#!/bin/sh\nprintf 'r/%s\\n' coredns/coredns:v2 pause:4 etcd:3.9.0-0\n"
    upstream.binary("kubeadm", str(version), content=script)
    assert source_for().image_tags(version) == ImageTags("3.9.0-0", "v2", "4")
    assert source_for(offline=True).image_tags(version) == ImageTags("3.9.0-0", "v2", "4")


def test_a_site_that_never_answers_is_told_from_one_that_refuses(source_for, monkeypatch):
    def silence(*_, **__):
        raise TimeoutError("timed out")

    monkeypatch.setattr(socket, "create_connection", silence)
    assert refusal(source_for().file, KUBEADM).id == "transfer-timeout"


def test_offline_a_label_is_not_looked_up(upstream, source_for):
    assert (refusal(source_for(offline=True).published, "stable").id, upstream.seen) == ("version-label-offline", [])
