"""Holds a host's lock for as long as the controller's heartbeats come."""

from __future__ import annotations

import fcntl
import os
import select

from playbooks.module_utils.kw_host import LOCK, lock_holder

SILENCE_SECONDS = 30


def main(holder: str) -> None:
    descriptor = os.open(LOCK, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        print("held by", lock_holder() or "another run", flush=True)
        return
    os.ftruncate(descriptor, 0)
    os.write(descriptor, f"{os.getpid()} {holder}".encode())
    print("locked", flush=True)
    while select.select([0], [], [], SILENCE_SECONDS)[0] and os.read(0, 4096).isspace():
        pass
    os.ftruncate(descriptor, 0)
    os.close(descriptor)
