import pytest

from tests.probe.ssh.passwords import PasswordServer
from tests.probe.ssh.servers import Answers, only


@pytest.mark.parametrize("method", ["password", "keyboard-interactive"])
def test_a_password_works_for_both_clients(site, pool, openssh_gets_in, monkeypatch, method):
    monkeypatch.setenv("KUBEWRIGHT_SSH_PASSWORD", "pä ss")
    connections = pool()
    assert connections.open([site.node("a", PasswordServer(site, "pä ss", method).server)]) == []
    assert openssh_gets_in(connections, "a")["ansible_password"] == "pä ss"


def test_one_answer_serves_every_host_that_takes_it(site, pool):
    usual, odd, prompter = PasswordServer(site, "usual"), PasswordServer(site, "odd"), Answers(["usual", "odd"])
    nodes = [site.node("a", usual.server), site.node("b", usual.server), site.node("c", odd.server)]
    assert pool(prompter=prompter).open(nodes) == []
    assert (usual.tried, odd.tried) == (["usual", "usual"], ["usual", "odd"])
    assert "@c" in prompter.asked[1]


def test_a_wrong_password_is_sent_once_and_never_shown(site, pool, monkeypatch):
    monkeypatch.setenv("KUBEWRIGHT_SSH_PASSWORD", "hunter2")
    host = PasswordServer(site, "right", "password,keyboard-interactive")
    finding = only(pool().open([site.node("a", host.server)]), "ssh-login-refused")
    assert host.tried == ["hunter2"]
    assert "the password was refused" in finding.message
    assert "--ssh-password-file" in finding.fix
    assert "hunter2" not in str(finding)


@pytest.mark.parametrize("answers", [[None], ["x", "y", "z"], ["x", "x", "x"]])
def test_asking_ends_at_an_empty_answer_or_the_third(site, pool, answers):
    host, prompter = PasswordServer(site, "right"), Answers(list(answers))
    only(pool(prompter=prompter).open([site.node("a", host.server)]), "ssh-login-refused")
    assert len(prompter.asked) == len(answers)


def test_a_prompt_for_a_code_does_not_get_the_password(site, pool, monkeypatch):
    monkeypatch.setenv("KUBEWRIGHT_SSH_PASSWORD", "hunter2")
    host = PasswordServer(site, "123456", "keyboard-interactive", "Verification code: ")
    assert "Verification code" in only(pool().open([site.node("a", host.server)]), "ssh-login-refused").message
    assert "hunter2" not in host.tried


def test_no_password_goes_to_a_host_whose_key_is_unknown(site, pool, monkeypatch):
    monkeypatch.setenv("KUBEWRIGHT_SSH_PASSWORD", "right")
    host = PasswordServer(site, "right")
    site.known_hosts.unlink()
    only(pool().open([site.node("a", host.server)]), "ssh-host-key-unknown")
    assert host.tried == []
