"""Makes a plan's writes on a rehearsed API server, in their order, and gives its answers."""

from __future__ import annotations

import re
import time
from typing import Any, Iterator, Mapping, Sequence
from urllib.parse import quote

from .kw_readback import Copy

SETTLING_SECONDS = 10
# A new CRD is served, and a new namespace has its ServiceAccount, only a moment later.
SETTLING = re.compile(r'serviceaccount "default" not found|status unknown for quota|could not find the requested')
WEBHOOKS = ("ValidatingWebhookConfiguration", "MutatingWebhookConfiguration")


def write_all(copy: Copy, requests: Sequence[Mapping[str, Any]]) -> Iterator[dict[str, Any]]:
    answers, given_up = [], set()
    for request in requests:
        deadline = time.monotonic() + SETTLING_SECONDS
        while _is_settling(answer := _write(copy, request)) and request["api_version"] not in given_up:
            if time.monotonic() > deadline:
                given_up.add(request["api_version"])
            time.sleep(0.3)
        answers.append(answer)
    # The answers may quote a Secret, so they stay out of the text, which is logged.
    yield {"kind": "answers", "text": f"to {len(answers)} writes", "answers": answers}
    if any(request["kind"] in WEBHOOKS for request in requests):
        yield {"kind": "unchecked", "text": "the add-ons' admission webhooks, as no pod runs in the sandbox"}


def _is_settling(answer: Mapping[str, Any]) -> bool:
    return not answer.get("served", True) or bool(SETTLING.search(answer.get("message", "")))


def _write(copy: Copy, request: Mapping[str, Any]) -> dict[str, Any]:
    root = f"/{'apis' if '/' in request['api_version'] else 'api'}/{quote(request['api_version'])}"
    listed = (resource for resource in copy.send("GET", root)[1].get("resources") or () if "/" not in resource["name"])
    if not (resource := next((resource for resource in listed if resource["kind"] == request["kind"]), None)):
        return {"status": 404, "served": False}
    body, namespace = request["body"], ""
    if resource["namespaced"]:
        namespace = f"/namespaces/{quote(request['namespace'] or 'default', safe='')}"
    else:
        body.get("metadata", {}).pop("namespace", None)
    path, query = f"{root}{namespace}/{resource['name']}", f"fieldManager={request['manager']}"
    # These send later requests to a pod, so they are only judged.
    query += "&dryRun=All" * (request["kind"] in (*WEBHOOKS, "APIService"))
    if request["verb"] == "apply":
        status, reply = copy.send("PATCH", f"{path}/{quote(request['name'], safe='')}?{query}&force=true", body)
    else:
        status, reply = copy.send("POST", f"{path}?{query}", body)
    if 200 <= status < 300:
        return {"status": status}
    causes = (reply.get("details") or {}).get("causes") or []
    return {"status": status, "message": reply.get("message", ""), "causes": causes}
