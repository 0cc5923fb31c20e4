"""Ways to log in, on real nodes. Each apply makes a repair, so both paramiko and Ansible must get in."""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tests.probe.ssh.servers import keygen, new_key, public, until

pytestmark = pytest.mark.lab

KUBEWRIGHT = Path(sys.executable).with_name("kubewright")
PORT = 2222
USER = "kw-ops"
PASSWORD = "it's {{ not }} a $template"
ON_NODE = "/run/kw-test-sshd"


class Setup:
    """Second sshds on the nodes, with their own keys, and a client configuration for them."""

    def __init__(self, cluster):
        self.cluster = cluster
        self.folder = Path(tempfile.mkdtemp(dir=cluster.folder))
        self.key = new_key(self.folder / "id")
        self.known_hosts = self.folder / "known_hosts"
        self.config = self.folder / "config"
        self.nodes = []

    def sshd(self, node, *lines, authority=None):
        """Gives the known_hosts line of its key."""
        self.nodes.append(node)
        key = new_key(self.folder / f"host-{node}")
        files = {"key": key.read_text(), "authorized": public(self.key) + "\n", "banner": "Authorised use only\n"}
        if authority:
            keygen("-s", authority, "-h", "-I", node, "-n", self.cluster.address(node), f"{key}.pub")
            files["certificate"] = Path(f"{key}-cert.pub").read_text()
            lines += (f"HostCertificate {ON_NODE}/certificate",)
        lines += (f"Port {PORT}", f"HostKey {ON_NODE}/key", f"AuthorizedKeysFile {ON_NODE}/authorized", "PidFile none")
        lines += ("UsePAM yes", "KbdInteractiveAuthentication no", "Subsystem sftp /usr/lib/openssh/sftp-server")
        files["config"] = "\n".join(lines) + "\n"
        for name, text in files.items():
            self.cluster.ssh(node, f"mkdir -p -m 755 {ON_NODE} && cat > {ON_NODE}/{name}", input=text)
        self.cluster.ssh(
            node,
            f"chmod 600 {ON_NODE}/key && chmod 644 {ON_NODE}/authorized && "
            f"systemd-run --collect --unit kw-test-sshd /usr/sbin/sshd -D -f {ON_NODE}/config && "
            f"timeout 10 sh -c 'until ss -Hltn sport = :{PORT} | grep -q .; do sleep 0.1; done'",
        )
        return f"[{self.cluster.address(node)}]:{PORT} {public(key)}\n"

    def user(self, node, rule):
        self.cluster.ssh(node, f"useradd -m -s /bin/bash {USER} && chpasswd", input=f"{USER}:{PASSWORD}\n")
        self.cluster.ssh(node, f"umask 227; cat > /etc/sudoers.d/{USER}", input=f"{USER} ALL=(ALL) {rule}\n")

    def ssh(self, hosts, *common):
        """`hosts` has the lines for each node; a node's address may be its name or its IP address."""
        lines = []
        for node, own in hosts.items():
            address = self.cluster.address(node)
            lines += [f"Host {node} {address} to-{node}", *own, f"HostName {address}"]
        lines += ["Host *", *common, f"Port {PORT}", f"IdentityFile {self.key}", "IdentityAgent none"]
        lines += [f"UserKnownHostsFile {self.known_hosts}", "GlobalKnownHostsFile /dev/null"]
        self.config.write_text("\n".join(lines) + "\n")
        return {"configFile": str(self.config), "user": "root"}

    def close(self):
        for node in self.nodes:
            self.cluster.ssh(
                node,
                f"systemctl stop kw-test-sshd; rm -rf {ON_NODE} /etc/sudoers.d/{USER}; "
                f"loginctl terminate-user {USER}; userdel -rf {USER}",
                check=False,
            )
        shutil.rmtree(self.folder)


@pytest.fixture
def setup(cluster):
    setup = Setup(cluster)
    yield setup
    setup.close()


@pytest.fixture
def agent(setup):
    path = setup.folder / "agent"
    with subprocess.Popen(["ssh-agent", "-D", "-a", path], stdout=subprocess.DEVNULL) as process:
        try:
            until(path.exists)
            subprocess.run(["env", f"SSH_AUTH_SOCK={path}", "ssh-add", "-q", setup.key], check=True)
            yield path
        finally:
            process.terminate()


def assert_repaired(document):
    assert document["ok"], document
    assert document["steps"]


def blockers(document):
    return [finding for finding in document["findings"] if finding["severity"] == "blocker"]


def test_an_encrypted_key_gets_through_a_bastion_to_a_certified_host(cluster, setup):
    authority = new_key(setup.folder / "authority")
    setup.known_hosts.write_text(setup.sshd("w-1"))
    subprocess.run(["ssh-keygen", "-H", "-f", setup.known_hosts], check=True, capture_output=True)
    setup.known_hosts.write_text(f"{setup.known_hosts.read_text()}@cert-authority * {public(authority)}\n")
    setup.sshd("w-2", f"AllowUsers root@{cluster.address('w-1')}", authority=authority)
    keygen("-p", "-N", "open up", "-f", setup.key)
    ssh = setup.ssh({"w-1": ["User root"], "w-2": ["ProxyJump to-w-1"]})
    assert_repaired(cluster.reaches("w-2", ssh, env={"KUBEWRIGHT_SSH_PASSPHRASE": "open up"}))


def test_passwords_get_past_a_banner_a_noisy_shell_and_sudo(cluster, setup):
    setup.known_hosts.write_text(setup.sshd("w-1", "PubkeyAuthentication no", f"Banner {ON_NODE}/banner"))
    setup.user("w-1", "ALL")
    cluster.ssh("w-1", f"cat > /home/{USER}/.bashrc", input="echo Welcome; echo 'stty: not a terminal' >&2\n")
    ssh = setup.ssh({"w-1": []}) | {"user": USER}
    right, wrong = setup.folder / "right", setup.folder / "wrong"
    right.write_text(f"{PASSWORD}\n")
    wrong.write_text("wrong\n")

    refused = cluster.reaches("w-1", ssh, "--ssh-password-file", str(right), "--sudo-password-file", str(wrong))
    assert [finding["id"] for finding in blockers(refused)] == ["sudo-password-wrong"]

    document = cluster.reaches(
        "w-1", ssh, "--ssh-password-file", str(right), env={"KUBEWRIGHT_SUDO_PASSWORD": PASSWORD}
    )
    assert_repaired(document)
    assert "$template" not in json.dumps(document) + cluster.ssh("w-1", "journalctl --since -2min").stdout


def test_a_new_key_needs_the_flag_and_a_changed_one_blocks(cluster, setup, agent):
    line = setup.sshd("w-1")
    setup.user("w-1", "NOPASSWD: ALL")
    setup.key.unlink()
    ssh = setup.ssh({"w-1": []}, f"IdentityAgent {agent}", "StrictHostKeyChecking no") | {"user": USER}

    assert [finding["id"] for finding in blockers(cluster.reaches("w-1", ssh))] == ["ssh-host-key-unknown"]
    assert not setup.known_hosts.exists()

    assert_repaired(cluster.reaches("w-1", ssh, "--accept-new-host-keys"))
    assert setup.known_hosts.read_text() == line

    setup.known_hosts.write_text(f"{line.split()[0]} {public(setup.key)}\n")
    changed = cluster.reaches("w-1", ssh, "--accept-new-host-keys")
    assert [finding["id"] for finding in blockers(changed)] == ["ssh-host-key-changed"]


def test_all_unreachable_hosts_come_in_one_pass(cluster, setup):
    setup.sshd("w-1")
    ssh = setup.ssh({"cp-1": [], "w-1": [], "w-2": ["ProxyJump to-cp-1"]})
    file = setup.folder / "cluster.yaml"
    head = {"apiVersion": "kubewright/v1", "kind": "Cluster", "name": "closed", "ssh": ssh}
    file.write_text(json.dumps(head | {"controlPlanes": ["cp-1"], "workers": ["w-1", "w-2"]}))
    result = cluster.run(str(KUBEWRIGHT), "apply", "-f", str(file), "--dry-run", "--offline", "-o", "json", check=False)
    found = {each["host"]: each for each in blockers(json.loads(result.stdout)) if each["id"].startswith("ssh-")}
    assert result.returncode == 3
    assert {host: finding["id"] for host, finding in found.items()} == {
        "cp-1": "ssh-unreachable",
        "w-1": "ssh-host-key-unknown",
        "w-2": "ssh-unreachable",
    }
    assert "the bastion to-cp-1" in found["w-2"]["message"]
