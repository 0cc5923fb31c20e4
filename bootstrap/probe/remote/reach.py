"""Which ports this host can reach. Before anything listens, a refusal shows that the way is open."""

from __future__ import annotations

import socket
from concurrent.futures import ThreadPoolExecutor


def main(targets: list[tuple[str, int]]) -> list[str]:
    with ThreadPoolExecutor(64) as pool:
        return list(pool.map(_knock, targets))


def _knock(target: tuple[str, int]) -> str:
    try:
        socket.create_connection((target[0], target[1]), timeout=3).close()
    except ConnectionRefusedError:
        return "refused"
    except socket.gaierror:
        return "unresolved"
    except socket.timeout:
        return "dropped"
    except OSError:
        return "unreachable"
    return "open"
