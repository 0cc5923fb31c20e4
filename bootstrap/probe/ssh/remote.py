"""One command on a host: started through any login shell and sudo, with their noise left out."""

import secrets
import shlex
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

import paramiko

from bootstrap.probe.ssh.link import FAILURES
from bootstrap.probe.ssh.tools import last_words

_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
_CHUNK = 32_000


class ConnectionLost(Exception):
    """A command's outcome is not known."""


class NoAnswer(ConnectionLost, TimeoutError):
    """The time ran out. The connection may still be good."""


class NotStarted(ConnectionLost):
    """The login shell or sudo ended before the command began."""

    def __init__(self, address: str, said: str, *, wrong_password: bool) -> None:
        self.said = "sudo refused the password" if wrong_password else last_words(said) or "it gave no reason"
        self.wrong_password = wrong_password
        super().__init__(f"{address} did not start the command: {self.said}")


@dataclass(frozen=True)
class Result:
    code: int
    stdout: bytes
    stderr: str


@dataclass(frozen=True)
class Sudo:
    path: str
    password: str | None = field(default=None, repr=False)


class Remote:
    def __init__(self, address: str, channel: paramiko.Channel) -> None:
        self.noisy = False
        """Whether the login shell wrote to standard output."""
        self._address = address
        self._channel = channel
        self._changed = threading.Condition()
        self._stdout, self._stderr = bytearray(), bytearray()
        self._open_streams = 2
        self._sending = threading.Lock()
        for receive, buffer in ((channel.recv, self._stdout), (channel.recv_stderr, self._stderr)):
            threading.Thread(target=self._collect, args=[receive, buffer], daemon=True).start()

    def begin(self, script: str, sudo: Sudo | None, deadline: float) -> None:
        """Run one line of sh.

        The login shell sees only words that sh, csh and fish read alike. The line follows on standard input, once a
        mark shows that sudo is done with that; what came before the mark is not the command's.
        """
        mark, prompt = secrets.token_hex(8), secrets.token_hex(8)
        words = ["/bin/sh", "-c", f'echo {mark} >&2; echo {mark}; IFS= read -r line && eval "$line"']
        if sudo:
            # With -k, a password that was typed lately in another session does not pass for NOPASSWD.
            how = ["-S", "-p", f"{prompt}:"] if sudo.password else ["-k", "-n"]
            words = ["env", "LC_ALL=C", sudo.path, "-H", *how, "--", *words]
        try:
            self._channel.exec_command(f"exec {shlex.join(words)}")
        except FAILURES as error:
            raise ConnectionLost(f"{self._address} did not take the command: {error}") from error
        line, asked = f"{mark}\n".encode(), f"{prompt}:".encode()
        self._wait(lambda: line in self._stdout or asked in self._stderr, deadline)
        if sudo and sudo.password and line not in self._stdout and self._open_streams:
            self.send(f"{sudo.password}\n".encode())
            self._wait(lambda: line in self._stdout or self._stderr.count(asked) > 1, deadline)
        if line not in self._stdout:
            again = self._stderr.count(asked) > 1 or b"incorrect password" in self._stderr
            said = (self._stdout + self._stderr).replace(asked, b"").decode(errors="replace")
            raise NotStarted(self._address, said, wrong_password=again)
        self._wait(lambda: line in self._stderr or self._stdout.count(line) > 1, deadline)
        with self._changed:
            self.noisy = not self._stdout.startswith(line)
            self._stdout.clear()
            self._stderr.clear()
        self.send(f"export LC_ALL=C PATH={_PATH}:$PATH; cd /; {script}\n".encode(errors="surrogateescape"))

    def send(self, data: bytes) -> None:
        try:
            with self._sending:
                # sendall copies all that is left after each packet.
                for start in range(0, len(data), _CHUNK):
                    self._channel.sendall(data[start : start + _CHUNK])
        except FAILURES as error:
            raise ConnectionLost(f"the command on {self._address} has ended, or the connection has") from error

    def readline(self, timeout: float) -> bytes:
        """b"" at the end, and once the connection is lost. Raises NoAnswer, after which it may be called again."""
        with self._changed:
            self._wait(lambda: b"\n" in self._stdout, time.monotonic() + timeout)
            line = bytes(self._stdout[: self._stdout.find(b"\n") + 1 or None])
            del self._stdout[: len(line)]
        return line

    @property
    def stderr(self) -> str:
        with self._changed:
            return self._stderr.decode(errors="replace")

    def finish(self, stdin: bytes, deadline: float) -> Result:
        threading.Thread(target=self._feed, args=[stdin], daemon=True).start()
        self._wait(lambda: False, deadline)
        if not self._channel.status_event.wait(deadline - time.monotonic()):
            raise self._no_answer()
        if (code := self._channel.recv_exit_status()) < 0:
            raise ConnectionLost(f"the connection to {self._address} was lost")
        return Result(code, bytes(self._stdout), self.stderr)

    def close(self) -> None:
        """The command sees the end of its input."""
        with suppress(*FAILURES):
            self._channel.close()

    def _feed(self, stdin: bytes) -> None:
        # A command may end without reading its input.
        with suppress(ConnectionLost, *FAILURES):
            self.send(stdin)
            self._channel.shutdown_write()

    def _collect(self, receive: Callable[[int], bytes], buffer: bytearray) -> None:
        with suppress(*FAILURES):
            while data := receive(1 << 20):
                with self._changed:
                    buffer += data
                    self._changed.notify_all()
        with self._changed:
            self._open_streams -= 1
            self._changed.notify_all()

    def _wait(self, ready: Callable[[], bool], deadline: float) -> None:
        """Until `ready`, or the end of the output."""
        with self._changed:
            if not self._changed.wait_for(lambda: ready() or not self._open_streams, deadline - time.monotonic()):
                raise self._no_answer()

    def _no_answer(self) -> NoAnswer:
        return NoAnswer(f"{self._address} did not answer in time")


def one_line(argv: Sequence[str], prefix: str) -> str:
    """A line of sh that runs `prefix` and `argv`, whose words may hold newlines."""
    quoted = shlex.join(argv).replace("\n", "'\"$nl\"'")
    return f"nl=$(printf '\\n.'); nl=${{nl%.}}; {prefix} {quoted}"
