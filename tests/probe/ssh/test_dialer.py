import shlex
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.probe.ssh.passwords import PasswordServer
from tests.probe.ssh.servers import USER, Answers, Server, free_port, keygen, only, public, script, until


def test_a_chain_of_bastions_works_for_both_clients(site, pool, openssh_gets_in):
    keygen("-p", "-a", "1", "-N", "open up", "-f", site.key)
    outer, inner = site.sshd("LogLevel DEBUG"), site.sshd("LogLevel DEBUG", known=False)
    target, prompter = site.sshd(), Answers(["open up"], trusting=True)
    site.node("outer", outer)
    site.node("inner", Server(1, inner.key))
    connections = pool(prompter=prompter)
    assert connections.open([site.node("a", target, proxyJump=f"outer,{USER}@inner:{inner.port}")]) == []
    assert f"target 127.0.0.1 port {inner.port}" in outer.log.read_text()
    assert f"target 127.0.0.1 port {target.port}" in inner.log.read_text()
    assert len(prompter.asked) == 2
    openssh_gets_in(connections, "a")


def test_a_bastion_may_want_a_password(site, pool, openssh_gets_in):
    target = site.sshd()
    site.node("gate", PasswordServer(site, "let me", forwards_to=target).server)
    connections = pool(prompter=Answers(["let me"]))
    assert connections.open([site.node("a", target, "ProxyJump gate")]) == []
    assert "let me" not in str(openssh_gets_in(connections, "a"))


@pytest.mark.parametrize("id", ["ssh-host-key-unknown", "ssh-host-key-changed", "ssh-unreachable", "ssh-login-refused"])
def test_a_bastions_fault_is_named_as_its_own(site, pool, id):
    gate = Server(free_port(), site.key) if id == "ssh-unreachable" else site.sshd(known=id == "ssh-login-refused")
    if id == "ssh-host-key-changed":
        site.know(f"{gate.name} {public(site.key)}")
    site.node("gate", gate, key=None)
    findings = pool().open([site.node(name, gate, "ProxyJump gate") for name in "ab"])
    assert [(finding.id, finding.host) for finding in findings] == [(id, "a"), (id, "b")]
    assert "the bastion gate" in findings[0].message


@pytest.mark.parametrize(("forwarding", "words"), [("yes", "Connection refused"), ("no", "prohibited")])
def test_what_the_bastion_cannot_reach_is_said_in_its_words(site, pool, forwarding, words):
    site.node("gate", site.sshd(f"AllowTcpForwarding {forwarding}"))
    finding = only(pool().open([site.node("a", Server(free_port(), site.key), "ProxyJump gate")]), "ssh-unreachable")
    assert words in finding.message
    assert "through the bastion gate" in finding.message


def test_a_circle_of_bastions_is_a_finding(site, pool):
    site.node("b", Server(free_port(), site.key), "ProxyJump a")
    only(pool().open([site.node("a", Server(free_port(), site.key), "ProxyJump b")]), "ssh-jump-loop")


def test_many_hosts_do_not_overrun_a_bastion(site, pool):
    gate, target, connections = site.sshd("MaxStartups 10"), site.sshd("MaxStartups 100"), pool()
    site.node("gate", gate)
    names = [f"n{number}" for number in range(16)]
    assert connections.open([site.node(name, target, "ProxyJump gate") for name in names]) == []
    logins = gate.log.read_text().count("Accepted")
    with tempfile.TemporaryDirectory() as folder:
        with connections.for_ansible(Path(folder)) as access, ThreadPoolExecutor(4) as forks:
            commands = [["ssh", *shlex.split(access.variables[n]["ansible_ssh_args"]), n, "true"] for n in names[:4]]
            list(forks.map(lambda argv: subprocess.run(argv, check=True, capture_output=True, input=b""), commands))
            assert len(list(Path(folder).glob("*.cm"))) == 5
        until(lambda: not list(Path(folder).glob("*.cm")))
    assert gate.log.read_text().count("Accepted") == logins + 1


def test_a_proxy_command_gets_its_tokens(site, pool, openssh_gets_in):
    site.node("gate", site.sshd())
    seen, connections = site.folder / "seen", pool()
    proxy = script(site.folder / "proxy", f'echo "$1" > {seen}; exec ssh -F {site.config} -W "$2" gate')
    assert connections.open([site.node("a", site.sshd(), f"ProxyCommand {proxy} %n-100%% %h:%p")]) == []
    assert seen.read_text() == "a-100%\n"
    seen.unlink()
    openssh_gets_in(connections, "a")
    assert seen.read_text() == "a-100%\n"
