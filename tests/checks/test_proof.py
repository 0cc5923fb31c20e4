"""NetworkPolicies in kube-system, and the final proof's traffic. The policies are written, not recorded."""

from dataclasses import replace

import pytest
import yaml

from bootstrap.checks import proof
from bootstrap.jobs.api_dry_run import try_api_writes
from bootstrap.model.network_plugins import Needs
from bootstrap.probe.api_requests import Answer
from tests.checks.host_edits import set_cluster
from tests.facts.api_scenarios import item
from tests.facts.recording import recorded
from tests.facts.running import running

EVERY_POD = {"podSelector": {}}


def policy(name="deny", **spec):
    return item("NetworkPolicy", name, "kube-system", "networking.k8s.io/v1", spec=EVERY_POD | spec)


DENY = policy(policyTypes=["Ingress", "Egress"])


def findings(*policies, plugin="calico", in_file=(), others=(), pods=3):
    change = running().change()
    vars(change)["network"] = replace(change.network, routed=plugin == "routed", needs={plugin: Needs((), ())})
    answers = {proof.POLICIES: Answer(200, items=policies), proof.OTHER_POLICIES[0]: Answer(200, items=others)}
    return list(proof.network_policies_let_it_through(change, answers, in_file, pods, 8080))


def test_a_default_deny_blocks_until_its_own_fix_is_in_the_file():
    (finding,) = findings(DENY)
    assert (finding.id, finding.severity, finding.object.name) == ("proof-network-policy", "blocker", "deny")
    assert findings(DENY, in_file=list(yaml.safe_load_all(finding.fix))) == []


@pytest.mark.parametrize(
    ("spec", "denied"),
    [
        ({"ingress": [{}]}, None),
        ({"podSelector": {"matchLabels": {"app": "other"}}}, None),
        ({"ingress": [{"from": [EVERY_POD, {"ipBlock": {"cidr": "10.77.0.0/24"}}]}]}, None),
        ({"ingress": [{"ports": [{"port": 8000, "endPort": 9000}, {"port": "dns", "protocol": "UDP"}]}]}, None),
        ({"ingress": [{"from": [EVERY_POD]}]}, "from other nodes"),
        ({"ingress": [{"ports": [{"port": 53, "protocol": "UDP"}]}]}, "from each other"),
        ({"policyTypes": ["Egress"], "egress": [{"ports": [{"port": 8080}, {"port": 53}]}]}, "DNS queries"),
    ],
)
def test_rules_are_read_as_the_pod_network_reads_them(spec, denied):
    assert [denied in finding.message for finding in findings(policy(**spec))] == [True] * bool(denied)


def test_it_blocks_only_where_the_policy_is_known_to_hold():
    assert findings(DENY, plugin="routed") == findings(DENY, plugin="flannel") == []
    doubted = (*findings(DENY, plugin="other"), *findings(DENY, plugin="cilium", others=[{}]))
    assert [finding.severity for finding in doubted] == ["warning", "warning"]


def test_an_install_is_judged_by_the_policies_in_its_file():
    bare = recorded("bare")
    set_cluster(bare, "network: none")
    bare.config += f"---\n{yaml.safe_dump(DENY)}"
    assert [finding.id for finding in try_api_writes(bare.change(), bare.plan(), None)] == ["proof-network-policy"]


@pytest.mark.parametrize(
    "spec",
    [3, {"ingress": 3}, {"ingress": [{"from": [{"ipBlock": {"cidr": "x"}}]}]}, {"podSelector": {"matchLabels": [1]}}],
)
def test_a_malformed_policy_in_the_file_is_left_to_the_api_server(spec):
    assert findings(in_file=[DENY | {"spec": spec}]) == []
