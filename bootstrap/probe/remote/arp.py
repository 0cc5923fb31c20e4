"""Whether an IPv4 address is in use. No firewall hides a host from ARP."""

from __future__ import annotations

import select
import socket
import time

ARP = 0x0806
REQUEST = bytes.fromhex("0001 0800 06 04 0001")
TRIES, SECONDS = 3, 0.3


def owner(address: str, interface: str) -> str | None:
    """The MAC address that answers. The probe has no sender's address, so no host's cache changes."""
    wanted = socket.inet_aton(address)
    with socket.socket(socket.AF_PACKET, socket.SOCK_DGRAM, socket.htons(ARP)) as link:
        link.bind((interface, ARP))
        probe = REQUEST + link.getsockname()[4] + bytes(10) + wanted
        for _ in range(TRIES):
            link.sendto(probe, (interface, ARP, 0, 0, b"\xff" * 6))
            deadline = time.monotonic() + SECONDS
            while (left := deadline - time.monotonic()) > 0 and select.select([link], [], [], left)[0]:
                packet = link.recv(64)
                if packet[14:18] == wanted:
                    return packet[8:14].hex(":")
    return None
