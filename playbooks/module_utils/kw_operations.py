"""The operations that a host's state.json lists as begun or finished. The words are those of format 1."""

from __future__ import annotations

from enum import Enum
from typing import NewType, Union

Entry = NewType("Entry", str)
"""An operation with its subject, as state.json has it: `restart containerd`."""


class Operation(str, Enum):
    """A member equals its word, so `Operation.JOIN in state.begun` works on what was read from the file."""

    PREPARE = "prepare"
    INIT = "init"
    JOIN = "join"
    ENDPOINT = "endpoint"
    HAPROXY = "haproxy"
    NETWORK = "network"
    UPGRADE = "upgrade"
    KUBELET = "kubelet"
    RECONFIGURE = "reconfigure"
    RECONFIGURE_KUBELET = "reconfigure kubelet"
    RENEW = "renew"
    RESTORE = "restore"
    RESTORE_BARE = "restore onto bare hosts"
    """Begun on each new control plane until a proof has passed. `RESTORE` is too, until only the proof is left."""
    BACKUP_SCHEDULE = "backup schedule"
    VIRTUAL_IP = "virtual ip"
    ENCRYPTION = "encryption"
    """The API server may not have read the keys that are in its file."""
    APPROVER = "approver"
    """Begun until every kubelet has been seen to serve with a certificate from the CA."""
    RESET = "reset"
    PROOF = "proof"
    RESTART = "restart"
    """Its subject is a systemd unit."""
    KUBELET_CONFIG = "kubelet config"
    """Its subject is the release whose kubeadm rewrote a worker's kubelet files."""
    MAINTAIN = "maintain"
    """Its subject is a hash of the work. It is listed as finished only until the roll has done every node."""
    RUNTIME = "runtime"
    """Its subject is a program that replaces a member's, with its version: `runc 1.5.2`."""
    UNSTORED = "unstored"
    """Its subject is a setting that this host has, and the cluster's ConfigMaps do not have yet."""

    def __str__(self) -> str:
        return self.value

    def of(self, subject: object) -> Entry:
        return Entry(f"{self.value} {subject}")

    @classmethod
    def parse(cls, entry: str) -> Operation | None:
        """None for a word that this release does not know. Such an entry is kept in the file as it is."""
        with_subject = (cls.RESTART, cls.KUBELET_CONFIG, cls.MAINTAIN, cls.RUNTIME, cls.UNSTORED)
        return next((op for op in cls if (entry.startswith(op.of("")) if op in with_subject else entry == op)), None)


Recorded = Union[Entry, Operation]
