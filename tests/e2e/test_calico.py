"""Real Calico, from its operator's chart and a bundle. Its pods are privileged, so both nodes are machines."""

import json
from contextlib import contextmanager
from pathlib import Path

import pytest
import yaml

from tests.e2e.driver import ids
from tests.e2e.merging import say
from tests.lab import mirror, site

VERSION = "v3.31.7"
pytestmark = [pytest.mark.lab, pytest.mark.slow, pytest.mark.needs(f"calico-{VERSION}")]
NODES = ("cp-1", "w-1")
MIRRORED = f'quay.io: "{site.REGISTRY_URL}", '
NOT_BUILT = ("apiServer", "goldmane", "whisker")
DRY_RUN = ("apply", "--bundle=own.tar", "--offline", "--dry-run")
MAPPINGS = Path("/proc/sys/vm/max_map_count")
DENY_ALL = """---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: deny-all, namespace: kube-system}
spec: {podSelector: {}, policyTypes: [Ingress]}
"""
EVIDENCE = """
ip route; free -m; top -bn1 | head -n 15; dmesg | tail -n 10
timeout 10 kubectl get pods,tigerastatus -A -o wide; timeout 10 kubectl get events -A | tail -n 70
tail -n 40 /var/log/pods/{tigera-operator_,calico-system_,kube-system_kube-apiserver}*/*/*.log | cut -c -500
grep -hE 'panic|PANIC|FATAL|(ERROR|WARNING).* felix/' /var/log/pods/calico-system_*/*/*.log | tail -n 40 | cut -c -500
grep -hE -m1 -A40 'fatal error|panic:|SIG[A-Z]+:' /var/log/pods/kube-system_*/*/*.log | cut -c -300
journalctl --unit=kubelet --output=cat | grep -E 'failed (liveness|startup) probe' | tail -n 10 | cut -c -500
journalctl --unit=kubelet --lines=20 --output=cat | cut -c -500
"""


@contextmanager
def evidence_on_failure(lab):
    try:
        yield
    except BaseException:
        for node in NODES:
            print(f"On {node}:\n{lab.ssh(node, EVIDENCE, check=False).stdout}", flush=True)
        raise


def add_calico(lab):
    """The Chart that `init` writes, from the site's repository and less its optional parts."""
    lab.kubewright("init", "-f", "new.yaml", "--control-plane=cp-1", "--network=calico", "--kubernetes-version=1.33.4")
    documents = yaml.safe_load_all((lab.folder / "new.yaml").read_text())
    (chart,) = (document for document in documents if document["kind"] == "Chart")
    assert chart["version"] == VERSION
    chart["repository"] = mirror.publish_calico(VERSION)
    chart["values"] |= {part: {"enabled": False} for part in NOT_BUILT}
    lab.config.write_text(f"{lab.config.read_text()}---\n{yaml.safe_dump(chart)}")
    lab.edit("name: lab\n", "name: lab\nnetwork: none\n")


def apply_offline(lab):
    """Its progress is not held back, as it takes many minutes."""
    with lab.start("kubewright", "apply", "--bundle=own.tar", "--offline", "--yes", "-o", "json", stderr=None) as run:
        report = run.communicate()[0]
    assert run.returncode == 0, report
    return json.loads(report)


def use_up_inotify(lab):
    """The limit is the whole kernel's, so only a machine can show it."""
    lab.ssh("w-1", "sysctl -w fs.inotify.max_user_instances=1")
    report = lab.json(*DRY_RUN)
    assert ids(report) == ["inotify-exhausted"]
    lab.ssh("w-1", next(each["fix"] for each in report["findings"] if each["id"] == "inotify-exhausted"))


@pytest.mark.skipif(
    not MAPPINGS.exists() or int(MAPPINGS.read_text()) < 262144, reason="vm.max_map_count is too low; see docs/lab.md"
)
def test_calico_is_installed_offline_and_carries_traffic_between_machines(new_lab):
    lab = new_lab(1, 1, versions=("1.33.4",), machines=dict.fromkeys(NODES, "stock"))
    add_calico(lab)
    # The hosts are given no mirror of Calico's registry, so only the bundle can bring its images.
    lab.edit("docker.io: ", f"{MIRRORED}docker.io: ")
    lab.kubewright("bundle", "create", "--out", "own.tar")
    lab.edit(MIRRORED, "")
    use_up_inotify(lab)

    with evidence_on_failure(lab):
        assert "traffic between nodes" in apply_offline(lab)["steps"][-1]["title"]
        for node in NODES:
            (tunnel,) = json.loads(lab.ssh(node, "ip -json -stats link show vxlan.calico").stdout)
            assert tunnel["stats64"]["rx"]["packets"] > 0
        again = apply_offline(lab)
        assert again["steps"] == []
        assert "addon-unchecked" not in [finding["id"] for finding in again["findings"]]
        say(lab, "KubeletConfiguration", maxPods=77)
        assert lab.json(*DRY_RUN, "--rehearse")["verdict"] == "proven"
        lab.config.write_text(lab.config.read_text() + DENY_ALL)
        assert ids(lab.json(*DRY_RUN)) == ["proof-network-policy"]
