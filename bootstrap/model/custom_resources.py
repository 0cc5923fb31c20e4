"""The API groups that add-ons define."""

from collections.abc import Iterable

from bootstrap.config.spec import Addon
from bootstrap.model.network_plugins import entries, field


def defined_groups(addons: Iterable[Addon]) -> set[str]:
    items = (item for addon in addons for item in entries(addon.data, "items") or [addon.data])
    return {str(field(item, "spec", "group")) for item in items if field(item, "kind") == "CustomResourceDefinition"}
