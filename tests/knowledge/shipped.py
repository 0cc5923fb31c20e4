"""The shipped knowledge base, whatever `knowledge update` has stored for the user who runs the tests."""

from bootstrap.core.versions import Minor, Version
from bootstrap.knowledge.base import Knowledge
from bootstrap.knowledge.store import SHIPPED, unpack

KNOWN = Knowledge(unpack(SHIPPED.read_bytes(), "shipped"))
v = Version.parse
m = Minor.parse
