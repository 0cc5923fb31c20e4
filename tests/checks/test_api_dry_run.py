"""The dry-run of a plan's writes, against answers that a real API server gave."""

import base64
import gzip
import json
from dataclasses import replace
from functools import cache

import pytest

from bootstrap.checks.api_dry_run import dry_run_findings
from bootstrap.checks.proof import OLD_PODS, QUOTAS, quotas_have_room
from bootstrap.core.findings import Finding, ObjectRef, Severity
from bootstrap.jobs.api_dry_run import try_api_writes
from bootstrap.plan.api_writes import api_writes
from bootstrap.plan.verdict import verdict_of
from bootstrap.probe import api_dry_run, program
from bootstrap.probe.api_dry_run import send_dry_run
from bootstrap.probe.api_requests import Answer, Request
from bootstrap.probe.ssh.remote import ConnectionLost
from tests.facts.api_scenarios import RECORDING, SCENARIOS, SECRET, quota, replay
from tests.facts.recording import recorded
from tests.facts.running import NEXT, make_bare, running
from tests.facts.workloads import pod

UNTRIED, REFUSED, DOUBTED = (
    ("api-write-untried", "info"),
    ("api-write-refused", "blocker"),
    ("api-write-refused", "warning"),
)
EXPECTED = {
    "healthy upgrade": (None, ""),
    "healthy add-ons": (None, ""),
    "labels and taints": (None, ""),
    "policy that only warns": (None, ""),
    "budget delays an eviction": (None, ""),
    "namespace in the plan": (UNTRIED, "it needs Namespace/shop"),
    "CRD in the plan": (UNTRIED, "it needs CustomResourceDefinition/widgets.example.test"),
    "CRD gains a field": (UNTRIED, "it needs CustomResourceDefinition/widgets.example.test"),
    "aggregated API": (UNTRIED, "an API server of its own"),
    "policy in the plan": (UNTRIED, "ValidatingAdmissionPolicy/site comes first"),
    "webhook without dry-run": (UNTRIED, "does not support dry run"),
    "webhook delays an eviction": (UNTRIED, "site.example.test"),
    "CRD from an operator": (DOUBTED, "another add-on may install its CRD"),
    "unknown field in an upgrade": (DOUBTED, "changes the API server first"),
    "quota raised first": (DOUBTED, "applies ResourceQuota/limits first"),
    "webhook down": (DOUBTED, "may be back"),
    "namespace missing": (REFUSED, 'namespaces "absent" not found'),
    "CRD missing": (REFUSED, "does not serve example.test/v1 Widget"),
    "CRD lacks a field": (REFUSED, ".spec.size: field not declared"),
    "immutable selector": (REFUSED, "spec.selector: field is immutable"),
    "immutable selector in an upgrade": (REFUSED, "spec.selector: field is immutable"),
    "unknown field": (REFUSED, "imagePolicy: field not declared"),
    "quota": (REFUSED, "exceeded quota: limits"),
    "policy": (REFUSED, "the site forbids it"),
    "policy on labels": (REFUSED, "refuses to label it"),
    "webhook": (REFUSED, '"site.example.test" denied the request'),
    "webhook untrusted": (REFUSED, "x509"),
    "secret mistyped": (REFUSED, "may quote the Secret"),
    "secret quoted by a webhook": (REFUSED, '"site.example.test" denied the request'),
    "quota without defaults": (REFUSED, "must specify requests.cpu"),
    "quota of pods, full": (REFUSED, "the pod of kubeadm's health-check Job: exceeded quota"),
    "quota of pods, nearly full": (("proof-quota", "blocker"), "starts 3 pods"),
    "quota of ConfigMaps, full": (REFUSED, "let kubeadm write it: exceeded quota"),
    "policy on Jobs": (REFUSED, "create kubeadm's health-check Job"),
    "policy on bare pods": (REFUSED, "the pods of the final proof"),
    "policy on cordons": (REFUSED, "refuses to cordon it"),
    "policy on evictions": (REFUSED, "refuses to evict it"),
}


@cache
def recordings():
    return json.loads(gzip.decompress(RECORDING.read_bytes()))


@cache
def tried(name):
    """The scenario's plan, with only the dry-run's findings."""
    scenario = SCENARIOS[name]
    cluster = scenario.recording()
    plan = cluster.plan(*scenario.hops)
    with pytest.MonkeyPatch.context() as patch:
        answers = recordings()[name]["answers"]
        patch.setattr("bootstrap.jobs.api_dry_run.send_dry_run", lambda _, hosts, requests: replay(answers, requests))
        return replace(plan, findings=tuple(try_api_writes(cluster.change(*scenario.hops), plan, None)))


def blocked_objects(name):
    return [finding.object.name for finding in tried(name).findings if finding.severity is Severity.BLOCKER]


def writes(cluster, *hops):
    return list(api_writes(cluster.change(*hops), cluster.plan(*hops).steps))


@pytest.mark.parametrize("name", SCENARIOS)
def test_each_answer_gives_its_finding(name):
    (kind, words), findings = EXPECTED[name], tried(name).findings
    gravest = min(findings, key=lambda finding: list(Severity).index(finding.severity), default=None)
    assert (gravest and (gravest.id, gravest.severity)) == kind
    assert not gravest or words in gravest.message


@pytest.mark.parametrize("name", [name for name, case in SCENARIOS.items() if case.in_file and not case.hops])
def test_the_verdict_agrees_with_the_real_write(name):
    assert (verdict_of(tried(name)).word, recordings()[name]["applied"]) not in (("blocked", True), ("proven", False))
    assert (verdict_of(tried(name)).word == "proven") == (EXPECTED[name][0] is None)


def test_json_escapes_that_kubectl_refuses_do_not_reach_it():
    commands = tried("healthy add-ons").steps[0].variables["cp-1"]["kubectl"]["commands"]
    assert "🙂" in commands[0]["stdin"]


def test_a_refused_add_on_has_its_line():
    (finding,) = tried("immutable selector").findings
    assert finding.file.endswith("cluster.yaml")
    assert '"Deployment"' in SCENARIOS["immutable selector"].recording().config.splitlines()[finding.line - 1]


def test_only_the_pods_that_need_room_in_a_quota_block():
    assert blocked_objects("quota of pods, full") == ["upgrade-health-check-xxxxx", "kubewright-proof-cp-1"]


def test_the_pods_of_an_earlier_proof_do_not_count_against_a_quota():
    cluster = SCENARIOS["quota of pods, full"].recording()
    answers = replay(recordings()["quota of pods, full"]["answers"], writes(cluster, NEXT)[-1:])
    old_pods = {OLD_PODS: Answer(200, items=[{}])}
    assert [finding.id for finding in dry_run_findings(cluster.change(NEXT), answers | old_pods, [])] == [UNTRIED[0]]


@pytest.mark.parametrize(("namespace", "severity"), [("kube-system", Severity.WARNING), ("shop", Severity.BLOCKER)])
def test_a_quota_in_the_file_may_make_room_only_in_its_own_namespace(namespace, severity):
    answers = replay(recordings()["quota of pods, nearly full"]["answers"], [QUOTAS])
    findings = quotas_have_room(running().change(NEXT), answers, [quota(namespace, "pods", "20", "9")], 3)
    assert [finding.severity for finding in findings] == [severity]


def test_a_controllers_pod_is_sent_as_that_controller():
    assert blocked_objects("policy on bare pods") == ["kubewright-proof-cp-1"]


@pytest.mark.parametrize("name", ["secret mistyped", "secret quoted by a webhook"])
def test_a_secret_that_the_api_server_quotes_is_not_shown(name):
    forms = (SECRET, base64.b64encode(SECRET.encode()).decode())
    assert any(form in str(recordings()[name]) for form in forms)
    assert not any(form in repr(tried(name)) for form in forms)


def test_a_plan_with_nothing_to_do_and_an_install_ask_nothing(monkeypatch):
    monkeypatch.delattr("bootstrap.jobs.api_dry_run.send_dry_run")
    for cluster in (recorded("installed"), recorded("bare")):
        assert list(try_api_writes(cluster.change(), cluster.plan(), None)) == []


def test_one_pod_of_each_workload_is_evicted():
    cluster = running()
    cluster.workloads["pods"] += [pod("web", "w-1", number) for number in range(50)]
    assert sum(write.verb == "evict" and write.ref.name.startswith("web-w-1") for write in writes(cluster, NEXT)) == 1


@pytest.mark.parametrize(
    ("version", "target", "apis"),
    [("1.21.2", "1.22.4", {"policy/v1beta1"}), ("1.26.3", "1.27.16", set()), ("1.26.4", "1.27.16", {"policy/v1"})],
)
def test_evictions_are_tried_only_where_that_leaves_the_pod_alone(version, target, apis):
    sent = writes(running(version), target)
    assert sent and {write.body["apiVersion"] for write in sent if write.verb == "evict"} == apis


def test_a_health_job_that_kubeadm_may_fail_is_not_tried():
    cluster = running()
    assert any(write.ref.kind == "Job" for write in writes(cluster, NEXT))
    cluster.config += "---\napiVersion: kubeadm.k8s.io/v1beta4\nkind: InitConfiguration\n"
    cluster.config += "nodeRegistration: {ignorePreflightErrors: [CreateJob]}\n"
    assert not any(write.ref.kind == "Job" for write in writes(cluster, NEXT))


def test_a_join_tries_its_token_and_kube_proxys_pod():
    cluster = running()
    make_bare(cluster, "w-2")
    assert [write.ref.kind for write in writes(cluster)] == ["Secret", "Pod", "Service", "Pod"]


def test_a_value_that_its_type_refuses_blocks_although_the_status_is_500():
    said = (
        "failed to convert new object (default/a; /v1, Kind=Secret) to proper version: unable to convert unstructured "
        "object to /v1, Kind=Secret: error decoding from json: illegal base64 data at input byte 4"
    )
    answers = {Request("apply", ObjectRef("v1", "Secret", "default", "a")): Answer(500, said)}
    (refused,) = dry_run_findings(running().change(NEXT), answers, [])
    assert (refused.id, refused.severity) == ("api-write-refused", Severity.BLOCKER)


def test_a_dead_webhook_that_has_its_own_finding_is_not_told_twice():
    request = Request("create", ObjectRef("v1", "Pod", "kube-system", "a"))
    answers = {request: Answer(500, 'failed calling webhook "a.test": service "a" not found')}
    known = Finding("webhook-no-backend", Severity.BLOCKER, "the webhook a.test fails closed")
    change = running().change(NEXT)
    assert [len(list(dry_run_findings(change, answers, told))) for told in ([], [known])] == [1, 0]


def test_a_cluster_too_new_for_its_default_service_account_does_not_block_the_proof():
    request = Request("create", ObjectRef("v1", "Pod", "kube-system", "a"))
    said = 'forbidden: error looking up service account kube-system/default: serviceaccount "default" not found'
    (untried,) = dry_run_findings(running().change(), {request: Answer(403, said)}, [])
    assert untried.id == "api-write-untried"


def test_a_large_cluster_takes_one_bounded_call_with_the_add_ons_in_it(monkeypatch):
    calls = []
    monkeypatch.setattr(program, "call", lambda host, _, sent: calls.append(sent) or [{"status": 200}] * len(sent))
    evictions = [Request("evict", ObjectRef("v1", "Pod", "a", str(number))) for number in range(5000)]
    addon = Request("apply", ObjectRef("v1", "ConfigMap", None, "a"))
    answers = send_dry_run({"cp-1": None}, ["cp-1"], [*evictions, addon])
    assert [len(sent) for sent in calls] == [api_dry_run.MOST_REQUESTS]
    assert (answers[addon].status, answers[evictions[-1]].status) == (200, 0)


def test_a_lost_connection_leaves_the_writes_untried(monkeypatch):
    def lost(*_):
        raise ConnectionLost("gone")

    monkeypatch.setattr(program, "call", lost)
    cluster = SCENARIOS["healthy add-ons"].recording()
    findings = try_api_writes(cluster.change(), cluster.plan(), {"cp-1": None})
    assert {(finding.id, finding.message) for finding in findings} == {
        ("api-write-untried", "not tried, as cp-1 could not be asked: gone")
    }
