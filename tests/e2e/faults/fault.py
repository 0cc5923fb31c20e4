"""A fault that can be staged on lab nodes. Each file of this folder has a list of them, `FAULTS`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Fault:
    name: str
    finding: str
    """The id that the dry-run must give."""
    on: Literal["bare", "cluster"]
    """cp-1, w-1 and w-2 before the install of 1.33.4, or running it and about to go to 1.34.3."""
    stage: Callable
    """Given the `Lab`."""
    repair: Callable | None = None
    """Given the `Lab` and the finding; does what its fix says. None: the fix is a command, and is run as printed."""
    harm: Callable | None = None
    """Given the `Lab` and the JSON of an upgrade with the finding waived; asserts the damage."""
    tidy: Callable | None = None
    """Given the `Lab`, once the dry-run is green again."""
