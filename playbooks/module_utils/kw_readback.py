"""A client of a rehearsed API server, which reads every resource type back."""

from __future__ import annotations

import base64
import http.client
import json
from typing import Any, Iterator, NamedTuple
from urllib.parse import quote

from .kw_host import Failure, require
from .kw_kube import RequestFailed, fetch, unverified
from .kw_sandbox import quotable

ETCD = "https://127.0.0.1:2379"
METADATA = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json"
# Not stored: it asks the other components over the network.
LIVE = "componentstatuses"
STORED_AS = {
    "nodes": "minions",
    "services": "services/specs",
    "endpoints": "services/endpoints",
    "ingresses": "ingress",
}
MOST_TRIED = 5000
MOST_NAMED = 5


class Resource(NamedTuple):
    api_version: str
    name: str
    kind: str

    @property
    def group(self) -> str:
        return self.api_version.rpartition("/")[0]

    def path(self, namespace: str = "") -> str:
        scope = f"/namespaces/{quote(namespace)}" if namespace else ""
        return f"/{'apis' if self.group else 'api'}/{self.api_version}{scope}/{self.name}"


class Copy:
    """The rehearsed API server and its etcd, on the sandbox's own loopback."""

    def __init__(self, server: str, admin: tuple[str, str], etcd_identity: tuple[str, str], prefix: str) -> None:
        self.server = server
        self._etcd_identity, self._prefix = etcd_identity, "/" + prefix.strip("/")
        self._admin = admin
        self.objects = 0
        """How many have been read back."""

    def get(self, path: str, accept: str = "*/*") -> str:
        try:
            return fetch(self.server + path, identity=self._admin, accept=accept, timeout=70)
        except RequestFailed as failure:
            raise Failure(quotable(failure.cause)) from None

    def send(self, method: str, path: str, body: object = None, token: str | None = None) -> tuple[int, Any]:
        """As the admin; or with this token, or none if it is empty. A PATCH is a server-side apply."""
        headers = {
            "Accept": "application/json",
            "Content-Type": "application/apply-patch+yaml" if method == "PATCH" else "application/json",
            **({"Authorization": f"Bearer {token}"} if token else {}),
        }
        # An apply is read as YAML, which has no surrogate pairs.
        sent = None if body is None else json.dumps(body, ensure_ascii=False).encode(errors="replace")
        tls = unverified(self._admin if token is None else None)
        connection = http.client.HTTPSConnection(self.server.partition("://")[2], timeout=70, context=tls)
        try:
            connection.request(method, path, sent, headers)
            response = connection.getresponse()
            text = response.read().decode(errors="replace")
            return response.status, json.loads(text) if text.startswith("{") else {"message": text}
        except (OSError, ValueError, http.client.HTTPException) as error:
            return 0, {"message": str(error)}
        finally:
            connection.close()

    def ask(self, path: str, complaint: str, body: object = None, token: str | None = None) -> Any:
        """Reads, or with a body creates. Anything but success is a Failure that starts with `complaint`."""
        status, reply = self.send("GET" if body is None else "POST", path, body, token)
        require(200 <= status < 300, f"{complaint}: {status} {quotable(str(reply.get('message', '')))}")
        return reply

    def items(self, path: str, accept: str = "application/json") -> Iterator[dict[str, Any]]:
        more = ""
        while True:
            page = json.loads(self.get(f"{path}?limit=200&continue={quote(more)}", accept))
            yield from page.get("items") or ()
            if not (more := page["metadata"].get("continue")):
                return

    def drop_webhooks(self) -> int:
        """None can be reached from here, and one that fails closed would refuse the API server's own first writes."""
        folders = (f"{self._prefix}/{kind}webhookconfigurations/" for kind in ("validating", "mutating"))
        return sum(int(self._etcd("deleterange", folder).get("deleted", 0)) for folder in folders)

    def drop_leases(self) -> None:
        """They are the live leaders', and would first have to run out."""
        self._etcd("deleterange", f"{self._prefix}/leases/")

    def read_back(self) -> Iterator[dict[str, Any]]:
        """Reports of what cannot be read, and of what is out of reach."""
        services = self._definitions("/apis/apiregistration.k8s.io/v1/apiservices")
        aggregated = {spec["group"] for spec in services if spec.get("service")}
        definitions = self._definitions("/apis/apiextensions.k8s.io/v1/customresourcedefinitions")
        converted = {
            (spec["group"], spec["names"]["plural"])
            for spec in definitions
            if spec.get("conversion", {}).get("strategy") == "Webhook"
        }
        if aggregated:
            yield {"kind": "unchecked", "text": f"the aggregated APIs {', '.join(sorted(aggregated))}"}
        if converted:
            names = ", ".join(sorted(f"{plural}.{group}" for group, plural in converted))
            yield {"kind": "unchecked", "text": f"what needs a conversion webhook: {names}"}
        for resource in self._resources(aggregated):
            if (resource.group, resource.name) not in converted:
                try:
                    self.objects += sum(1 for _ in self.items(resource.path(), METADATA))
                except Failure as failure:
                    yield from list(self._unreadable_objects(resource)) or [_unreadable(resource, failure)]

    def _definitions(self, path: str) -> Iterator[dict[str, Any]]:
        try:
            yield from (item["spec"] for item in self.items(path))
        except Failure:
            return  # It is reported as unreadable in its turn.

    def _resources(self, aggregated: set[str]) -> Iterator[Resource]:
        """Each once, in the most preferred version that has it."""
        groups = (group for group in json.loads(self.get("/apis"))["groups"] if group["name"] not in aggregated)
        seen = set()
        for version in ("v1", *(served["groupVersion"] for group in groups for served in group["versions"])):
            for listed in json.loads(self.get(f"/{'api' if version == 'v1' else 'apis'}/{version}"))["resources"]:
                resource = Resource(version, listed["name"], listed["kind"])
                if "list" in listed["verbs"] and listed["name"] != LIVE and (resource.group, resource.name) not in seen:
                    seen.add((resource.group, resource.name))
                    yield resource

    def _unreadable_objects(self, resource: Resource) -> Iterator[dict[str, Any]]:
        """A list fails as a whole, so its keys are taken from etcd and asked for one by one."""
        named = 0
        for stored in (STORED_AS.get(resource.name, resource.name), f"{resource.group}/{resource.name}"):
            folder = f"{self._prefix}/{stored}/"
            for entry in self._etcd("range", folder, keys_only=True, limit=MOST_TRIED).get("kvs", ()):
                key = base64.b64decode(entry["key"]).decode("utf-8", "replace")
                namespace, _, name = key[len(folder) :].rpartition("/")
                try:
                    self.get(f"{resource.path(namespace)}/{quote(name)}")
                except Failure as failure:
                    yield _unreadable(resource, failure, namespace, name, key)
                    if (named := named + 1) == MOST_NAMED:
                        return

    def _etcd(self, verb: str, folder: str, **more: object) -> Any:
        key, end = (base64.b64encode(bound.encode()).decode() for bound in (folder, folder[:-1] + "0"))
        return json.loads(fetch(f"{ETCD}/v3/kv/{verb}", {"key": key, "range_end": end, **more}, self._etcd_identity))


def _unreadable(resource: Resource, why: Failure, namespace: str = "", name: str = "", key: str = "") -> dict[str, Any]:
    place = [resource.api_version, resource.kind, namespace or None, name or None]
    return {"kind": "unreadable", "object": place, "key": key, "text": str(why)}
