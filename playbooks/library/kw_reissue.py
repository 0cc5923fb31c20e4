"""A kubelet whose client certificate has run out cannot ask for another, so a control plane signs one for it."""

from __future__ import annotations

import base64
import re
import time
from pathlib import Path
from typing import Any

from ..module_utils import kw_evidence
from ..module_utils.kw_host import change, log, private_file, read, run, write
from ..module_utils.kw_module import serve

CURRENT = Path("/var/lib/kubelet/pki/kubelet-client-current.pem")
KUBECONFIG = Path("/etc/kubernetes/kubelet.conf")
EMBEDDED = re.compile(r"(client-(?:certificate|key))-data: (\S+)")


def reissue(issue: dict[str, Any] | None = None, pem: str = "") -> dict[str, str]:
    if issue:
        with private_file(issue["config"]) as config:
            kubeconfig = run(*issue["argv"], f"--config={config}")
        return {"pem": "".join(base64.b64decode(data).decode() for _, data in EMBEDDED.findall(kubeconfig))}
    # Laid out as the kubelet's own rotation does it, which then goes on from here.
    dated = CURRENT.with_name(time.strftime("kubelet-client-%Y-%m-%d-%H-%M-%S.pem"))
    write(dated, pem, 0o600)
    CURRENT.unlink(missing_ok=True)
    CURRENT.symlink_to(dated)
    write(KUBECONFIG, EMBEDDED.sub(rf"\1: {CURRENT}", read(KUBECONFIG)), 0o600)
    log.append(f"wrote {dated}")
    change("systemctl", "restart", "kubelet")
    return {}


if __name__ == "__main__":
    serve(reissue, kw_evidence.gather)
