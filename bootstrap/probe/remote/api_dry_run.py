"""Sends requests to this host's API server, each write with `dryRun=All`, so that it is judged and not stored."""

from __future__ import annotations

import http.client
import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any
from urllib.parse import quote, urlsplit

from playbooks.module_utils import kw_kube

SECONDS = 30
AT_ONCE = 8
CONTENT_TYPES = {"apply": "application/apply-patch+yaml", "patch": "application/merge-patch+json"}
# The API server changes these by itself.
BOOKKEEPING = ("managedFields", "resourceVersion", "generation")


class Client:
    def __init__(self) -> None:
        self._server, self._tls = urlsplit(kw_kube.own_server()).netloc, kw_kube.as_admin()
        self._deadline = time.monotonic() + SECONDS
        self._thread = threading.local()

    def send(self, method: str, path: str, request: dict[str, Any] | None = None) -> tuple[int, dict[str, Any]]:
        """The status is 0 where no answer came."""
        if (left := self._deadline - time.monotonic()) <= 0:
            return 0, {"message": f"the dry-run had used its {SECONDS} s"}
        headers, body = {"Accept": "application/json"}, None
        if method != "GET":
            assert request
            path += f"?dryRun=All&fieldManager={request['manager']}" + "&force=true" * (request["verb"] == "apply")
            headers["Content-Type"] = CONTENT_TYPES.get(request["verb"], "application/json")
            headers.update({"Impersonate-User": request["user"]} if request["user"] else {})
            # An apply is read as YAML, which has no surrogate pairs.
            body = json.dumps(request["body"], ensure_ascii=False).encode(errors="replace")
        if not hasattr(self._thread, "connection"):
            self._thread.connection = http.client.HTTPSConnection(self._server, timeout=left, context=self._tls)
        try:
            self._thread.connection.request(method, path, body, headers)
            response = self._thread.connection.getresponse()
            text = response.read().decode(errors="replace")
            self._thread.warnings = response.headers.get_all("Warning") or []
            return response.status, json.loads(text) if text.startswith("{") else {"message": text}
        except (OSError, ValueError, http.client.HTTPException) as error:
            self._thread.connection.close()
            return 0, {"message": str(error)}

    def warnings(self) -> list[str]:
        """Those of this thread's last answer."""
        return [text.partition('"')[2][:-1].replace('\\"', '"') for text in self._thread.warnings]


def main(requests: list[dict[str, Any]]) -> list[dict[str, Any]]:
    client = Client()
    versions = sorted({request["api_version"] for request in requests})
    with ThreadPoolExecutor(AT_ONCE) as pool:
        served = dict(zip(versions, pool.map(lambda version: _discover(client, version), versions)))
        return list(pool.map(lambda request: _answer(client, request, *served[request["api_version"]]), requests))


def _root(api_version: str) -> str:
    return f"/{'apis' if '/' in api_version else 'api'}/{quote(api_version)}"


def _discover(client: Client, api_version: str) -> tuple[int, dict[str, Any]]:
    group, _, version = api_version.rpartition("/")
    status, service = client.send("GET", f"/apis/apiregistration.k8s.io/v1/apiservices/{quote(f'{version}.{group}')}")
    if status == 200 and service["spec"].get("service"):
        return 0, {"message": f"{api_version} has an API server of its own, which might store a dry-run's write"}
    return client.send("GET", _root(api_version)) if status in (200, 404) else (0, service)


def _answer(client: Client, request: dict[str, Any], status: int, discovery: dict[str, Any]) -> dict[str, Any]:
    if status not in (200, 404):
        return {"status": 0, "message": discovery.get("message", "")}
    resources = (resource for resource in discovery.get("resources") or () if "/" not in resource["name"])
    resource = next((resource for resource in resources if resource["kind"] == request["kind"]), None)
    if resource is None:
        return {"status": 404, "served": False}
    namespace = f"/namespaces/{quote(request['namespace'] or 'default', safe='')}" if resource["namespaced"] else ""
    collection = f"{_root(request['api_version'])}{namespace}/{resource['name']}"
    path, verb = f"{collection}/{quote(request['name'] or '', safe='')}", request["verb"]
    answer: dict[str, Any] = {}
    if verb == "list":
        status, reply = client.send("GET", f"{collection}?{request['query']}")
        hidden = ["data"] * (request["kind"] == "Secret")
        answer["items"] = [_content(item, *hidden) for item in reply.get("items") or ()]
    elif verb == "get":
        status, reply = client.send("GET", path)
        answer["items"] = [{"metadata": reply["metadata"]}] if status == 200 else []
    elif verb == "evict":
        status, reply = client.send("POST", f"{path}/eviction", request)
    elif verb in CONTENT_TYPES:
        if not namespace:
            request["body"].get("metadata", {}).pop("namespace", None)
        status, reply = client.send("PATCH", path, request)
        if verb == "patch" and status == 200 and client.warnings():
            answer["warnings"] = client.warnings()
        if verb == "apply" and status == 200:
            answer["unchanged"] = _content(reply, "status") == _content(client.send("GET", path)[1], "status")
    else:
        status, reply = client.send("POST", collection, request)
        if verb == "create-or-update" and reply.get("reason") == "AlreadyExists":
            status, reply = client.send("PUT", path, request)
    if not 200 <= status < 300:
        answer.update(message=reply.get("message", ""), causes=(reply.get("details") or {}).get("causes") or [])
    return {"status": status, **answer}


def _content(item: dict[str, Any], *without: str) -> dict[str, Any]:
    metadata = {key: value for key, value in item.get("metadata", {}).items() if key not in BOOKKEEPING}
    return {**{key: value for key, value in item.items() if key not in without}, "metadata": metadata}
