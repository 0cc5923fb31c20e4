"""A kubelet's configuration as it judges it: the file's, with the fields that its flags override."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from bootstrap.checks.config.flags import go_integer, kubelet_field
from bootstrap.config.flags import BOOLEANS, Flag, FlagList, flag_lists
from bootstrap.config.spec import Spec
from bootstrap.config.tables import structures
from bootstrap.config.values import FORMS, WHOLE_NUMBERS

KUBELET = "KubeletConfiguration"


@dataclass(frozen=True)
class KubeletSettings:
    flags: FlagList
    config: dict[str, Any]
    overrides: dict[str, Flag]
    """By the field that each sets."""

    def at(self, name: str, *path: str | int) -> dict[str, Any]:
        flag = self.overrides.get(name)
        return flag.at_value if flag else self.flags.spec.at(KUBELET, name, *path)


def kubelet_settings(spec: Spec) -> Iterator[KubeletSettings]:
    """The first node's and, if the file has a JoinConfiguration, those of the nodes that join."""
    for flags in flag_lists(spec):
        if flags.component != "kubelet" or (
            flags.path[0] == "JoinConfiguration" and flags.path[0] not in spec.documents
        ):
            continue
        yield with_flags(spec.documents.get(KUBELET, {}), flags)


def with_flags(document: Mapping[str, Any], flags: FlagList) -> KubeletSettings:
    config, overrides = dict(document), {}
    for flag in flags.by_name().values():
        name = kubelet_field(flag.name)
        if name and (value := _value(flags, flag, structures()[KUBELET][name].type)) is not None:
            config[name] = config.get(name, {}) | value if name == "featureGates" else value
            overrides[name] = flag
    return KubeletSettings(flags, config, overrides)


def _value(flags: FlagList, flag: Flag, type_: str) -> Any:
    """None for text that is not of the flag's type, which has a finding of its own."""
    if flag.name in ("eviction-hard", "eviction-soft"):
        parts = (entry.partition("<") for entry in flags.entries(flag.name))
        return {signal.strip(): threshold.strip() for signal, _, threshold in parts}
    if type_ == "{bool}":
        return {gate: BOOLEANS.get(text) for gate, text in flags.pairs(flag.name).items()}
    if type_[0] in "[{":
        return flags.entries(flag.name) if type_[0] == "[" else flags.pairs(flag.name)
    if type_ in WHOLE_NUMBERS:
        return go_integer(flag.value)
    if type_ == "duration":
        return flag.value if FORMS["duration"].fits(flag.value) else None
    return BOOLEANS.get(flag.value) if type_ == "bool" else flag.value
