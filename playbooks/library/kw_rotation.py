"""Tells this worker's HAProxy which API servers to leave out."""

from __future__ import annotations

import socket

from ..module_utils.kw_host import log
from ..module_utils.kw_module import serve


def rotation(path: str, commands: list[str]) -> None:
    try:
        with socket.socket(socket.AF_UNIX) as haproxy:
            haproxy.settimeout(5)
            haproxy.connect(path)
            haproxy.sendall("; ".join(commands).encode() + b"\n")
            log.extend([*commands, haproxy.makefile().read().strip()])
    except OSError as error:
        log.append(f"HAProxy does not answer, so its health checks alone decide: {error}")


if __name__ == "__main__":
    serve(rotation)
