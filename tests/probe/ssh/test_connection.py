import hashlib
import os
import random
import shutil
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import paramiko
import pytest

from bootstrap.probe.ssh.connection import ConnectionLost, NoAnswer, Result
from tests.probe.ssh.servers import Answers, only, script, until

ASKING_SUDO = """
prompt=; while [ "$1" != -- ]; do [ "$1" = -p ] && prompt=$2; shift; done; shift
[ -e "$0.cached" ] && exec "$@"
[ -z "$prompt" ] && { echo "sudo: a password is required" >&2; exit 1; }
echo "We trust you have received the usual lecture" >&2
for try in 1 2 3; do
  printf %s "$prompt" >&2; IFS= read -r typed || exit 1
  echo >> "$0.tries"
  [ "$typed" = "s3 cr'et" ] && exec "$@"
  echo "Sorry, try again." >&2
done
exit 1
"""


@pytest.fixture
def connect(site, pool):
    def connect(*lines, **server):
        connections = pool()
        assert connections.open([site.node("a", site.sshd(*lines, **server))]) == []
        return connections["a"]

    return connect


def test_a_command_gives_its_code_and_both_streams(connect):
    host = connect()
    assert host.run(["sh", "-c", "cat; echo oh >&2; exit 3"], b"\0\xff\n") == Result(3, b"\0\xff\n", "oh\n")
    assert host.run(["no-such-program"]).code == 127
    assert host.run(["sh", "-c", "kill -TERM $$"]).code == 143
    assert (host.local_address, host.peer_address) == ("127.0.0.1", "127.0.0.1")


def test_arguments_stay_text(connect):
    rng = random.Random(1)
    words = ["".join(rng.choices("a '\"\\$`!\n\r\t*;&|(){}#~é-%", k=rng.randrange(12))) for _ in range(300)]
    assert connect().run(["printf", r"%s\0", *words]).stdout.decode().split("\0")[:-1] == words


def test_commands_have_the_system_path_and_the_c_locale(connect):
    locale, path = connect().run(["printenv", "LC_ALL", "PATH"]).stdout.decode().split()
    assert locale == "C"
    assert {"/usr/local/bin", "/usr/local/sbin", "/usr/sbin", "/sbin"} <= set(path.split(":"))


def test_banner_and_login_script_stay_out_of_the_output(site, connect):
    banner = site.folder / "banner"
    banner.write_text("Authorised use only\n")
    host = connect(f"Banner {banner}", before="printf 'Welcome\\nno newline'; printf 'stty: no tty' >&2")
    assert host.run(["echo", "mine"]) == Result(0, b"mine\n", "")
    assert host.start(["echo", "mine"]).readline(5) == b"mine\n"


@pytest.mark.parametrize("shell", ["tcsh", "fish", "zsh"])
def test_other_login_shells_work(connect, shell):
    if not (path := shutil.which(shell)):
        pytest.skip(f"needs {shell}")
    host = connect(shell=path)
    assert host.run(["sh", "-c", 'echo "$1"\ncat', "sh", "it's!\\"], b"in") == Result(0, b"it's!\\\nin", "")


def test_streams_larger_than_the_window_do_not_deadlock(connect):
    host, data = connect(), random.Random(1).randbytes(3_000_000).hex().encode()
    result = host.run(["perl", "-e", "while (read STDIN, $_, 65536) { print; print STDERR }"], data)
    assert hashlib.sha1(result.stdout).digest() == hashlib.sha1(data).digest()
    assert len(result.stderr) == len(data)
    assert host.run(["true"], data).code == 0


@pytest.mark.parametrize("sessions", [2, 10])
def test_more_threads_than_sessions_take_turns(connect, sessions):
    host = connect(f"MaxSessions {sessions}")
    with ThreadPoolExecutor(16) as threads:
        outputs = list(threads.map(lambda number: host.run(["echo", str(number)]).stdout, range(16)))
    assert outputs == [b"%d\n" % number for number in range(16)]


def test_input_that_is_overtaken_by_the_commands_end_does_not_cost_the_connection(site, connect, monkeypatch):
    host, send = connect(), paramiko.Channel._send

    def overtaken(channel, data, message):
        """Stops where paramiko has found the channel open, until it is closed."""
        if data != b"late":
            return send(channel, data, message)
        until(lambda: channel.closed)
        message.add_string(data)
        time.sleep(0.05)
        channel.transport._send_user_message(message)
        sent.set()
        return len(data)

    sent = threading.Event()
    monkeypatch.setattr(paramiko.Channel, "_send", overtaken)
    assert host.run(["true"], b"late").code == 0
    assert sent.wait(10)
    assert host.run(["cat"]).stdout == b""


def test_a_command_past_its_time_is_ended_and_the_connection_stays(site, connect):
    host, pid = connect(), site.folder / "pid"
    with pytest.raises(NoAnswer):
        host.run(["sh", "-c", f"echo $$ > {pid}; exec sleep 60"], timeout=1)
    assert host.run(["true"]).code == 0
    until(lambda: host.run(["sh", "-c", f"kill -0 {pid.read_text()}"]).code != 0)


def test_a_long_lived_command_talks_in_lines_and_sees_the_close(site, connect):
    ended = site.folder / "ended"
    remote = connect().start(["sh", "-c", f"cat; touch {ended}"])
    with pytest.raises(NoAnswer):
        remote.readline(0.01)
    remote.send(b"one\ntwo\n")
    assert [remote.readline(5), remote.readline(5)] == [b"one\n", b"two\n"]
    remote.close()
    assert remote.readline(5) == b""
    until(ended.exists)


def test_an_account_without_a_shell_is_a_finding_in_its_own_words(site, pool):
    server = site.sshd(before="echo 'Please login as the user \"debian\"'; exit 142")
    assert '"debian"' in only(pool().open([site.node("a", server)]), "ssh-no-shell").message


def test_passwordless_sudo_is_used(site, connect):
    script(site.bin / "sudo", 'while [ "$1" != -- ]; do shift; done; shift; VIA=sudo exec "$@"')
    assert connect(root=False).run(["printenv", "VIA"]).stdout == b"sudo\n"


def test_the_sudo_password_never_reaches_the_command(site, pool, openssh_gets_in):
    script(site.bin / "sudo", ASKING_SUDO)
    prompter, server = Answers(["typo", "s3 cr'et"]), site.sshd(root=False)
    connections = pool(prompter=prompter)
    assert connections.open([site.node(name, server) for name in "ab"]) == []
    assert len(prompter.asked) == 2
    assert connections["a"].run(["cat"], b"data") == Result(0, b"data", "")
    (site.bin / "sudo.cached").touch()
    assert connections["a"].run(["cat"], b"data") == Result(0, b"data", "")
    variables = openssh_gets_in(connections, "a")
    assert (variables["ansible_become"], variables["ansible_become_password"]) == (True, "s3 cr'et")


def test_a_wrong_sudo_password_is_tried_once(site, pool, monkeypatch):
    script(site.bin / "sudo", ASKING_SUDO)
    monkeypatch.setitem(os.environ, "KUBEWRIGHT_SUDO_PASSWORD", "hunter2")
    connections, node = pool(), site.node("a", site.sshd(root=False))
    for _ in range(2):
        assert "hunter2" not in str(only(connections.open([node]), "sudo-password-wrong"))
    assert (site.bin / "sudo.tries").read_text() == "\n"


@pytest.mark.parametrize(
    ("sudo", "id"),
    [
        (None, "sudo-missing"),
        (ASKING_SUDO, "sudo-password-needed"),
        ("echo 'sudo: sorry, you must have a tty to run sudo' >&2; exit 1", "sudo-requires-tty"),
        ("echo 'kitty is not in the sudoers file.' >&2; exit 1", "sudo-not-allowed"),
    ],
    ids=lambda value: value if str(value).startswith("sudo-") else "",
)
def test_no_way_to_root_is_a_finding(site, pool, sudo, id):
    if sudo:
        script(site.bin / "sudo", sudo)
    connections = pool()
    assert only(connections.open([site.node("a", site.sshd(root=False))]), id).host == "a"
    assert "a" not in connections


def test_a_closed_connection_raises(connect):
    host = connect()
    host.close()
    with pytest.raises(ConnectionLost):
        host.run(["true"])
