"""A chart's Helm release as the cluster has it, and how the file differs from it."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from bootstrap.config.dump import inline
from bootstrap.config.faults import names_a_secret
from bootstrap.config.spec import Addon, Chart
from bootstrap.core.findings import ObjectRef
from bootstrap.core.text import masked, printable

DIGEST = "kubewright-digest"
"""The label on a release's revisions."""
FIELDS_SHOWN = 8
_ABSENT = object()


@dataclass(frozen=True)
class Release:
    status: str
    """Of the last revision. The other fields are of the last one that was deployed, if one was."""
    digest: str = ""
    version: str = ""
    values: Mapping[str, Any] = field(default_factory=dict, repr=False)
    objects: tuple[Addon, ...] = field(default=(), repr=False)


def is_current(chart: Chart, release: Release | None) -> bool:
    """A `helm upgrade` by hand keeps the label, so the version and the values are compared too."""
    assert chart.rendered
    return bool(
        release
        and (release.status, release.digest) == ("deployed", chart.rendered.digest)
        and chart.version.removeprefix("v") in ("", release.version.removeprefix("v"))
        and _without_nulls(release.values) == _without_nulls(chart.values)
    )


def _without_nulls(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _without_nulls(item) for key, item in value.items() if item is not None}
    return value


def hooks_of(item: Addon) -> set[str]:
    names = (item.data["metadata"].get("annotations") or {}).get("helm.sh/hook")
    return {name.strip() for name in str(names).split(",")} if names else set()


def is_kept(item: Addon) -> bool:
    return (item.data["metadata"].get("annotations") or {}).get("helm.sh/resource-policy") == "keep"


def written(chart: Chart, release: Release | None) -> list[Addon]:
    """What Helm writes, in its order. It creates the CRDs of `crds/` on an install, and never changes them."""
    assert chart.rendered
    action, objects = "upgrade" if release else "install", chart.rendered.objects
    return [
        *(() if release else chart.rendered.crds),
        *(item for item in objects if f"pre-{action}" in hooks_of(item)),
        *(item for item in objects if not hooks_of(item)),
        *(item for item in objects if f"post-{action}" in hooks_of(item)),
    ]


def identity(ref: ObjectRef) -> tuple[str, str, str | None, str | None]:
    return ref.group, ref.kind, ref.namespace or "default", ref.name


def differences(chart: Chart, release: Release | None) -> Iterator[str]:
    """The same lines for each rendering, and no value of a Secret or of a chart that is given secrets."""
    assert chart.rendered
    before = {identity(item.ref): item for item in (release.objects if release else ())}
    for item in written(chart, release):
        name = f"{item.ref.kind} {item.ref.name}"
        if hooks_of(item):
            yield f"run the hook {name if item.ref in chart.rendered.again else item.ref.kind}"
        elif not (old := before.pop(identity(item.ref), None)):
            yield f"create {name}"
        elif changed := dict(_changed(old.data, item.data)):
            random = dict(_changed(item.data, chart.rendered.again.get(item.ref)))
            hidden = item.ref.kind == "Secret" or bool(chart.secrets)
            fields = [
                f"{path} (random, unless the chart looks it up)" if path in random else _field(path, value, hidden)
                for path, value in changed.items()
            ]
            more = f" and {len(fields) - FIELDS_SHOWN} more" * (len(fields) > FIELDS_SHOWN)
            yield printable(masked(f"change {name}: {', '.join(fields[:FIELDS_SHOWN])}{more}"))
    for item in before.values():
        if not is_kept(item):
            yield f"delete {item.ref.kind} {item.ref.name}"


def _field(path: str, value: Any, hidden: bool) -> str:
    if value is _ABSENT:
        return f"{path} removed"
    # A variable or an argument may be a password, and only its neighbour in the list would tell.
    hidden = hidden or names_a_secret(path) or bool(re.search(r"\b(env\[\d+\]\.value|(args|command)\[\d+\])$", path))
    return path if hidden or isinstance(value, dict | list) or len(str(value)) > 100 else f"{path} = {inline(value)}"


def _changed(old: Any, new: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            yield from _changed(old.get(key, _ABSENT), new.get(key, _ABSENT), f"{path}.{key}".removeprefix("."))
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, pair in enumerate(zip(old, new, strict=True)):
            yield from _changed(*pair, f"{path}[{index}]")
    elif old != new:
        yield path, new
