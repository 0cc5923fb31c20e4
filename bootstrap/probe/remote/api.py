"""Answers each line, a URL of this host's API server, with a line: the status, and the text or the complaint."""

from __future__ import annotations

import json
import select
import sys

from playbooks.module_utils import kw_kube
from playbooks.module_utils.kw_host import Failure

# It holds one of sshd's sessions, of which a host may allow few.
IDLE_SECONDS = 2


def main() -> None:
    print("ready", flush=True)
    while select.select([0], [], [], IDLE_SECONDS)[0] and (url := sys.stdin.buffer.readline().decode().strip()):
        try:
            status, text = kw_kube.exchange(url, tls=kw_kube.as_admin(), timeout=30)
        except (Failure, OSError) as failure:
            status, text = 0, str(failure)
        print(json.dumps([status, text if status == 200 else kw_kube.complaint(text)]), flush=True)
    sys.exit()
