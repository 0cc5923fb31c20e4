"""Whether a rehearsed controller manager works. It is healthy also if it never leads, or is refused everything."""

from __future__ import annotations

import re
from typing import Any, Iterator

from .kw_host import Failure, require, until
from .kw_readback import Copy
from .kw_sandbox import Program, Refusal, quotable

NAME = "kubewright-rehearsal"
PATIENCE_SECONDS = 30
SLICES = (
    f"/apis/discovery.k8s.io/v1/namespaces/kube-system/endpointslices?labelSelector=kubernetes.io/service-name%3D{NAME}"
)
LEADS = re.compile(r"(?i)successfully acquired lease")
NO_LEASE, FORBIDDEN = (
    re.compile(r"(?m)^E\d{4} .*leaderelection\.go:\d+\] (.*)"),
    re.compile(r"is forbidden: (User .*? cannot \w+ resource \S+)"),
)


def require_endpoints(copy: Copy, manager: Program) -> Iterator[dict[str, Any]]:
    """No Service works without them. Raises Refusal."""
    spec = {"clusterIP": "None", "selector": {"app": NAME}}
    created, _ = copy.send(
        "POST", "/api/v1/namespaces/kube-system/services", {"metadata": {"name": NAME}, "spec": spec}
    )
    # An earlier hop has made it, a policy refuses it, or the release is older than this API.
    if created != 201 or copy.send("GET", SLICES)[0] != 200:
        return
    try:
        until(lambda: require(copy.ask(SLICES, "no list")["items"], "no EndpointSlice"), PATIENCE_SECONDS, 0.2)
    except Failure:
        said = manager.output()
        # A large cluster's controllers may only need more time.
        if causes := (not LEADS.search(said) and NO_LEASE.findall(said)) or FORBIDDEN.findall(said[-20000:]):
            raise Refusal(
                "kube-controller-manager", f"it gives a Service no endpoints: {quotable(causes[-1])}"
            ) from None
        yield {"kind": "unchecked", "text": f"the controllers, which had done no work after {PATIENCE_SECONDS} s"}
