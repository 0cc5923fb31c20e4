"""Looking into plain data that may have any shape."""

from collections.abc import Mapping
from typing import Any

from bootstrap.core.findings import ObjectRef
from bootstrap.core.nodes import KeyPath


def value_at(data: Any, *path: str) -> Any:
    for key in path:
        data = data.get(key) if isinstance(data, dict) else None
    return data


def text_at(data: Any, *path: str) -> str:
    value = value_at(data, *path)
    return value if isinstance(value, str) else ""


def list_at(data: Any, *path: str) -> list[Any]:
    value = value_at(data, *path)
    return value if isinstance(value, list) else []


def mapping_at(data: Any, *path: str) -> Mapping[str, Any]:
    value = value_at(data, *path)
    return value if isinstance(value, dict) else {}


def ref_of(data: Any, api_version: str = "", kind: str = "") -> ObjectRef:
    """`api_version` and `kind` stand in where the object has none, as in a typed list."""
    names = (value_at(data, "metadata", key) for key in ("namespace", "name"))
    namespace, name = (str(each) if isinstance(each, str | int | float) else None for each in names)
    return ObjectRef(text_at(data, "apiVersion") or api_version, text_at(data, "kind") or kind, namespace, name)


def pointer(path: KeyPath) -> str:
    """RFC 6901."""
    return "".join("/" + str(step).replace("~", "~0").replace("/", "~1") for step in path)
