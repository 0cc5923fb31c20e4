import subprocess
from pathlib import Path

import pytest

from tests.probe.ssh.servers import USER, Answers, keygen, new_key, only, public, script, until


def authorized(site, *arguments):
    key = new_key(site.folder / "key with space", *arguments)
    site.authorized.write_text(public(key) + "\n")
    return key


@pytest.mark.parametrize(
    "kind", [("ed25519", ""), ("ecdsa", "open up", "-m", "PKCS8"), ("rsa", "open up", "-m", "PEM", "-b", "2048")]
)
def test_key_files_of_each_kind_work_for_both_clients(site, pool, openssh_gets_in, monkeypatch, kind):
    monkeypatch.setenv("KUBEWRIGHT_SSH_PASSPHRASE", "open up")
    connections = pool()
    assert connections.open([site.node("a", site.sshd(), identityFile=authorized(site, *kind))]) == []
    openssh_gets_in(connections, "a")


def test_a_passphrase_is_asked_for_once_for_all_hosts(site, pool):
    key, server, prompter = authorized(site, "ed25519", "open up"), site.sshd(), Answers(["typo", "open up"])
    assert pool(prompter=prompter).open([site.node(name, server, identityFile=key) for name in "abc"]) == []
    assert prompter.asked == [f"Passphrase for {key}", f"Passphrase for {key} (the last one was refused)"]


def test_a_locked_key_is_named_with_the_way_to_unlock_it(site, pool):
    key = authorized(site, "ed25519", "open up")
    message = only(pool().open([site.node("a", site.sshd(), identityFile=key)]), "ssh-login-refused").message
    assert f"{key} is encrypted" in message
    assert "KUBEWRIGHT_SSH_PASSPHRASE" in message
    assert f"{site.key} was refused" in message


@pytest.mark.parametrize(("content", "words"), [(None, "does not exist"), ("junk", "is no private key")])
def test_an_unusable_key_file_is_named(site, pool, content, words):
    key = site.folder / "mine"
    if content:
        key.write_text(content)
    node = site.node("a", site.sshd(), key=None, identityFile=key)
    assert f"{key} {words}" in only(pool().open([node]), "ssh-login-refused").message


def test_the_agent_is_used_as_the_config_says(site, pool, openssh_gets_in, monkeypatch):
    server, agent, connections = site.sshd(), site.agent(site.key), pool()
    assert connections.open([site.node("named", server, f"IdentityAgent {agent}", key=None)]) == []
    monkeypatch.setenv("SSH_AUTH_SOCK", str(agent))
    nodes = [
        site.node("default", server, key=None),
        site.node("only", server, "IdentitiesOnly yes", key=None),
        site.node("public", server, "IdentitiesOnly yes", key=f"{site.key}.pub"),
        site.node("off", server, "IdentityAgent none", key=None),
    ]
    assert [finding.host for finding in connections.open(nodes)] == ["only", "off"]
    openssh_gets_in(connections, "named")


def test_an_encrypted_key_that_the_agent_holds_needs_no_passphrase(site, pool):
    agent, prompter = site.agent(site.key), Answers()
    keygen("-p", "-a", "1", "-N", "open up", "-f", site.key)
    Path(f"{site.key}.pub").unlink()
    node = site.node("a", site.sshd(), f"IdentityAgent {agent}", "IdentitiesOnly yes")
    assert pool(prompter=prompter).open([node]) == []
    assert prompter.asked == []


def test_too_many_keys_are_named_as_the_cause(site, pool):
    agent = site.agent(*(new_key(site.folder / f"other-{number}") for number in range(3)), site.key)
    node = site.node("a", site.sshd("MaxAuthTries 2"), f"IdentityAgent {agent}", key=None)
    assert "MaxAuthTries" in only(pool().open([node]), "ssh-login-refused").message


@pytest.mark.parametrize("where", ["beside", "named", "agent"])
def test_user_certificates_work(site, pool, openssh_gets_in, where):
    authority, key = new_key(site.folder / "ca"), new_key(site.folder / "certified")
    keygen("-s", authority, "-I", "me", "-n", USER, f"{key}.pub")
    server, connections = site.sshd(f"TrustedUserCAKeys {authority}.pub"), pool()
    if where == "agent":
        node = site.node("a", server, f"IdentityAgent {site.agent(key)}", key=None)
    elif where == "named":
        node = site.node("a", server, f"CertificateFile {Path(f'{key}-cert.pub').rename(site.folder / 'c')}", key=key)
    else:
        node = site.node("a", server, key=key)
    assert connections.open([node]) == []
    openssh_gets_in(connections, "a")


def test_the_private_agent_ends_with_the_pool(site, pool):
    with pool() as connections:
        assert connections.open([site.node("a", site.sshd())]) == []
        agent = connections["a"].login.identity.agent
        assert subprocess.run(["pgrep", "-f", str(agent)], capture_output=True).stdout
    until(lambda: not subprocess.run(["pgrep", "-f", str(agent)], capture_output=True).stdout)
    assert not agent.parent.exists()


def test_an_agent_that_does_not_start_is_quoted(site, pool, monkeypatch):
    node = site.node("a", site.sshd(), identityFile=authorized(site, "ed25519", "open up"))
    script(site.folder / "ssh-agent", "echo path too long >&2; exit 1")
    monkeypatch.setenv("PATH", str(site.folder), prepend=":")
    monkeypatch.setenv("KUBEWRIGHT_SSH_PASSPHRASE", "open up")
    assert "path too long" in only(pool().open([node]), "ssh-agent-failed").message
