"""The JSON Schema for editors. To renew it: `python -m bootstrap.config.schema > configs/cluster.schema.json`."""

import json
from typing import Any

from bootstrap.config.cluster import Cluster


def json_schema() -> dict[str, Any]:
    """Editors apply one schema to every document of a file, so it lets documents of other kinds through."""
    cluster = Cluster.model_json_schema()
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "Kubewright config file, kubewright/v1",
        "$defs": cluster.pop("$defs"),
        "if": {"properties": {"apiVersion": {"pattern": "^kubewright/"}}, "required": ["apiVersion"]},
        "then": cluster,
    }


if __name__ == "__main__":
    print(json.dumps(json_schema(), indent=2))
