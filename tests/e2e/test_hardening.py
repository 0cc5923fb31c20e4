"""`hardening: cis` and `virtualIP` come to a running cluster, and go again. Each test goes on from the one before."""

import base64
import json

import pytest

from tests.e2e.driver import eventually, ids
from tests.e2e.hardened import WORD, plant_secrets, stored_with, words_on
from tests.lab import images, kube_vip
from tests.playbooks.requests import request_for

pytestmark = [pytest.mark.lab, pytest.mark.slow, pytest.mark.needs(kube_vip.PROGRAM)]

ADDRESS = "10.77.0.200"
SETTINGS = f"hardening: cis\nvirtualIP: {ADDRESS}\n"
OFFLINE = ("--bundle", "own.tar", "--offline")
ON_THE_HOSTS_NETWORK = (f"--image={images.BUSYBOX}", '--overrides={"spec":{"hostNetwork":true}}', "--", "sleep", "9999")
SERVING = "/var/lib/kubelet/pki/kubelet-server-current.pem"


@pytest.fixture(scope="module")
def lab(new_lab):
    lab = new_lab(1, 1)
    lab.change("apply")
    plant_secrets(lab, 3)
    return lab


def kubelet_answers(lab):
    return lab.kubectl("get", "--raw=/api/v1/nodes/w-1/proxy/healthz").stdout == "ok"


def test_a_running_cluster_is_hardened_once_no_pod_would_be_refused(lab):
    lab.kubectl("create", "namespace", "agents")
    eventually(lambda: lab.kubectl("run", "agent", "--namespace=agents", *ON_THE_HOSTS_NETWORK))
    lab.edit("name: lab\n", f"name: lab\n{SETTINGS}")
    kube_vip.bundle(lab)
    (blocker,) = (
        each for each in lab.json("apply", "--dry-run", *OFFLINE)["findings"] if each["severity"] == "blocker"
    )
    assert blocker["id"] == "pod-security-refuses" and "agent: host namespaces" in blocker["message"]
    lab.ssh("cp-1", blocker["fix"])
    assert stored_with(lab) == {"plain"}
    print(lab.kubewright("apply", "--yes", *OFFLINE).stdout)
    assert (stored_with(lab), words_on(lab, "cp-1")) == ({"key-1"}, [WORD] * 3)
    assert "violates PodSecurity" in lab.kubectl("run", "agent", *ON_THE_HOSTS_NETWORK, check=False).stderr
    assert lab.kubectl("get", "nodes", f"--server=https://{ADDRESS}:6443").stdout
    assert lab.change("apply", *OFFLINE)["steps"] == []


def test_the_timer_approves_a_renewal_and_nothing_else(lab):
    forged = base64.b64encode(request_for("system:node:w-1", "w-1", lab.address("cp-1"))).decode()
    spec = {"request": forged, "signerName": "kubernetes.io/kubelet-serving"}
    spec["usages"] = ["digital signature", "server auth"]
    item = {"apiVersion": "certificates.k8s.io/v1", "kind": "CertificateSigningRequest", "metadata": {"name": "other"}}
    as_kubelet = "--kubeconfig=/etc/kubernetes/kubelet.conf"
    lab.kubectl("create", as_kubelet, "--validate=false", "-f-", input=json.dumps(item | {"spec": spec}), on="w-1")
    old = lab.ssh("w-1", f"readlink {SERVING}; rm /var/lib/kubelet/pki/kubelet-server-*; systemctl restart kubelet")
    eventually(lambda: lab.ssh("w-1", f"readlink {SERVING}").stdout != old.stdout and kubelet_answers(lab))
    assert not lab.get("csr", "other")["status"]
    assert "stays pending" in lab.ssh("cp-1", "journalctl -u kubewright-approver").stdout


def test_a_restore_brings_back_the_key_of_its_time(lab):
    lab.change("backup", "--out", "before.tar", *OFFLINE)
    lab.change("rotate-key")
    assert stored_with(lab) == {"key-2"}
    lab.change("restore", "before.tar", *OFFLINE)
    assert (stored_with(lab), words_on(lab, "cp-1")) == ({"key-1"}, [WORD] * 3)
    assert lab.change("apply", *OFFLINE)["steps"] == []


def test_secrets_are_decrypted_before_the_hardening_goes(lab):
    lab.edit(SETTINGS, "")
    assert ids(lab.json("apply", "--dry-run")) == ["virtual-ip-in-use"]
    print(lab.kubewright("apply", "--yes", "--ignore", "virtual-ip-in-use").stdout)
    assert (stored_with(lab), words_on(lab, "cp-1"), kubelet_answers(lab)) == ({"plain"}, [WORD] * 3, True)
    left = lab.ssh("cp-1", "ip address; find /etc/kubernetes /etc/systemd/system /etc/kubewright").stdout
    assert not [word for word in (ADDRESS, "kubernetes/kubewright", "approver", "kube-vip", "modes") if word in left]
    assert lab.change("apply")["steps"] == []
