import pytest

from tests.checks.drain.staging import cluster, ids, one, patch_of
from tests.facts.workloads import HOSTNAME, budget, endpoints, pod, webhook

PINNED = {"nodeSelector": {HOSTNAME: "w-1"}}


def only(*namespaces):
    return {"matchExpressions": [{"key": "kubernetes.io/metadata.name", "operator": "In", "values": namespaces}]}


def served(hook, *backends, **lists):
    return cluster(*backends, validating=[hook], endpoint_slices=[endpoints("guard", backends)], **lists)


@pytest.mark.parametrize(
    ("hook", "expected"),
    [
        (webhook("guard"), ["webhook-no-backend"]),
        (webhook("guard", namespaceSelector=only("default")), ["webhook-no-backend"]),
        (webhook("guard", "nodes", operation="UPDATE", namespaceSelector=only("none")), ["webhook-no-backend"]),
        (webhook("guard", "*/eviction"), ["webhook-no-backend"]),
        (webhook("guard", "*", group="*", operation="*"), ["webhook-no-backend"]),
        (webhook("guard", namespaceSelector=only("kube-public")), ["webhook-down"]),
        (webhook("guard", objectSelector={"matchLabels": {"inject": "yes"}}), ["webhook-down"]),
        (webhook("guard", "pods/exec"), ["webhook-down"]),
        (webhook("guard", "certificates", group="cert-manager.io"), ["webhook-down"]),
        (webhook("guard", failurePolicy="Ignore"), []),
        (webhook("guard", clientConfig={}), ["webhook-unchecked"]),
    ],
)
def test_a_webhook_without_backend_blocks_if_the_upgrade_must_pass_it(hook, expected):
    assert ids(served(hook, pod("guard", "cp-1", ready=False, owner="DaemonSet"))) == expected


def test_the_fix_lets_that_webhook_fail_open():
    finding = one(cluster(mutating=[webhook("guard")]), "webhook-no-backend")
    assert finding.fix.startswith("kubectl patch mutatingwebhookconfiguration guard ")
    assert patch_of(finding) == {"webhooks": [{"name": "guard.example.test", "failurePolicy": "Ignore"}]}


def test_a_service_that_only_names_another_host_needs_no_endpoints():
    alias = {"metadata": {"namespace": "default", "name": "guard"}, "spec": {"type": "ExternalName"}}
    assert ids(cluster(validating=[webhook("guard")], services=[alias])) == ["webhook-unchecked"]


def test_unread_endpoints_are_not_taken_for_none():
    staged = cluster(validating=[webhook("guard")], unread=[{"list": "endpoint_slices", "error": "forbidden"}])
    assert ids(staged) == ["drain-unchecked"]


def test_a_webhook_that_guards_its_own_only_backend_blocks():
    assert "its own backends" in one(served(webhook("guard"), pod("guard", "w-1")), "webhook-backend-evicted").message


def test_two_backends_end_up_on_one_node_unless_a_budget_guards_them():
    backends = pod("guard", "w-1"), pod("guard", "w-2")
    assert "drain of w-2" in one(served(webhook("guard"), *backends), "webhook-backend-evicted").message
    assert ids(served(webhook("guard"), *backends, budgets=[budget("guard", minAvailable=1)])) == []


def test_a_backend_that_no_drain_evicts_is_safe():
    assert ids(served(webhook("guard"), pod("guard", "w-1", owner="DaemonSet"))) == []


def test_a_backend_that_comes_back_by_itself_means_only_downtime():
    hook = webhook("guard", namespaceSelector=only("kube-system"))
    assert ids(served(hook, pod("guard", "w-1"))) == ["webhook-interrupted"]


def test_a_webhook_on_evictions_blocks_when_its_backend_goes_with_the_rest():
    staged = served(webhook("guard", "pods/eviction"), pod("guard", "w-1"))
    assert "the other evictions" in one(staged, "webhook-backend-evicted").message


def test_a_webhook_on_nodes_blocks_when_its_backend_waits_for_the_uncordon():
    hook = webhook("guard", "nodes", operation="UPDATE")
    assert "the uncordon" in one(served(hook, pod("guard", "w-1", **PINNED)), "webhook-backend-evicted").message
    assert ids(served(hook, pod("guard", "w-1"))) == ["webhook-interrupted"]


def test_replacements_that_a_downed_webhook_refuses_count_against_their_budget():
    hook = webhook("guard", objectSelector={"matchLabels": {"app": "db"}})
    staged = served(hook, pod("guard", "w-1", **PINNED), budgets=[budget("db", minAvailable=1)])
    staged.workloads["pods"] += [pod("db", "w-1", number) for number in range(2)]
    assert "refuses a replacement" in one(staged, "drain-budget").message
