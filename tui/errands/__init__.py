"""All that the palette offers. A file here joins by marking its functions with `@errand`, and being imported below."""

from tui.errands import bundles, changes, knowledge, looks
from tui.errands.registry import ERRANDS, Desk

__all__ = ["ERRANDS", "Desk", "bundles", "changes", "knowledge", "looks"]
