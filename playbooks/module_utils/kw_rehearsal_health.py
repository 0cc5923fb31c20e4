"""Waits for a rehearsed program, and asks its health as the kubelet would."""

from __future__ import annotations

import re
import time
from typing import Any, Callable, Mapping

from .kw_host import Failure, require
from .kw_kube import RequestFailed, complaint, exchange, unverified
from .kw_rehearsal_network import url
from .kw_sandbox import Program, Refusal, quotable

PATIENCE_SECONDS = 120
SERVING = re.compile(r"Serving securely|ready to serve client requests")
# Once a program serves, more time is no cure for these.
LASTING = re.compile(r"Connection refused|Network is unreachable|answers (401|404)")
LASTING_SECONDS = 10


def wait_for(name: str, program: Program, check: Callable[[], object], seconds: float = PATIENCE_SECONDS) -> None:
    """Raises Refusal."""
    began = hopeful = time.monotonic()
    while program.poll() is None:
        try:
            check()
            return
        except Failure as failure:
            now = time.monotonic()
            if not (LASTING.search(str(failure)) and SERVING.search(program.output())):
                hopeful = now
            if now > min(began + seconds, hopeful + LASTING_SECONDS):
                raise Refusal(name, f"it is not healthy after {now - began:.0f} s: {failure}") from None
        program.ends_within(0.3)
    require(program.returncode != -9, f"{name} was killed, most likely at the rehearsal's memory limit")
    require("leaderelection lost" not in program.output(), f"{name} lost its lease, most likely for lack of CPU")
    raise Refusal(name, program.last_error())


def probe_url(container: Mapping[str, Any], kind: str, pod_address: str) -> str | None:
    """Without the path. None for a probe that sends no HTTP request."""
    if not (request := (container.get(kind) or {}).get("httpGet")):
        return None
    named = {port.get("name"): port["containerPort"] for port in container.get("ports") or ()}
    port = named.get(request["port"], request["port"])
    require(isinstance(port, int), f"its {kind} names the port {port}, which its container does not have")
    return url(request.get("scheme", "HTTP").lower(), request.get("host") or pod_address, port)


def probe(container: Mapping[str, Any], pod_address: str) -> None:
    """The kubelet sends no credentials, and takes a redirect for success."""
    for kind in ("startupProbe", "livenessProbe", "readinessProbe"):
        if server := probe_url(container, kind, pod_address):
            asked = f"{server}/{container[kind]['httpGet'].get('path', '').lstrip('/')}"
            try:
                status, text = exchange(asked, tls=unverified(), accept="*/*", timeout=15)
            except RequestFailed as failure:
                raise Failure(f"its {kind} gets no answer from {asked}: {failure.cause}") from None
            require(200 <= status < 400, f"its {kind} fails, as {asked} answers {status} {quotable(complaint(text))}")
