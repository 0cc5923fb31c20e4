import base64
import json
import os
from pathlib import Path
from urllib.parse import parse_qs

import pytest

from bootstrap.artifacts.needs import Image, Needs
from bootstrap.artifacts.registries import api_root, registry_credentials
from bootstrap.config.load import load_spec
from tests.artifacts.fixtures import refusal
from tests.artifacts.upstream import Answer

PAUSE = Image("registry.k8s.io/pause:3.10", "amd64")
ENCODED = base64.b64encode(b"ops:s3:cret").decode()
AUTH_FILE = "  authFile: auth.json"


def pull(source, image=PAUSE):
    return source.image_archive([image]).path.read_bytes()


def save_logins(path="auth.json", **content):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(json.dumps(content))


@pytest.fixture
def guarded(upstream, serve):
    """A registry whose tokens come from another host, for the right password, and expire after three uses."""
    upstream.image("pause", "3.10")
    issuer, uses = serve(), {}

    def issue(request):
        if request.headers["Authorization"] != f"Basic {ENCODED}" and b"refresh_token=lasting" not in request.body:
            return Answer(401)
        uses[f"Bearer {len(uses)}"] = 3
        return Answer(200, json.dumps({"access_token" if request.body else "token": str(len(uses) - 1)}).encode())

    def guard(request):
        if uses.get(token := request.headers["Authorization"]):
            uses[token] -= 1
            return None
        challenge = f'Bearer realm="{issuer.url}/token",service="test",scope="repository:pause:pull,push"'
        return Answer(401, headers=[("WWW-Authenticate", challenge)])

    issuer.intercept, upstream.intercept = issue, guard
    return issuer


@pytest.mark.parametrize("options", [{}, {"docker": True}, {"index": False, "arches": ["arm64"]}])
def test_the_platform_asked_for_is_pulled(upstream, source_for, options):
    upstream.image("pause", "3.10", **options)
    archive = pull(source_for(), Image(PAUSE.name, "arm64"))
    assert (b"pause:3.10 arm64" in archive, b"amd64" in archive) == (True, False)


@pytest.mark.parametrize("index", [True, False])
def test_image_of_another_architecture_is_refused(upstream, source_for, index):
    upstream.image("pause", "3.10", ["arm64"], index=index)
    finding = refusal(pull, source_for())
    assert (finding.id, "only for linux/arm64" in finding.message) == ("image-wrong-architecture", True)


def test_the_variant_that_every_processor_runs_is_pulled(upstream, source_for):
    entries = []
    for variant in ("v3", "", "v2"):
        upstream.image("pause", "3.10", ["amd64"], text=f"variant {variant}.")
        (entry,) = json.loads(upstream.files["/v2/pause/manifests/3.10"])["manifests"]
        entries.append(entry | {"platform": entry["platform"] | {"variant": variant}})
    upstream.files["/v2/pause/manifests/3.10"] = json.dumps({"manifests": entries}).encode()
    assert b"variant ." in pull(source_for())


def test_manifest_must_have_the_digest_asked_for(upstream, source_for):
    digest = upstream.image("pause", "3.10")
    upstream.files[f"/v2/pause/manifests/{digest}"] += b" "
    assert refusal(pull, source_for(), Image(f"registry.k8s.io/pause@{digest}", "amd64")).id == "transfer-checksum"


@pytest.mark.parametrize("body", [b"<html>", b'{"schemaVersion": 1}', b'{"config": {"digest": "sha256:../x"}}'])
def test_answer_that_is_no_image_is_named(upstream, source_for, body):
    upstream.files["/v2/pause/manifests/3.10"] = body
    assert refusal(pull, source_for()).id == "transfer-unexpected-answer"


def test_tag_that_moves_during_a_run_gives_every_node_the_same_image(upstream, source_for):
    upstream.image("pause", "3.10", text="first")
    assert (source := source_for()).check(Needs(images=frozenset({PAUSE}))) == []
    upstream.image("pause", "3.10", text="second")
    assert (b"first" in pull(source), b"second" in pull(source_for())) == (True, True)


@pytest.mark.parametrize(
    "entry", [{"auth": ENCODED}, {"username": "ops", "password": "s3:cret"}, {"identitytoken": "lasting"}]
)
def test_tokens_are_fetched_with_the_login_and_renewed(upstream, guarded, source_for, entry):
    save_logins(auths={upstream.url: entry})
    assert pull(source_for(mirrors=AUTH_FILE))
    first, _ = guarded.seen
    assert parse_qs(first.query or first.body.decode())["scope"] == ["repository:pause:pull,push"]


def test_wrong_password_is_named_but_not_shown(upstream, guarded, source_for):
    save_logins(auths={upstream.host: {"username": "ops", "password": "wr0ng"}})
    finding = refusal(pull, source_for(mirrors=AUTH_FILE))
    assert (finding.id, "wr0ng" in str(finding)) == ("transfer-credentials", False)


def test_operators_credential_helper_is_asked(upstream, guarded, source_for, tmp_path, monkeypatch):
    helper = tmp_path / "docker-credential-test"
    helper.write_text(
        f"""#!/bin/sh\n[ "$(cat)" = {upstream.host} ] && echo '{{"Username":"ops","Secret":"s3:cret"}}'"""
    )
    helper.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    save_logins(Path.home() / ".docker/config.json", credsStore="absent", credHelpers={upstream.host: "test"})
    assert pull(source_for())


def test_redirect_to_another_host_carries_no_credentials(upstream, serve, source_for):
    upstream.image("pause", "3.10")
    (storage := serve()).files = upstream.files

    def guard(request):
        if request.headers["Authorization"] != f"Basic {ENCODED}":
            return Answer(401, headers=[("WWW-Authenticate", 'Basic realm="test"')])
        return Answer(307, headers=[("Location", f"{storage.url}{request.path}?signature=t0ken")])

    upstream.intercept = guard
    registry = f"http://ops:s3%3Acret@{upstream.host}"
    assert pull(source_for(registry=registry))
    storage.intercept = lambda _: Answer(401, headers=[("WWW-Authenticate", f'Bearer realm="{storage.url}/token"')])
    finding = refusal(pull, source_for(registry=registry))
    assert (finding.id, "t0ken" in finding.message) == ("transfer-credentials", False)
    assert {request.headers["Authorization"] for request in storage.seen} == {None}


def test_redirect_to_another_registry_is_followed_with_that_ones_guest_token(upstream, serve, source_for):
    (other := serve()).image("pause", "3.10")

    def guard(request):
        if request.path == "/token":
            allowed = parse_qs(request.query)["scope"] == ["repository:pause:pull"]
            return Answer(200, b'{"token": "guest"}') if allowed else Answer(400)
        if request.headers["Authorization"] != "Bearer guest":
            return Answer(401, headers=[("WWW-Authenticate", f'Bearer realm="{other.url}/token"')])
        return None

    other.intercept = guard
    upstream.intercept = lambda request: Answer(307, headers=[("Location", other.url + request.path)])
    assert pull(source_for(registry=f"http://ops:s3cret@{upstream.host}"))
    assert {request.headers["Authorization"] for request in other.seen} == {None, "Bearer guest"}


@pytest.mark.parametrize(
    "content", ['{"auths": {"a": {"password": ["s3cret"]}}}', '{"auths": {"a": {"auth": "s3cret"}}}']
)
def test_unreadable_credentials_are_named_but_not_shown(upstream, tmp_path, content):
    Path("auth.json").write_text(content)
    finding = refusal(registry_credentials, load_spec(upstream.write_config(tmp_path / "c.yaml", mirrors=AUTH_FILE)))
    assert (finding.id, "s3cret" in str(finding)) == ("registry-credentials-unreadable", False)


def test_hosts_get_only_the_credentials_that_the_config_names(upstream, tmp_path):
    logins = {"auths": {"https://index.docker.io/v1/": {"auth": ENCODED}}}
    save_logins(Path.home() / ".docker/config.json", **logins)
    assert registry_credentials(load_spec(upstream.write_config(tmp_path / "c.yaml"))) == {}
    Path("auth.json").write_text("\ufeff" + json.dumps(logins, indent=1), "utf-8", newline="\r\n")
    spec = load_spec(upstream.write_config(tmp_path / "c.yaml", mirrors=AUTH_FILE))
    assert registry_credentials(spec) == {"registry-1.docker.io": ("ops", "s3:cret")}


@pytest.mark.parametrize(
    ("url", "root"),
    [
        ("m.test:5000", "https://m.test:5000/v2"),
        ("http://ops:pw@m.test/", "http://m.test/v2"),
        ("https://m.test/proxy/k8s", "https://m.test/v2/proxy/k8s"),
        ("https://m.test/api/docker/v2/", "https://m.test/api/docker/v2"),
    ],
)
def test_mirror_path_is_a_folder_of_repositories_unless_it_has_v2(url, root):
    assert api_root(url) == root
