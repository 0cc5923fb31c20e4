"""Gives a step's late values what they stand for, as it starts."""

import secrets
import string
import time
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property
from itertools import cycle
from typing import Any

from bootstrap.artifacts.needs import Artifact, Image
from bootstrap.artifacts.source import CachedFile, Source
from bootstrap.core.api import ApiError, list_all
from bootstrap.core.text import with_port
from bootstrap.model.backup import LocalFile
from bootstrap.model.roster import Host, Roster
from bootstrap.plan.late import Delegate, ImageArchive, Late, Shared, SharedMapping
from bootstrap.plan.plays import RollPlay
from bootstrap.plan.steps import Step, leaves
from bootstrap.probe.api import SshApi
from bootstrap.probe.cluster import NodeFacts, parse_node
from bootstrap.probe.host import CA
from bootstrap.probe.parse import parse_certificate
from bootstrap.probe.ssh.connection import ConnectionLost
from bootstrap.probe.ssh.pool import Connections
from bootstrap.run.certificates import self_signed
from bootstrap.run.playbook import SESSIONS
from playbooks.module_utils import kw_keys
from playbooks.module_utils.kw_blobs import CERTIFICATE
from playbooks.module_utils.kw_contract import encode

PATIENCE_SECONDS = 120


class NotReady(Exception):
    """The cluster is not in the state that the step needs."""


class Binding:
    """A `StepContext`, for one step."""

    def __init__(
        self,
        step: Step,
        roster: Roster,
        port: int,
        connections: Connections,
        source: Source | None,
        aliases: Mapping[str, str],
    ) -> None:
        self._step, self._connections, self._source, self._aliases = step, connections, source, aliases
        candidates = [host for host in (*roster.members, *roster.joining) if host.control_plane]
        self._urls = {
            host: host.facts.api.url if host.facts.api else f"https://{with_port(host.ip or '', port)}"
            for host in sorted(candidates, key=lambda host: host.address in step.variables)
        }
        self._names = [host.name for host in roster.hosts if host.address in step.variables]
        self._files: dict[Artifact | ImageArchive, CachedFile] = {}
        self._keys: list[str] = []
        self._registries: SharedMapping | None = None

    def variables(self) -> dict[str, Any]:
        wanted = list({leaf for leaf in leaves(self._step.variables) if isinstance(leaf, Artifact | ImageArchive)})
        with ThreadPoolExecutor(4) as pool:
            self._files = dict(zip(wanted, pool.map(self._fetch, wanted), strict=True))
        return {address: self._bound(given) for address, given in self._step.variables.items()}

    @property
    def secrets(self) -> list[str]:
        """Those that this step made or read."""
        return [*(vars(self)[name] for name in ("token", "certificate_key") if name in vars(self)), *self._keys]

    def encryption_keys(self, host: Host) -> Mapping[str, str]:
        keys = kw_keys.parse(self._connections[host.address].run(["cat", str(kw_keys.CONFIG)]).stdout.decode())
        self._keys += keys.values()
        return keys

    def key_pair(self, host: Host) -> tuple[str, str]:
        certificate, key = self_signed(host.ip or "")
        self._keys.append(key)
        return certificate, key

    def registries(self, servers: Mapping[Host, str]) -> Mapping[str, str]:
        if self._registries is None:
            self._registries = SharedMapping()
            for host, server in servers.items():
                with suppress(ConnectionLost):
                    if pem := self._connections[host.address].run(["cat", str(CERTIFICATE)]).stdout.decode():
                        self._registries[server] = pem
        return self._registries

    @cached_property
    def token(self) -> str:
        alphabet = string.ascii_lowercase + string.digits
        return ".".join("".join(secrets.choice(alphabet) for _ in range(length)) for length in (6, 16))

    @cached_property
    def certificate_key(self) -> str:
        return secrets.token_hex(32)

    @cached_property
    def control_plane(self) -> Host:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while True:
            errors = []
            for host in self._urls:
                try:
                    self._api(host).get("/readyz")
                except ApiError as error:
                    errors.append(f"{host.address}: {error.message}")
                else:
                    return host
            if time.monotonic() > deadline:
                raise NotReady(f"no API server is ready ({'; '.join(errors)})")
            time.sleep(0.3)

    @cached_property
    def _delegates(self) -> Iterator[Host]:
        """Each drain of a batch takes an SSH session on its delegate, so a large batch uses all that are ready."""
        ready = [self.control_plane]
        if self._step.playbook == RollPlay.playbook() and len(self._step.hosts) > SESSIONS:
            for host in self._urls.keys() - ready:
                with suppress(ApiError):
                    self._api(host).get("/readyz")
                    ready.append(host)
        return cycle(ready)

    @cached_property
    def ca_hash(self) -> str:
        pem = self._connections[self.control_plane.address].run(["cat", CA]).stdout.decode()
        return parse_certificate(CA, pem).key_hash

    @cached_property
    def nodes(self) -> Mapping[str, NodeFacts]:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while True:
            nodes = {
                node.name: node for node in map(parse_node, list_all(self._api(self.control_plane), "/api/v1/nodes"))
            }
            absent = [name for name in self._names if name not in nodes]
            if not (waiting := absent or [name for name, node in nodes.items() if not node.pod_cidrs]):
                return nodes
            if time.monotonic() > deadline:
                if absent:
                    raise NotReady(f"the kubelet has registered no Node for {', '.join(absent)}")
                raise NotReady(f"the controller manager has given no pod range to {', '.join(waiting)}")
            time.sleep(0.3)

    def _api(self, host: Host) -> SshApi:
        return SshApi(self._connections, {host.address: self._urls[host]})

    def _fetch(self, wanted: Artifact | ImageArchive) -> CachedFile:
        assert self._source
        if isinstance(wanted, Artifact):
            return self._source.file(wanted)
        return self._source.image_archive(wanted.images, with_index=wanted.with_index)

    def _bound(self, value: Any) -> Any:
        match value:
            case Shared():
                return value
            case Late():
                return self._bound(encode(value.value(self)))
            case Delegate():
                return self._aliases[value.address or next(self._delegates).address]
            case Artifact() | ImageArchive():
                return {"path": str(self._files[value].path), "sha256": self._files[value].sha256}
            case LocalFile():
                return {"path": str(value.path), "sha256": value.sha256}
            case Image():
                return value.name
            case Mapping():
                return {key: self._bound(item) for key, item in value.items()}
            case list() | tuple():
                return [self._bound(item) for item in value]
        return value
