import json
import socket

import pytest

from playbooks.module_utils import kw_proxy
from playbooks.module_utils.kw_host import Failure

API = "endpoint-2P7R2UQU-default/kubernetes/tcp/https__10.77.0.11/6443"
DNS = "endpoint-4LUTSQ6H-kube-system/kube-dns/udp/dns__10.244.0.8/53"


def test_only_an_endpoints_chain_with_no_rule_counts_as_emptied():
    chains = [{"chain": {"name": name}} for name in (API, DNS, "firewall-check")]
    listing = {"nftables": [{"metainfo": {}}, *chains, {"rule": {"chain": DNS}}]}
    assert kw_proxy.emptied_chains(json.dumps(listing)) == [API]


def test_an_api_service_that_refuses_fails_the_proof():
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = server.getsockname()
        kw_proxy.require_api_service(*address)
    with pytest.raises(Failure, match="refuse the API's Service"):
        kw_proxy.require_api_service(*address)


def test_a_host_with_no_route_to_the_services_does_not_fail_the_proof(monkeypatch):
    def unroutable(*_, **__):
        raise OSError(101, "Network is unreachable")

    monkeypatch.setattr(socket, "create_connection", unroutable)
    kw_proxy.require_api_service("127.0.0.1")
    assert "cannot be tried" in kw_proxy.log[-1]
