"""The rehearsal of an install, a join and a reconfigure, on one lab. Each test goes on from the one before."""

import json
from dataclasses import replace

import pytest

from bootstrap.plan.rehearsal import FOLDER
from playbooks.module_utils.kw_sandbox import KEEPER
from tests.e2e.driver import ids
from tests.e2e.merging import flags, say

pytestmark = [pytest.mark.lab, pytest.mark.slow]

NODES = ("cp-1", "w-1")
REHEARSE = ("apply", "--dry-run", "--rehearse")
POLICY = "/etc/kubernetes/audit.yaml"
CRD = """---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: sizes.example.test}
spec:
  group: example.test
  scope: Namespaced
  names: {kind: Size, plural: sizes}
  versions:
    - name: v1
      served: true
      storage: true
      schema: {openAPIV3Schema: {type: object, properties: {metres: {type: integer}}}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: shop}}
---
{apiVersion: example.test/v1, kind: Size, metadata: {name: door, namespace: shop}, metres: METRES}
"""
HOST = f"""
ip -oneline address | cut -d' ' -f2-7; cat /proc/sys/net/ipv4/ip_forward /proc/sys/net/ipv4/conf/all/route_localnet
nft list tables; systemctl list-units --all --plain --no-legend 'kubewright-rehears*'
ctr --namespace=k8s.io images list --quiet; ls -A /tmp /var/tmp; ls -d {FOLDER}
find /sys/fs/cgroup/ -maxdepth 3 -name 'kube*' -not -path '*/system.slice/*'
"""


@pytest.fixture(scope="module")
def hosts(new_lab):
    return replace(new_lab(1, 1, versions=("1.33.4",)), rehearses=True)


@pytest.fixture
def lab(hosts):
    config, runs = hosts.config.read_text(), hosts.folder / "state/kubewright/runs"
    earlier = set(runs.glob("*/*.log"))
    yield hosts
    hosts.config.write_text(config)
    for log in sorted(set(runs.glob("*/*.log")) - earlier):
        print(f"--- {log}\n{log.read_text()[-3000:]}")


def audit(lab, level):
    policy = f"apiVersion: audit.k8s.io/v1\nkind: Policy\nrules: [{{level: {level}}}]\n"
    say(lab, "Cluster", files=[{"path": POLICY, "content": policy, "hosts": ["controlPlanes"]}])
    say(lab, apiServer=flags(audit_policy_file=POLICY, audit_log_path="-"))


def add_ons(lab, metres):
    lab.config.write_text(lab.config.read_text() + CRD.replace("METRES", metres))


def report_of(lab, *arguments):
    report = lab.json(*arguments)
    print(json.dumps({key: value for key, value in report.items() if key != "steps"}, indent=1))
    return report


def without_a_trace(lab, *arguments):
    """No file, process, unit, image, address, sysctl, table or cgroup differs afterwards."""

    def state():
        return {
            (node, line)
            for node in NODES
            for line in (*lab.files(node), *lab.processes(node), *lab.ssh(node, HOST, check=False).stdout.splitlines())
        }

    before = state()
    report = report_of(lab, *arguments)
    assert not state() ^ before
    return report


def refusals(report):
    blockers = [item for item in report["findings"] if item["severity"] == "blocker"]
    return [f"{item['id']} {item['host'] or item['object']['name']}: {item['message']}" for item in blockers]


def assert_refused(report, *expected):
    """Each of `expected` is the words of one blocker, and there is no other."""
    found = refusals(report)
    assert report["verdict"] == "blocked" and len(found) == len(expected), found
    for words in expected:
        assert any(all(word in text for word in words) for text in found), (words, found)


def test_a_sound_install_is_proven_and_nothing_is_left(lab):
    audit(lab, "Metadata")
    say(lab, "KubeletConfiguration", kubeReserved={"cpu": "100m"}, cpuManagerPolicy="static")
    add_ons(lab, "2")
    report = without_a_trace(lab, *REHEARSE)
    assert (report["verdict"], report["unproven"]) == ("proven", [])


def test_an_install_is_refused_by_a_probe_by_kube_proxy_and_by_a_pools_kubelet(lab):
    say(lab, apiServer=flags(anonymous_auth="false"))
    say(lab, "KubeProxyConfiguration", showHiddenMetricsForVersion="0.1")
    lab.edit("- w-1", "- {address: w-1, pool: odd}")
    say(lab, "Cluster", pools={"odd": {"kubelet": {"showHiddenMetricsForVersion": "0.1"}}})
    waivers = [f"--ignore={id}" for id in ids(lab.json(*REHEARSE[:-1]))]
    assert_refused(
        report_of(lab, *REHEARSE, *waivers),
        ("cp-1", "kube-apiserver", "Probe", "401"),
        ("cp-1", "kube-proxy", "hidden-metrics"),
        ("w-1", "kubelet", "hidden-metrics"),
    )


def test_an_install_is_refused_by_a_joining_node_and_for_an_add_on(lab):
    say(lab, apiServer=flags(enable_bootstrap_token_auth="false"))
    add_ons(lab, "tall")
    waivers = [f"--ignore={id}" for id in ids(lab.json(*REHEARSE[:-1]))]
    assert_refused(
        report_of(lab, *REHEARSE, *waivers),
        ("rehearsal-refused", "no node could join", "401"),
        ("api-write-refused door", "metres"),
    )


def test_a_first_install_is_not_rehearsed_unless_asked(lab):
    lab.edit("workers: [w-1]", "workers: []")
    report = report_of(lab, "apply", "--yes")
    assert report["ok"] and report["verdict"] == "unproven" and "rehearsal-passed" not in ids(report, "info")


def test_a_join_is_rehearsed_and_then_made(lab):
    report = report_of(lab, "apply", "--yes")
    assert report["ok"] and report["verdict"] == "proven" and len(lab.get("nodes")["items"]) == 2


def test_a_reconfigure_is_refused_for_a_listed_file_and_a_kubelet_and_changes_nothing(lab):
    audit(lab, "Everything")
    say(lab, "KubeletConfiguration", showHiddenMetricsForVersion="0.1")
    assert_refused(
        without_a_trace(lab, "apply", "--yes"),
        ("cp-1", "kube-apiserver", "Everything"),
        *((node, "kubelet", "hidden-metrics") for node in NODES),
    )


def test_a_scheduler_that_may_not_lead_is_refused_or_else_put_back(lab):
    say(lab, scheduler=flags(leader_elect_resource_namespace="other"))
    assert_refused(report_of(lab, *REHEARSE), ("cp-1", "kube-scheduler", "cannot lead", "not found"))
    (failure,) = report_of(lab, "apply", "--yes", "--no-rehearse")["failures"]
    assert "put back" in failure["cause"] and "cannot lead" in failure["cause"]


def test_a_sound_reconfigure_is_proven_but_for_what_no_sandbox_reaches(lab):
    audit(lab, "Metadata")
    say(lab, apiServer={"certSANs": ["api.example.com"]}, scheduler=flags(bind_address="0.0.0.0"))
    say(lab, "KubeletConfiguration", maxPods=77, podLogsDir="/var/log/of-pods")
    say(lab, "KubeProxyConfiguration", metricsBindAddress="127.0.0.1:10299")
    report = without_a_trace(lab, *REHEARSE)
    assert "rehearsal-passed" in ids(report, "info") and report["unproven"] == ["kubelet podLogsDir"]


def test_hardening_is_rehearsed_before_its_key_is_made(lab):
    say(lab, "Cluster", hardening="cis")
    assert "rehearsal-passed" in ids(report_of(lab, *REHEARSE), "info")


def test_a_pools_reservations_and_new_cpu_policy_are_judged_from_facts(lab):
    lab.edit("[w-1]", "[{address: w-1, pool: pinned}]")
    say(lab, "Cluster", pools={"pinned": {"kubelet": {"cpuManagerPolicy": "static", "reservedSystemCPUs": "4095"}}})
    assert ids(report_of(lab, "apply", "--dry-run")) == ["kubelet-checkpoint-stale", "kubelet-exceeds-host"]


def test_a_rehearsal_that_cannot_be_carried_out_blocks_only_if_it_was_asked_for(lab):
    say(lab, "KubeletConfiguration", maxPods=77)
    lab.ssh("w-1", f"systemctl mask --runtime {KEEPER}")
    assert ids(report_of(lab, *REHEARSE)) == ["rehearsal-incomplete"]
    report = report_of(lab, "apply", "--yes")
    assert report["ok"] and report["verdict"] == "unproven" and "rehearsal-incomplete" in ids(report, "warning")
    assert "maxPods: 77" in lab.ssh("w-1", "cat /var/lib/kubelet/config.yaml").stdout
