"""The sandbox's own network: one loopback device, which is given the host's addresses."""

from __future__ import annotations

import errno
import ipaddress
import os
import socket
import struct
from pathlib import Path
from typing import Iterable

from .kw_host import require

NEW_ADDRESS, LOCAL_ADDRESS, WITHOUT_DUPLICATE_DETECTION = 20, 2, 2
REQUEST_CREATE_AND_ANSWER = 0x1 | 0x400 | 0x4
FIRST_UNPRIVILEGED_PORT = 1024


def network_namespace() -> int:
    return Path("/proc/self/ns/net").stat().st_ino


def take_addresses(addresses: Iterable[str], host_network: int) -> None:
    """So that the programs bind, and are probed, as their manifests say. Not every host has the program `ip`."""
    # Where it cannot make a namespace, systemd starts the unit without one.
    require(network_namespace() != host_network, "systemd gave the sandbox no network of its own")
    for address in map(ipaddress.ip_address, addresses):
        family = socket.AF_INET if address.version == 4 else socket.AF_INET6
        device = socket.if_nametoindex("lo")
        body = struct.pack("BBBBI", family, address.max_prefixlen, WITHOUT_DUPLICATE_DETECTION, 0, device)
        body += struct.pack("HH", 4 + len(address.packed), LOCAL_ADDRESS) + address.packed
        with socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, socket.NETLINK_ROUTE) as kernel:
            kernel.send(struct.pack("IHHII", 16 + len(body), NEW_ADDRESS, REQUEST_CREATE_AND_ANSWER, 1, 0) + body)
            error = -struct.unpack_from("i", kernel.recv(4096), 16)[0]
        require(error in (0, errno.EEXIST), f"the sandbox cannot take the address {address}: {os.strerror(error)}")


def unprivileged(port: int) -> int:
    """The port that a program without privileges takes in its place."""
    return port + 20000 if 0 < port < FIRST_UNPRIVILEGED_PORT else port


def url(scheme: str, host: str, port: int) -> str:
    return f"{scheme}://{f'[{host}]' if ':' in host else host}:{unprivileged(port)}"
