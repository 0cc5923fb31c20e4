"""The sandbox's network, its probes, and what it asks of an API server. The servers here are written, not real."""

import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest
from cryptography import x509

from playbooks.module_utils import kw_rehearsal_health, kw_rehearsal_join, kw_rehearsal_writes
from playbooks.module_utils.kw_host import Failure
from playbooks.module_utils.kw_readback import Copy
from playbooks.module_utils.kw_rehearsal_health import probe, wait_for
from playbooks.module_utils.kw_rehearsal_network import network_namespace
from playbooks.module_utils.kw_sandbox import Refusal, Sandbox

BINDS = """
import socket, sys
from playbooks.module_utils.kw_rehearsal_network import take_addresses
take_addresses(["192.0.2.7", "192.0.2.7"], int(sys.argv[1]))
socket.socket().bind(("192.0.2.7", 0))
"""


@pytest.mark.skipif(os.geteuid() != 0 or sys.platform != "linux", reason="needs root on Linux")
def test_a_network_of_its_own_takes_the_hosts_address():
    if subprocess.run(["unshare", "--net", "true"], capture_output=True).returncode:
        pytest.skip("cannot make a network namespace")
    command = ["unshare", "--net", sys.executable, "-c", BINDS, str(network_namespace())]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.fixture
def port():
    """Of a server that answers /STATUS with that status."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(int(self.path[1:]))
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server.server_port
        server.shutdown()


def container(port, **paths):
    probes = {kind: {"httpGet": {"port": "probe-port", "path": path}} for kind, path in paths.items()}
    return {"ports": [{"name": "probe-port", "containerPort": port}], **probes}


def test_every_probe_must_pass_and_a_redirect_does(port):
    probe(container(port, startupProbe="/200", livenessProbe="/302"), "127.0.0.1")
    with pytest.raises(Failure, match=r"readinessProbe fails, .* answers 401"):
        probe(container(port, livenessProbe="/200", readinessProbe="/401"), "127.0.0.1")


def test_a_program_that_serves_and_turns_its_probe_away_is_not_waited_for(port, monkeypatch):
    monkeypatch.setattr(kw_rehearsal_health, "LASTING_SECONDS", 0.05)
    program = SimpleNamespace(poll=lambda: None, output=lambda: "Serving securely", ends_within=lambda _: False)
    with pytest.raises(Refusal, match=r"after 0 s: .* answers 401"):
        wait_for("kube-apiserver", program, lambda: probe(container(port, livenessProbe="/401"), "127.0.0.1"), 5)


def test_a_read_only_mount_cannot_be_written_to_but_one_inside_it_can(tmp_path):
    sandbox = Sandbox(tmp_path / "sandbox")
    sandbox.write("/etc/audit/logs/old", "")
    sandbox.set_writable("/etc/audit", False)
    sandbox.set_writable("/etc/audit/logs", True)
    assert [bool(sandbox.at(path).stat().st_mode & 0o222) for path in ("/etc/audit", "/etc/audit/logs")] == [0, 1]


class Api(Copy):
    def __init__(self, answer):
        self.answer, self.sent = answer, []

    def send(self, method, path, body=None, token=None):
        self.sent.append((method, path, body, token))
        return self.answer(method, path, token)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (None, None),
        ("anonymous", "cannot read cluster-info: 401"),
        ("signer", "does not sign cluster-info"),
        ("tokens", "cannot read kubeadm-config: 401"),
        ("approver", "does not approve"),
    ],
)
def test_a_join_is_taken_as_far_as_the_kubelets_certificate(monkeypatch, fault, cause):
    def answer(method, path, token):
        if (fault, token) == ("anonymous", "") or (fault == "tokens" and token):
            return 401, {"message": "Unauthorized"}
        name = api.sent[0][2]["stringData"]["token-id"]
        data = {} if fault == "signer" else {f"jws-kubeconfig-{name}": "x"}
        return 200, {"data": data, "metadata": {"name": "a"}, "status": {} if fault else {"certificate": "x"}}

    monkeypatch.setattr(kw_rehearsal_join, "PATIENCE_SECONDS", 0)
    reports = list(kw_rehearsal_join.try_join(api := Api(answer)))
    assert [cause in report["text"] for report in reports] == [True] * bool(fault)


def test_the_joining_node_asks_as_a_kubelet_does():
    request = x509.load_pem_x509_csr(kw_rehearsal_join.REQUEST)
    assert request.is_signature_valid
    assert request.subject.rfc4514_string() == "CN=system:node:kubewright-rehearsal,O=system:nodes"


def test_a_webhook_is_only_judged_and_what_an_answer_quotes_stays_out_of_the_log(monkeypatch):
    kinds = {"ValidatingWebhookConfiguration": False, "Secret": True}
    served = {"resources": [{"name": f"{kind.lower()}s", "kind": kind, "namespaced": kinds[kind]} for kind in kinds]}

    def answer(method, path, token):
        return (200, served) if method == "GET" else (422, {"message": "hunter2"}) if "secrets" in path else (201, {})

    monkeypatch.setattr(kw_rehearsal_writes, "SETTLING_SECONDS", 0)
    common = {"api_version": "v1", "name": "a", "namespace": None, "verb": "apply", "manager": "m", "body": {}}
    answers, unchecked = kw_rehearsal_writes.write_all(
        api := Api(answer), [common | {"kind": k} for k in (*kinds, "X")]
    )
    assert [(each["status"], each.get("served")) for each in answers["answers"]] == [
        (201, None),
        (422, None),
        (404, False),
    ]
    assert ["dryRun=All" in path for method, path, *_ in api.sent if method == "PATCH"] == [True, False]
    assert "hunter2" not in json.dumps([answers["text"], unchecked]) and unchecked["kind"] == "unchecked"
