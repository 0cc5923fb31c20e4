"""Starts the `distribution` registry, read-only, on files that have just arrived.

It lists nothing, so only someone who knows a file's digest can fetch it. A registry that does not start fails no run:
the controller then sends the files itself.
"""

from __future__ import annotations

import json
import shutil
from pathlib import Path

from ..module_utils import kw_lock_folder
from ..module_utils.kw_blobs import CERTIFICATE, FOLDER, KEEPER, PORT, REPOSITORY, UNIT, connect
from ..module_utils.kw_host import Failure, attempt, change, log, until, write
from ..module_utils.kw_inputs import Registry, SourceFile
from ..module_utils.kw_module import serve

USER = "nobody"
KEY, CONFIG = FOLDER / "tls.key", FOLDER / "config.yml"
CONFINEMENT = (
    f"BindsTo={KEEPER}",
    f"After={KEEPER}",
    f"User={USER}",
    "ProtectSystem=strict",
    "NoNewPrivileges=yes",
    # etcd comes first.
    "Nice=10",
    "IOSchedulingClass=idle",
    "Environment=OTEL_TRACES_EXPORTER=none",
)


def registry(task: Registry[SourceFile]) -> None:
    try:
        for blob in task.blobs:
            _store(Path(blob.path), blob.source["sha256"])
        write(CERTIFICATE, task.certificate)
        write(KEY, task.key, 0o600)
        shutil.chown(KEY, USER)
        write(CONFIG, json.dumps(config(task.server)))
        settings = (f"--property={setting}" for setting in CONFINEMENT)
        change("systemd-run", f"--unit={UNIT}", "--collect", *settings, task.program, "serve", CONFIG)
        until(lambda: connect(task.server, task.certificate).close(), 10, 0.1)
        log.append(f"the registry serves {len(task.blobs)} files on port {PORT}")
    except (Failure, OSError, LookupError) as failure:
        log.append(f"the registry did not start, so this host serves nothing: {failure}")
        log.extend(attempt("journalctl", f"--unit={UNIT}", "--lines=5", "--output=cat").stdout.splitlines())
        kw_lock_folder.discard(FOLDER, KEEPER)


def config(server: str) -> dict[str, object]:
    maintenance = {"readonly": {"enabled": True}, "uploadpurging": {"enabled": False}}
    return {
        "version": "0.1",
        "log": {"level": "error", "accesslog": {"disabled": True}},
        "storage": {"filesystem": {"rootdirectory": str(FOLDER)}, "maintenance": maintenance},
        "http": {"addr": server, "tls": {"certificate": str(CERTIFICATE), "key": str(KEY)}},
    }


def _store(file: Path, sha256: str) -> None:
    """In the layout of its `filesystem` driver, as a push would need a registry that anyone can write to."""
    root = FOLDER / "docker/registry/v2"
    (blob := root / "blobs/sha256" / sha256[:2] / sha256).mkdir(parents=True, exist_ok=True)
    file.replace(blob / "data")
    write(root / "repositories" / REPOSITORY / "_layers/sha256" / sha256 / "link", f"sha256:{sha256}")


if __name__ == "__main__":
    serve(Registry, registry)
