import base64
import random

import pytest
from cryptography import x509

from playbooks.module_utils.kw_serving_certs import refusal
from tests.playbooks.requests import request_for

USER = "system:node:w-1"
NODES = {"w-1": ["192.0.2.21", "2001:db8::21"], "cp-1": ["192.0.2.11"]}


def judged(request, user=USER, groups=("system:nodes",)):
    return refusal({"username": user, "groups": groups, "request": base64.b64encode(request)}, NODES)


@pytest.mark.parametrize("critical", [False, True])
@pytest.mark.parametrize("names", [("w-1", "192.0.2.21"), ("w-1", "192.0.2.21", "2001:db8::21"), ("192.0.2.21",)])
def test_a_nodes_own_names_are_approved(names, critical):
    assert judged(request_for(USER, *names, critical=critical)) is None


@pytest.mark.parametrize(
    "other", ["cp-1", "192.0.2.11", "10.96.0.1", "kubernetes.default", "*.w-1", x509.UniformResourceIdentifier("w-1")]
)
def test_any_other_name_is_refused(other):
    assert "other names than w-1" in judged(request_for(USER, "w-1", other))


def test_only_the_node_itself_may_ask():
    own = request_for(USER, "w-1")
    assert judged(own, "system:node:cp-1") and judged(own, "system:bootstrap:abcdef") and judged(own, groups=())
    assert judged(request_for("system:node:w-9", "w-9"), "system:node:w-9")
    assert judged(request_for("system:node:cp-1", "w-1")) and judged(request_for(USER))
    assert judged(own + request_for(USER, "cp-1")) == "it cannot be read"


def test_a_damaged_request_is_judged_and_raises_nothing():
    generator, pem = random.Random(1), request_for(USER, "w-1", "cp-1").splitlines()
    for _ in range(500):
        der = bytearray(base64.b64decode(b"".join(pem[1:-1])))
        der[generator.randrange(der.index(b"w-1", 60) - 30)] = generator.randrange(256)
        assert judged(b"\n".join([pem[0], base64.b64encode(der), pem[-1]]))
