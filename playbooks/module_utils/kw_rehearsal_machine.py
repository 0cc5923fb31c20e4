"""What a kubelet must find in its sandbox to start whole: a machine's description, and a runtime that never gets ready.

The files are plain copies. The kubelet sets up cgroups, sysctls and pods only once its runtime is ready.
"""

from __future__ import annotations

import os
import re
import socket
import threading
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Iterator

from .kw_grpc import (
    DATA,
    END_HEADERS,
    END_STREAM,
    PREFACE,
    SETTINGS,
    encode,
    frame,
    frames,
    headers,
    message,
)
from .kw_host import read
from .kw_sandbox import Sandbox

COPIED = (
    "etc/machine-id",
    "etc/os-release",
    "proc/cpuinfo",
    "proc/meminfo",
    "proc/stat",
    "proc/sys/kernel/pid_max",
    "proc/sys/kernel/threads-max",
    "sys/devices/system/*/online",
    "sys/devices/system/cpu/cpu[0-9]*/topology/*_id",
    "sys/devices/system/node/node[0-9]*/meminfo",
    "sys/devices/system/node/node[0-9]*/distance",
    "sys/devices/system/node/node[0-9]*/cpu[0-9]*/topology/*_id",
)
CGROUPS = Path("/sys/fs/cgroup")
OF_WORKLOADS = re.compile(r"^kubepods|\.(scope|mount|socket)$|[0-9a-f]{64}")
CONTROLLERS = ("cpu", "cpuacct", "cpuset", "memory", "pids", "hugetlb", "devices")
CRI_VERSION = "0.1.0"


def describe_machine(sandbox: Sandbox) -> None:
    for path in (path for pattern in COPIED for path in Path("/").glob(pattern)):
        with suppress(OSError):
            sandbox.write(str(path), read(path))
    mounts = ["1 0 8:1 / / rw shared:1 - ext4 /dev/root rw"]
    # So that it can tell whether `cgroupRoot` exists.
    root = CGROUPS if (CGROUPS / "cgroup.controllers").exists() else CGROUPS / "memory"
    groups = []
    for folder, children, _ in os.walk(root):
        groups.append(Path(folder).relative_to(root))
        children[:] = [child for child in children if not OF_WORKLOADS.search(child)]
    for number, name in enumerate(CONTROLLERS, 2):
        for group in (Path(), *groups):
            sandbox.folder(str(CGROUPS / name / group))
        mounts.append(f"{number} 1 0:{number} / {CGROUPS}/{name} rw - cgroup cgroup rw,{name}")
    sandbox.write("/proc/self/mountinfo", "".join(f"{line}\n" for line in mounts))
    sandbox.write("/proc/self/cgroup", "".join(f"{number}:{name}:/\n" for number, name in enumerate(CONTROLLERS, 2)))
    sandbox.write("/etc/passwd", "root:x:0:0::/:\n")
    sandbox.write("/dev/kmsg", "")
    for folder in ("/sys/block", "/sys/class/net", "/run", "/var"):
        sandbox.folder(folder)
    if not sandbox.at("/var/run").exists():
        sandbox.at("/var/run").symlink_to("/run")


@contextmanager
def unready_runtime(sandbox: Sandbox, endpoint: str) -> Iterator[None]:
    path = Path(endpoint.replace("unix://", ""))
    # A socket's path is limited to 107 bytes.
    folder = os.open(sandbox.folder(str(path.parent)), os.O_PATH)
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(f"/proc/self/fd/{folder}/{path.name}")
        os.close(folder)
        server.listen()
        threading.Thread(target=_accept, args=(server,), daemon=True).start()
        try:
            yield
        finally:
            server.shutdown(socket.SHUT_RDWR)


def _accept(server: socket.socket) -> None:
    with suppress(OSError):
        while True:
            threading.Thread(target=_answer, args=(server.accept()[0],), daemon=True).start()


def _answer(channel: socket.socket) -> None:
    """Every answer is empty, but the one to the only request that names the CRI's version."""
    with channel, channel.makefile("rb") as stream, suppress(OSError):
        if stream.read(len(PREFACE)) != PREFACE:
            return
        channel.sendall(frame(SETTINGS, 0, 0, b""))
        for kind, flags, call, payload in frames(channel, stream):
            if kind == DATA and flags & END_STREAM:
                known = payload.endswith(encode({1: CRI_VERSION}))
                body = encode({1: CRI_VERSION, 2: "rehearsal", 3: "1.0.0", 4: "v1"} if known else {})
                channel.sendall(
                    headers({":status": "200", "content-type": "application/grpc"}, END_HEADERS, call)
                    + frame(DATA, 0, call, message(body))
                    + headers({"grpc-status": "0"}, END_HEADERS | END_STREAM, call)
                )
