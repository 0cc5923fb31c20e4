"""Files as blobs of the `distribution` registries that the control planes run for the length of a run."""

from __future__ import annotations

import http.client
import random
import shutil
import ssl
from pathlib import Path
from typing import Callable, Mapping

from .kw_host import Failure, log, require

FOLDER = Path("/var/lib/kubewright-registry")
CERTIFICATE = FOLDER / "tls.crt"
"""There only while the registry serves."""
KEEPER, UNIT = "kubewright-registry-folder.service", "kubewright-registry.service"
PORT = 5443
REPOSITORY = "kubewright"
CONNECT_SECONDS, READ_SECONDS = 5, 120


class Registries:
    def __init__(self, certificates: Mapping[str, str]) -> None:
        """By ADDRESS:PORT. Each host tries them in an order of its own, which spreads the load."""
        self._left = dict(random.sample(list(certificates.items()), len(certificates)))

    def fetch(self, sha256: str, path: Path, check: Callable[[], None]) -> str | None:
        """Gives the one that had it. One that fails, or whose file fails `check`, is not asked again."""
        for server, certificate in list(self._left.items()):
            try:
                if _download(server, certificate, sha256, path):
                    check()
                    return server
            except (Failure, OSError, http.client.HTTPException) as error:
                log.append(f"the registry at {server} is of no use: {error}")
                path.unlink(missing_ok=True)
                del self._left[server]
        return None


def connect(server: str, certificate: str) -> http.client.HTTPSConnection:
    """Through no proxy, and trusting this certificate alone."""
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    tls.load_verify_locations(cadata=certificate)
    connection = http.client.HTTPSConnection(server, timeout=CONNECT_SECONDS, context=tls)
    connection.connect()
    connection.sock.settimeout(READ_SECONDS)
    return connection


def _download(server: str, certificate: str, sha256: str, path: Path) -> bool:
    connection = connect(server, certificate)
    try:
        connection.request("GET", f"/v2/{REPOSITORY}/blobs/sha256:{sha256}")
        response = connection.getresponse()
        require(response.status in (200, 404), f"it answers {response.status}")
        if response.status == 200:
            with path.open("wb") as file:
                shutil.copyfileobj(response, file, 1 << 20)
        return response.status == 200
    finally:
        connection.close()
