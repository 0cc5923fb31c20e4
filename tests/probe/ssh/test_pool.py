import os
import signal
import socket
import threading

import pytest

from bootstrap.config.cluster import Node, Ssh
from bootstrap.probe.ssh import link
from bootstrap.probe.ssh.connection import ConnectionLost, NoAnswer
from tests.probe.ssh.servers import Server, free_port, only, script


def test_every_failure_comes_in_one_pass_with_nothing_on_stderr(site, pool, capfd, monkeypatch):
    resolve = socket.getaddrinfo
    # Numeric addresses only, so that no name server is asked.
    monkeypatch.setattr(socket, "getaddrinfo", lambda *given: resolve(*given, flags=socket.AI_NUMERICHOST))
    mute = socket.create_server(("127.0.0.1", 0))
    site.sockets.append(mute)
    threading.Thread(target=lambda: mute.accept()[0].close(), daemon=True).start()
    server, connections = site.sshd(), pool()
    nodes = [
        site.node("closed", Server(free_port(), site.key)),
        site.node("good", server),
        site.node("mute", Server(mute.getsockname()[1], site.key)),
        site.node("nameless", server, "HostName nameless.invalid"),
        site.node("keyless", server, key=None),
        Node(address="configless", ssh=Ssh(configFile=site.folder / "absent")),
    ]
    assert [(finding.host, finding.id) for finding in connections.open(nodes)] == [
        ("closed", "ssh-unreachable"),
        ("mute", "ssh-handshake-failed"),
        ("nameless", "ssh-name-unresolved"),
        ("keyless", "ssh-login-refused"),
        ("configless", "ssh-config-invalid"),
    ]
    assert [node.address for node in nodes if node.address in connections] == ["good"]
    assert capfd.readouterr().err == ""


def test_opening_again_keeps_the_living_and_replaces_the_dead(site, pool):
    server, connections = site.sshd(), pool()
    nodes = [site.node(name, server) for name in "ab"]
    assert connections.open(nodes) == []
    living = connections["a"]
    connections["b"].close()
    assert connections.open(nodes) == []
    assert connections["a"] is living
    assert connections["b"].run(["true"]).code == 0


def test_a_silent_network_is_noticed_and_a_quiet_command_is_not_mistaken_for_it(site, pool, monkeypatch):
    monkeypatch.setattr(link, "PING_SECONDS", 0.1)
    site.node("gate", site.sshd())
    pid, connections = site.folder / "pid", pool()
    proxy = script(site.folder / "proxy", f'echo $$ > {pid}; exec ssh -F {site.config} -W "$1" gate')
    assert connections.open([site.node("a", site.sshd(), f"ProxyCommand {proxy} %h:%p")]) == []
    monkeypatch.setattr(link, "PONG_SECONDS", 0.7)
    assert connections["a"].run(["sleep", "1.2"]).code == 0
    remote = connections["a"].start(["cat"])
    os.kill(int(pid.read_text()), signal.SIGSTOP)
    with pytest.raises(ConnectionLost) as lost:
        connections["a"].run(["true"])
    assert not isinstance(lost.value, NoAnswer)
    assert remote.readline(5) == b""


def test_a_controller_without_openssh_is_told_so(site, pool, monkeypatch):
    monkeypatch.setenv("PATH", str(site.bin))
    only(pool().open([site.node("a", Server(free_port(), site.key))]), "ssh-client-missing")


def test_a_connection_that_is_cut_after_the_login_is_that_hosts_finding(site, pool):
    node = site.node("a", site.sshd(before="kill -9 $PPID"))
    assert only(pool().open([node]), "ssh-login-interrupted").host == "a"
