"""Reading the Kubernetes API, whatever carries the requests."""

import json
from collections.abc import Iterator, Mapping
from typing import Any, Protocol
from urllib.parse import urlencode

PAGE_SIZE = 500


class ApiError(Exception):
    """`status` is the HTTP status, or 0 where no answer came."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status
        self.message = message


class KubeApi(Protocol):
    """Safe to use from several threads."""

    def get(self, path: str) -> bytes:
        """The body of a GET. Raises ApiError."""

    def servers(self) -> Mapping[str, "KubeApi"]:
        """Each API server on its own, by name."""


def get_json(api: KubeApi, path: str) -> dict[str, Any]:
    try:
        answer = json.loads(api.get(path))
    except (ValueError, RecursionError):
        answer = None
    if not isinstance(answer, dict):
        raise ApiError(0, f"the answer to {path} is not a JSON object")
    return answer


def list_all(api: KubeApi, path: str, page_size: int = PAGE_SIZE) -> Iterator[dict[str, Any]]:
    """Every item of a list, a page at a time. `path` may have a query."""
    query: dict[str, Any] = {"limit": page_size}
    while True:
        page = get_json(api, f"{path}{'&' if '?' in path else '?'}{urlencode(query)}")
        yield from page.get("items") or ()
        query["continue"] = (page.get("metadata") or {}).get("continue")
        if not query["continue"]:
            return
