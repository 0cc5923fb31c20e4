"""Reading the API with admin.conf's credentials, from a server on loopback."""

import base64
import os
import ssl
import threading
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer
from ipaddress import ip_address

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from playbooks.module_utils import kw_kube

PEM = serialization.Encoding.PEM


class Issued:
    def __init__(self, name, issuer=None, *, ca=False):
        self.key, self.name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string(f"CN={name}")
        issuer, now, day = issuer or self, datetime.now(UTC), timedelta(days=1)
        draft = (
            x509.CertificateBuilder(issuer.name, self.name, self.key.public_key(), 1, now - day, now + day)
            .add_extension(x509.BasicConstraints(ca, None), True)
            .add_extension(x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))]), False)
        )
        self.certificate = draft.sign(issuer.key, hashes.SHA256()).public_bytes(PEM)
        self.private = self.key.private_bytes(PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())


class Who(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(self.connection.getpeercert()["subject"][0][0][1].encode())


def kubeconfig(ca, *users):
    fields = [("certificate-authority", ca.certificate)]
    for user in users:
        fields += [("client-certificate", user.certificate), ("client-key", user.private)]
    return "".join(f"    {name}-data: {base64.b64encode(pem).decode()}\n" for name, pem in fields)


@pytest.fixture
def who(monkeypatch, tmp_path):
    def ask(ca, root, *users):
        own, tls = Issued("api", ca), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        (tmp_path / "api.pem").write_bytes(own.certificate + own.private)
        tls.load_cert_chain(tmp_path / "api.pem")
        tls.load_verify_locations(cadata=(ca.certificate + root.certificate).decode())
        tls.verify_mode = ssl.CERT_REQUIRED
        (tmp_path / "admin.conf").write_text(kubeconfig(ca, *users))
        monkeypatch.setattr(kw_kube, "KUBERNETES", tmp_path)
        with HTTPServer(("127.0.0.1", 0), Who) as server:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
            monkeypatch.setattr(kw_kube, "own_server", lambda: f"https://127.0.0.1:{server.server_port}")
            threading.Thread(target=server.handle_request, daemon=True).start()
            return kw_kube.ask("/")

    return ask


def test_a_cluster_whose_ca_is_an_intermediate_is_trusted(who):
    root = Issued("company", ca=True)
    ca = Issued("kubernetes", root, ca=True)
    assert who(ca, root, Issued("admin", ca)) == "admin"


def test_among_several_users_the_current_contexts_is_taken(who, monkeypatch):
    ca = Issued("kubernetes", ca=True)
    admin = Issued("admin", ca)
    monkeypatch.setattr(kw_kube, "run", lambda *_: kubeconfig(ca, admin))
    assert who(ca, ca, Issued("alice", ca), admin) == "admin"


def test_a_python_built_on_an_old_glibc_will_do(who, monkeypatch):
    monkeypatch.delattr(os, "memfd_create", raising=False)
    ca = Issued("kubernetes", ca=True)
    assert who(ca, ca, Issued("admin", ca)) == "admin"
