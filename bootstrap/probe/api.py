"""The Kubernetes API, read through kubectl on a control plane, so that admin credentials stay there."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from bootstrap.core.api import ApiError, KubeApi
from bootstrap.probe.ssh.remote import ConnectionLost

if TYPE_CHECKING:
    from bootstrap.probe.ssh.pool import Connections

STATUSES = {"Unauthorized": 401, "Forbidden": 403, "NotFound": 404, "Expired": 410, "ServiceUnavailable": 503}


@dataclass(frozen=True)
class SshApi:
    connections: "Connections"
    urls: Mapping[str, str]
    """Control planes by address, each with its own API server's URL. The first that answers serves."""

    def get(self, path: str) -> bytes:
        failure = ApiError(0, "no control plane answers")
        for address, url in self.urls.items():
            command = ["kubectl", "--kubeconfig=/etc/kubernetes/admin.conf", f"--server={url}", "--request-timeout=30s"]
            try:
                result = self.connections[address].run([*command, "get", "--raw", path])
            except ConnectionLost as lost:
                failure = ApiError(0, str(lost))
                continue
            if result.code == 0:
                return result.stdout
            if reason := re.search(r"Error from server \((\w+)\)", result.stderr):
                raise ApiError(STATUSES.get(reason.group(1), 500), result.stderr.strip())
            failure = ApiError(0, result.stderr.strip())
        raise failure

    def servers(self) -> Mapping[str, KubeApi]:
        return {address: replace(self, urls={address: url}) for address, url in self.urls.items()}
