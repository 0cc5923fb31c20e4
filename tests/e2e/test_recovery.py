"""The way back: a kubelet put back, a restore to the release before, and certificates that have expired."""

import base64
import os

import pytest

from tests.e2e.driver import eventually, ids

pytestmark = [pytest.mark.lab, pytest.mark.slow]

ENCRYPTION = f"""\
apiVersion: apiserver.config.k8s.io/v1
kind: EncryptionConfiguration
resources:
  - resources: [secrets]
    providers: [{{secretbox: {{keys: [{{name: one, secret: {base64.b64encode(os.urandom(32)).decode()}}}]}}}}]
"""
ENCRYPTED = """\
apiServer:
  extraArgs: [{name: encryption-provider-config, value: /etc/site/encryption.yaml}]
  extraVolumes: [{name: site, hostPath: /etc/site, mountPath: /etc/site, readOnly: true}]
etcd:"""
# No check can foresee it: the unit refuses to start any kubelet but the old one.
REFUSING = """\
[Service]
ExecStartPre=/bin/sh -c '/usr/local/bin/kubelet --version | grep -q 1.33 || { echo Error: not this one; exit 1; }'
"""


def test_a_failed_kubelet_is_put_back_and_a_restore_returns_to_the_release_before(new_lab):
    lab = new_lab(1, 1)
    lab.ssh("cp-1", "mkdir /etc/site && cat > /etc/site/encryption.yaml", input=ENCRYPTION)
    lab.edit("etcd:", ENCRYPTED)
    lab.change("apply")
    lab.kubectl("create", "secret", "generic", "kept", "--from-literal=word=sesame")
    config = lab.ssh("w-1", "cat /var/lib/kubelet/config.yaml /var/lib/kubelet/kubeadm-flags.env").stdout

    lab.ssh("w-1", "cat > /etc/systemd/system/kubelet.service.d/50-site.conf", input=REFUSING)
    failed = lab.json("upgrade", "--to", "1.34.3", "--yes")
    assert "were put back: not this one" in failed["error"]
    assert lab.ssh("w-1", "cat /var/lib/kubelet/config.yaml /var/lib/kubelet/kubeadm-flags.env").stdout == config
    eventually(lambda: lab.kubectl("get", "node", "w-1").stdout.split()[-4::3] == ["Ready", "v1.33.4"])
    lab.ssh("w-1", "rm /etc/systemd/system/kubelet.service.d/50-site.conf")
    lab.change("upgrade", "--to", "1.34.3")
    assert lab.versions() == {"v1.34.3"}

    backup = next(each["file"] for each in failed["findings"] if each["id"] == "backup-saved")
    lab.run("sh", "-c", 'cp "$0" bad.tar; printf x | dd of=bad.tar bs=1 seek=99999 conv=notrunc', backup)
    running = lab.processes("cp-1")
    assert ids(lab.json("restore", "bad.tar", "--yes")) == ["backup-damaged"]
    assert running <= lab.processes("cp-1")

    lab.ssh("cp-1", "rm -rf /var/lib/etcd /etc/site")
    lab.change("restore", backup)
    assert lab.versions() == {"v1.33.4"}
    assert base64.b64decode(lab.get("secret", "kept")["data"]["word"]) == b"sesame"
    assert "kubernetesVersion: v1.33.4" in lab.config.read_text()
    assert lab.change("apply")["steps"] == []


def test_expired_certificates_are_renewed_without_the_api(new_lab):
    lab = new_lab(1, 1)
    brief = "certificateValidityPeriod: 100s\netcd:"
    lab.edit("etcd:", brief)
    lab.change("apply")
    lab.edit(brief, "etcd:")
    # As after a long time switched off: the kubelet's own certificate has run out too.
    issue = "kubeadm kubeconfig user --org system:nodes --client-name system:node:w-1 --validity-period 1s"
    kubeconfig = lab.ssh("cp-1", issue).stdout
    pem = "".join(base64.b64decode(line.split()[1]).decode() for line in kubeconfig.splitlines() if " client-" in line)
    lab.ssh("w-1", "cat > /var/lib/kubelet/pki/kubelet-client-current.pem; systemctl restart kubelet", input=pem)
    eventually(lambda: lab.kubectl("get", "nodes", check=False).returncode)
    assert "certificate-expired" in ids(lab.json("certs"))

    lab.change("certs", "--renew")

    assert lab.json("certs")["ok"]
    lab.deploy_web()
    eventually(lab.web_answers)
