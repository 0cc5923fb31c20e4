"""The stored form of the knowledge base: one JSON document of dated tables, each a mapping of rows."""

import json
from collections.abc import Mapping
from datetime import date
from pathlib import Path
from typing import Any, NamedTuple

from bootstrap.core.folders import data_folder

FORMAT = 1
SHIPPED = Path(__file__).parent / "data" / "knowledge.json"

Rows = dict[str, Any]


class Table(NamedTuple):
    date: date
    origin: str
    rows: Rows


def updated_file() -> Path:
    return data_folder() / "knowledge.json"


def unpack(content: bytes, origin: str) -> dict[str, Table]:
    """Raises ValueError, with the cause, for anything that `pack` did not write."""
    try:
        document = json.loads(content)
        if document["format"] != FORMAT:
            raise ValueError(f"its format is {document['format']!r}, and this Kubewright reads format {FORMAT}")
        return {
            name: Table(date.fromisoformat(table["date"]), origin, dict(table["rows"]))
            for name, table in document["tables"].items()
        }
    except (KeyError, TypeError, AttributeError, RecursionError, json.JSONDecodeError, UnicodeError) as error:
        raise ValueError("it is damaged") from error


def pack(tables: Mapping[str, Table]) -> bytes:
    """One row a line, so that a diff of the data can be reviewed."""
    parts = []
    for name, table in sorted(tables.items()):
        rows = ",\n".join(
            f"{json.dumps(key)}:{json.dumps(row, sort_keys=True, separators=(',', ':'))}"
            for key, row in sorted(table.rows.items())
        )
        parts.append(f'{json.dumps(name)}:{{"date":"{table.date}","rows":{{\n{rows}\n}}}}')
    body = ",\n".join(parts)
    return f'{{"format":{FORMAT},"tables":{{\n{body}\n}}}}\n'.encode()
