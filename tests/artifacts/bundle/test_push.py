import json
from urllib.parse import parse_qs

import pytest

from tests.artifacts.upstream import Answer


@pytest.fixture
def push(upstream, cli, serve, tmp_path):
    """Pushes a bundle to a registry that takes whatever `guard` does not answer."""
    upstream.release("1.33.4")
    upstream.write_config(tmp_path / "cluster.yaml")
    cli("create", "--out", "b.tar")
    registry = serve()

    def take(request):
        if request.path.endswith("/uploads/"):
            return Answer(202, headers=[("Location", "1?state=a")])
        return Answer(201) if request.body else Answer(404, headers=[("Set-Cookie", "sid=1; Path=/")])

    def call(guard):
        registry.intercept = lambda request: guard(request) or take(request)
        return cli("push", "b.tar", "--registry", registry.url)[1]["findings"]

    return call


def complaint(status, message):
    return Answer(status, json.dumps({"errors": [{"code": "DENIED", "message": message}]}).encode())


def test_registry_that_takes_a_returned_cookie_for_a_browser_is_filled(push):
    assert push(lambda request: request.headers["Cookie"] and complaint(403, "CSRF token invalid")) == []


def test_right_to_push_is_asked_for_from_the_start(push):
    def guard(request):
        if request.path == "/token":
            return Answer(200, json.dumps({"token": parse_qs(request.query)["scope"][0]}).encode())
        if not (token := request.headers["Authorization"]):
            challenge = f'Bearer realm="http://{request.headers["Host"]}/token",scope="repository:a:pull"'
            return Answer(401, headers=[("WWW-Authenticate", challenge)])
        return Answer(403) if request.path.endswith("/uploads/") and token != "Bearer repository:a:pull,push" else None

    assert push(guard) == []


def test_registrys_own_reason_is_passed_on(push):
    findings = push(lambda request: request.body and complaint(403, "the project's quota is used up"))
    assert "HTTP 403: the project's quota is used up" in findings[0]["message"]


@pytest.mark.parametrize("status", [405, 413])
def test_registry_that_takes_no_uploads_is_named_once(push, status):
    (finding,) = push(lambda request: request.body and Answer(status, b"<html>"))
    assert finding["id"] == "transfer-upload-refused"
