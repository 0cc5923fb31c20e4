"""Turns a plain function into an Ansible module."""

from __future__ import annotations

import inspect
import os
import signal
import threading
import time
from pathlib import Path
from typing import Any, Callable

from ansible.module_utils.basic import AnsibleModule

from .kw_host import Failure, lock_holder, log


def serve(work: Callable[..., dict[str, Any] | None], evidence: Callable[[], dict[str, str]] = dict) -> None:
    """The function's parameters are the module's. `evidence` gathers logs for the diagnosis when it fails."""
    parameters = inspect.signature(work).parameters.values()
    module = AnsibleModule({each.name: {"type": "raw", "required": each.default is each.empty} for each in parameters})
    os.umask(0o022)
    threading.Thread(target=_end_with_the_lock, args=(lock_holder(),), daemon=True).start()
    try:
        result = work(**{name: value for name, value in module.params.items() if value is not None})
    except (Failure, OSError) as failure:
        module.fail_json(msg=str(failure), log=log, evidence=evidence())
    module.exit_json(changed=True, log=log, **(result or {}))


def _end_with_the_lock(holder: str | None) -> None:
    """A module must not go on beside the next run. kubeadm is not among its children, and does go on."""
    while holder and lock_holder() == holder:
        time.sleep(0.5)
    for children in Path("/proc/self/task").glob("*/children"):
        for child in children.read_text().split():
            os.kill(int(child), signal.SIGTERM)
    os._exit(1)
