"""The CRI client, against a loopback server. The damaged answers are those on which fuzzing made it fail."""

import socket
import struct
import tempfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from playbooks.module_utils import kw_cri, kw_grpc
from playbooks.module_utils.kw_grpc import DATA, END_STREAM, HEADERS, Message


def answered(body, trailers=b""):
    def answer(listener):
        with listener.accept()[0] as client:
            client.recv(4096)
            data = body and kw_grpc.frame(DATA, 0, 1, struct.pack(">BI", 0, len(body)) + body)
            client.sendall(data + kw_grpc.frame(HEADERS, END_STREAM, 1, trailers))

    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as listener:
        listener.bind(f"{folder}/s")
        listener.listen()
        with ThreadPoolExecutor() as pool:
            pool.submit(answer, listener)
            return kw_grpc.call(f"{folder}/s", "/Test", {}, 10)


@pytest.mark.parametrize(("body", "trailers"), [(b"", b"Z"), (b"", b"\x1f"), (b"\x08\x80", b""), (b"\n\x1bid", b"")])
def test_an_answer_that_is_cut_short_is_an_error_of_the_connection(body, trailers):
    with pytest.raises(OSError, match="not valid gRPC"):
        answered(body, trailers)


def test_text_that_is_not_utf8_is_read():
    assert answered(b"\n\x02a\xe4").text(1) == "a\ufffd"


def test_a_field_of_another_type_counts_as_absent():
    message = Message(kw_grpc.encode({1: 7, 2: "text"}))
    assert (message.text(1), message.messages(1), message.message(1).fields, message.number(2)) == ("", [], {}, 0)


@pytest.mark.parametrize(("user", "secret_field"), [("ops", 2), ("", 5)])
def test_a_pull_names_the_server_that_its_login_is_for(monkeypatch, user, secret_field):
    requests = []
    monkeypatch.setattr(kw_cri, "call", lambda _, method, request, timeout: requests.append(request) or Message(b""))
    kw_cri.Cri("/absent").pull("r.test/a:1", ["r.test:5000", user, "secret"])
    auth = Message(kw_grpc.encode(requests[-1])).message(2)
    assert (auth.text(4), auth.text(1), auth.text(secret_field)) == ("https://r.test:5000", user, "secret")
