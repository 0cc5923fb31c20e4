"""A server that takes a password. A real sshd would need an account on this machine for that."""

import socket
import subprocess
import threading
from contextlib import suppress

import paramiko

from tests.probe.ssh.servers import Server, new_key, public

OK, NO = paramiko.AUTH_SUCCESSFUL, paramiko.AUTH_FAILED


class PasswordServer(paramiko.ServerInterface):
    def __init__(self, site, password, method="password", prompt="Password: ", forwards_to=None):
        self.password, self.method, self.prompt, self.forwards_to = password, method, prompt, forwards_to
        self.tried = []
        self._listener = socket.create_server(("127.0.0.1", 0))
        port = self._listener.getsockname()[1]
        self.server = Server(port, new_key(site.folder / f"host-{port}"))
        site.know(f"{self.server.name} {public(self.server.key)}")
        site.sockets.append(self._listener)
        _background(self._serve)

    def _serve(self):
        while True:
            transport = paramiko.Transport(self._listener.accept()[0])
            transport.add_server_key(paramiko.Ed25519Key(filename=str(self.server.key)))
            transport.start_server(threading.Event(), self)
            if self.forwards_to:
                _background(self._forward, transport)

    def _forward(self, transport):
        while channel := transport.accept():
            target = socket.create_connection(("127.0.0.1", self.forwards_to.port))
            _background(_copy, channel, target)
            _background(_copy, target, channel)

    def get_allowed_auths(self, username):
        return self.method

    def check_auth_password(self, username, password):
        self.tried.append(password)
        return OK if password == self.password else NO

    def check_auth_interactive(self, username, submethods):
        return paramiko.InteractiveQuery("", "", (self.prompt, False))

    def check_auth_interactive_response(self, responses):
        return self.check_auth_password("", responses[0])

    def check_channel_request(self, kind, chanid):
        return paramiko.OPEN_SUCCEEDED

    def check_channel_direct_tcpip_request(self, chanid, origin, destination):
        return paramiko.OPEN_SUCCEEDED

    def check_channel_exec_request(self, channel, command):
        _background(_execute, channel, command.replace(b'eval "$line"', b'id() { echo 0; }; eval "$line"'))
        return True


def _execute(channel, command):
    pipe = subprocess.PIPE
    with subprocess.Popen(["sh", "-c", command], stdin=pipe, stdout=pipe, stderr=subprocess.STDOUT, bufsize=0) as shell:
        _background(_feed, channel, shell.stdin)
        while data := shell.stdout.read(4096):
            channel.sendall(data)
    channel.send_exit_status(shell.returncode)
    channel.shutdown_write()
    # Only once the request has been answered, which the client's own end of input shows.
    while channel.recv(4096):
        pass
    channel.close()


def _feed(channel, stdin):
    with stdin:
        while data := channel.recv(4096):
            stdin.write(data)


def _copy(source, target):
    with target:
        while data := source.recv(32768):
            target.sendall(data)


def _background(function, *arguments):
    def run():
        with suppress(OSError, EOFError, ValueError):
            function(*arguments)

    threading.Thread(target=run, daemon=True).start()
