"""The JSON Schema for editors. To renew it: `python -m bootstrap.config.schema > configs/cluster.schema.json`."""

import json
from typing import Any

from bootstrap.config.cluster import Cluster
from bootstrap.config.secret_places import MIRROR_SITES

_SECRET = {
    "description": "A value that is kept out of the file.",
    "type": "object",
    "properties": {
        "fromEnv": {"description": "The variable that holds it.", "type": "string"},
        "fromFile": {"description": "The file that holds it, from this file's folder.", "type": "string"},
    },
    "additionalProperties": False,
    "minProperties": 1,
    "maxProperties": 1,
}
_TEXT_OR_SECRET = [{"type": "string"}, {"$ref": "#/$defs/Secret"}]


def json_schema() -> dict[str, Any]:
    """Editors apply one schema to every document of a file, so it lets documents of other kinds through."""
    cluster = Cluster.model_json_schema()
    definitions = cluster.pop("$defs")
    definitions["Secret"] = _SECRET
    proxy, mirrors = (definitions[name]["properties"] for name in ("Proxy", "Mirrors"))
    for optional in (proxy["http"], proxy["https"], definitions["HostFile"]["properties"]["content"]):
        optional["anyOf"] = [*_TEXT_OR_SECRET, {"type": "null"}]
    for url in (*(mirrors[name] for name in MIRROR_SITES), mirrors["registries"]["additionalProperties"]):
        del url["type"]
        url["anyOf"] = _TEXT_OR_SECRET
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "Kubewright config file, kubewright/v1",
        "$defs": definitions,
        "if": {
            "properties": {"apiVersion": {"pattern": "^kubewright/"}, "kind": {"not": {"const": "Chart"}}},
            "required": ["apiVersion"],
        },
        "then": cluster,
    }


if __name__ == "__main__":
    print(json.dumps(json_schema(), indent=2))
