"""The EncryptionConfiguration whose keys Kubewright manages. Each key is a provider of its own."""

from __future__ import annotations

import base64
import json
import os
from pathlib import Path
from typing import Mapping

from .kw_host import read

CONFIG = Path("/etc/kubernetes/kubewright-encryption.json")
IDENTITY = "identity"
"""The provider that does not encrypt. Its secret is empty."""


def parse(text: str) -> dict[str, str]:
    """Each provider's name and secret, in order. Raises ValueError, with none of the text."""
    try:
        providers = json.loads(text)["resources"][0]["providers"]
        keys = [{"name": IDENTITY, "secret": ""} if IDENTITY in p else p["secretbox"]["keys"][0] for p in providers]
        return {key["name"]: key["secret"] for key in keys}
    except (ValueError, LookupError, TypeError):
        raise ValueError(f"{CONFIG} is not as Kubewright wrote it") from None


def load() -> dict[str, str]:
    return parse(read(CONFIG)) if CONFIG.exists() else {}


def document(keys: Mapping[str, str]) -> str:
    providers: list[object] = [
        {IDENTITY: {}} if name == IDENTITY else {"secretbox": {"keys": [{"name": name, "secret": secret}]}}
        for name, secret in keys.items()
    ]
    head = {"apiVersion": "apiserver.config.k8s.io/v1", "kind": "EncryptionConfiguration"}
    return json.dumps({**head, "resources": [{"resources": ["secrets"], "providers": providers}]}, indent=1) + "\n"


def new_secret() -> str:
    return base64.b64encode(os.urandom(32)).decode()


def is_stored_with(value: bytes, provider: str) -> bool:
    """Of a value in etcd."""
    if provider == IDENTITY:
        return not value.startswith(b"k8s:enc:")
    return value.startswith(f"k8s:enc:secretbox:v1:{provider}:".encode())
