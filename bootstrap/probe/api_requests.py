"""The requests of a server-side dry-run, and their answers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from bootstrap.core.findings import ObjectRef
from bootstrap.probe.cluster import Item


@dataclass(frozen=True, eq=False)
class Request:
    verb: Literal["apply", "create", "create-or-update", "patch", "evict", "list", "get"]
    ref: ObjectRef
    purpose: str = ""
    """For a message: `apply this add-on`."""
    body: Mapping[str, Any] = field(default_factory=dict, repr=False)
    user: str = ""
    """Who sends it in the run, if not the admin."""
    query: str = ""
    file: str | None = None
    line: int | None = None
    """Where it stands, if it is an add-on."""
    replaces_a_pod: bool = False
    """The old pod goes first, and frees its share of a quota."""
    manager: str = "kubewright"
    """The field manager that writes it in the run."""

    def to_json(self) -> dict[str, Any]:
        ref = {name: getattr(self.ref, name) for name in ("api_version", "kind", "namespace", "name")}
        return ref | {
            "verb": self.verb,
            "body": self.body,
            "user": self.user,
            "query": self.query,
            "manager": self.manager,
        }


@dataclass(frozen=True)
class Answer:
    status: int
    """0 if it was not sent, or no answer came."""
    message: str = field(default="", repr=False)
    """This and `causes` may quote the object's values."""
    causes: Sequence[Mapping[str, str]] = field(default=(), repr=False)
    served: bool = True
    unchanged: bool = False
    """An apply would leave the object as it is."""
    items: Sequence[Item] = field(default=(), repr=False)
    warnings: Sequence[str] = ()
    """Of a patch."""


Answers = Mapping[Request, Answer]
