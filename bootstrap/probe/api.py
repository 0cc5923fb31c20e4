"""The Kubernetes API, read by a program on a control plane, so that admin credentials stay there."""

import json
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from bootstrap.core.api import ApiError, KubeApi
from bootstrap.probe import program
from bootstrap.probe.ssh.remote import ConnectionLost, Remote

if TYPE_CHECKING:
    from bootstrap.probe.ssh.connection import Connection
    from bootstrap.probe.ssh.pool import Connections

PATIENCE_SECONDS = 60
RETRIES = 10


@dataclass(frozen=True)
class SshApi:
    connections: "Connections"
    urls: Mapping[str, str]
    """Control planes by address, each with its own API server's URL. The first that answers serves."""

    def get(self, path: str) -> bytes:
        """A server that is busy, or has just started and is filling its caches, answers 429."""
        for _ in range(RETRIES):
            try:
                return self._get(path)
            except ApiError as error:
                if error.status != 429:
                    raise
            time.sleep(1)
        return self._get(path)

    def _get(self, path: str) -> bytes:
        failure = ApiError(0, "no control plane answers")
        for address, url in self.urls.items():
            try:
                connection = self.connections[address]
                status, text = _relays.setdefault(connection, _Relay()).ask(connection, url + path)
            except ConnectionLost as lost:
                status, text = 0, str(lost)
            if status == 200:
                return text.encode()
            failure = ApiError(status, text)
            if status:
                break
        raise failure

    def servers(self) -> Mapping[str, KubeApi]:
        return {address: replace(self, urls={address: url}) for address, url in self.urls.items()}


class _Relay:
    """One program serves many requests, since starting it takes ten times as long as a request. It ends when idle."""

    def __init__(self) -> None:
        self._turn = threading.Lock()
        self._remote: Remote | None = None

    def ask(self, connection: "Connection", url: str) -> tuple[int, str]:
        with self._turn:
            with suppress(ConnectionLost):
                if self._remote:
                    return self._exchange(self._remote, url)
            self._remote = remote = connection.start(program.COMMAND)
            remote.send(program.request("api"))
            remote.readline(PATIENCE_SECONDS)
            return self._exchange(remote, url)

    def _exchange(self, remote: Remote, url: str) -> tuple[int, str]:
        try:
            remote.send(f"{url}\n".encode())
            if not (line := remote.readline(PATIENCE_SECONDS)).endswith(b"\n"):
                raise ConnectionLost(f"reading the API ended early: {remote.stderr.strip()[-300:]}")
        except ConnectionLost:
            self._remote = None
            remote.close()
            raise
        status, text = json.loads(line)
        return status, text


_relays: "WeakKeyDictionary[Connection, _Relay]" = WeakKeyDictionary()
