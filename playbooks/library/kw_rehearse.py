"""Runs the rehearsal as a confined unit, in the folder that `kw_rehearsal_folder` made."""

from __future__ import annotations

import json
import sys
from pathlib import Path
from typing import Any

from ..module_utils import kw_rehearsal
from ..module_utils.kw_backup_files import SNAPSHOT
from ..module_utils.kw_contract import encode
from ..module_utils.kw_etcd import snapshot, unpack_programs
from ..module_utils.kw_host import attempt, log, read, require
from ..module_utils.kw_inputs import Rehearse
from ..module_utils.kw_module import serve
from ..module_utils.kw_rehearsal_network import network_namespace
from ..module_utils.kw_sandbox import KEEPER, SANDBOX, spare_memory

CONFINEMENT = (
    f"BindsTo={KEEPER}",
    f"After={KEEPER}",
    "PrivateNetwork=yes",
    "ProtectSystem=strict",
    "ProtectControlGroups=yes",
    "ProtectKernelTunables=yes",
    "NoNewPrivileges=yes",
    # NET_ADMIN is for the addresses of its own network. The programs that it starts have no capability.
    "CapabilityBoundingSet=CAP_CHOWN CAP_DAC_OVERRIDE CAP_FOWNER CAP_KILL CAP_NET_ADMIN CAP_SETGID CAP_SETUID"
    " CAP_SYS_CHROOT",
    "KillSignal=SIGKILL",
    "LimitCORE=0",
    "Nice=10",
    "OOMScoreAdjust=1000",
)


def rehearse(task: Rehearse) -> dict[str, Any]:
    work = Path(task.folder, "work")
    if task.etcd_tools:
        programs = unpack_programs(task.etcd_tools, work)
        if programs.utility.name != kw_rehearsal.ETCD_UTILITY:
            (work / kw_rehearsal.ETCD_UTILITY).symlink_to(programs.utility.name)
        if not task.backup:
            # The one thing that is asked of the live cluster, and so done outside the sandbox.
            snapshot(programs, work / SNAPSHOT)
    (work / kw_rehearsal.TASK).write_text(json.dumps([network_namespace(), encode(task)]))
    limits = (
        f"ReadWritePaths={work}",
        f"MemoryMax={max(task.memory, spare_memory() // 2)}",
        f"RuntimeMaxSec={task.seconds}",
    )
    # The archive that Ansible runs this module from.
    code = Path(kw_rehearsal.__file__).parents[kw_rehearsal.__name__.count(".")]
    done = attempt(
        *("systemd-run", f"--unit={SANDBOX}", "--wait", "--collect", f"--setenv=PYTHONPATH={code}"),
        *(f"--property={setting}" for setting in (*CONFINEMENT, *limits)),
        *(sys.executable, "-BSm", kw_rehearsal.__name__, work),
        timeout=task.seconds + 60,
    )
    if not (work / kw_rehearsal.REPORTS).exists():
        log.extend(attempt("journalctl", f"--unit={SANDBOX}", "--lines=30", "--output=cat").stdout.splitlines())
    require((work / kw_rehearsal.REPORTS).exists(), f"the sandbox ended early: {' '.join(done.stderr.split())}")
    reports: list[dict[str, Any]] = json.loads(read(work / kw_rehearsal.REPORTS))
    log.extend(f"{report['kind']}: {report['text']}" for report in reports)
    return {"reports": [report for report in reports if report["kind"] != "note"]}


if __name__ == "__main__":
    serve(Rehearse, rehearse)
