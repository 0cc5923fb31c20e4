"""The settings that a host's kubeadm patches decide. kubeadm applies them at every rewrite, so they are never lost."""

import io
import re
from collections.abc import Iterator
from typing import Any

from bootstrap.config.settings import Key
from bootstrap.config.spec import Spec
from bootstrap.core.documents import Document, read_documents, to_data
from bootstrap.probe.roster import Host

POD, CONTAINER, METADATA = "pod", "container", "metadata"
"""Under a component's section, these lead to what only a patch can set."""
_LISTS = {"env": "extraEnvs", "volumeMounts": "extraVolumes", "volumes": "extraVolumes"}


def patches_folder(spec: Spec, host: Host) -> str | None:
    kinds = ("InitConfiguration", "JoinConfiguration")[:: 1 if host.control_plane else -1]
    places = [*((kind,) for kind in kinds), ("UpgradeConfiguration", "apply"), ("UpgradeConfiguration", "node")]
    return next(filter(None, (spec.get(*place, "patches", "directory") for place in places)), None)


def patched(spec: Spec, host: Host, target: str, manifest: Any = None) -> set[Key]:
    """The starts of their keys, below the component's section. A static pod's come with its `manifest`."""
    folder = patches_folder(spec, host)
    name = re.compile(rf"{re.escape((folder or '').rstrip('/'))}/+{target}[^/]*\.(ya?ml|json)")
    texts = (text for path, text in host.facts.files.items() if folder and name.fullmatch(path))
    documents = (each for text in texts for each in read_documents(io.BytesIO(text.encode(errors="replace"))))
    edits = [edit for each in documents if isinstance(each, Document) for edit in _edits(to_data(each.node))]
    if manifest is None:
        return {key for path, value in edits for key in _leaves(path, value)}
    return {key for path, value in edits for key in _in_pod(path, value, manifest)}


def _edits(patch: Any) -> list[tuple[Key, Any]]:
    """A JSON patch's operations; a merge patch is one, at the root."""
    if not isinstance(patch, list):
        return [((), patch)] if isinstance(patch, dict) else []
    operations = (each for each in patch if isinstance(each, dict) and "path" in each and each.get("op") != "test")
    return [
        (
            tuple(part.replace("~1", "/").replace("~0", "~") for part in str(each["path"]).split("/")[1:]),
            each.get("value"),
        )
        for each in operations
    ]


def _leaves(path: Key, value: Any) -> Iterator[Key]:
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from _leaves((*path, str(name)), inner)
    elif path:
        # A list is one setting.
        yield path[: next((index for index, part in enumerate(path) if index and re.fullmatch(r"-|\d+", part)), None)]


def _in_pod(path: Key, value: Any, manifest: Any) -> Iterator[Key]:
    match path, value:
        case ("spec", "containers", "0", "command" | "args", *_), str():
            if value.startswith("-"):
                yield "extraArgs", value.lstrip("-").partition("=")[0]
        case ("metadata", *_), _:
            yield from _leaves(path, value)
        case ("spec", "containers", "0", "resources", *rest), _:
            yield from _leaves((CONTAINER, "resources", *rest), value)
        case (
            (
                ("spec", "containers", "0", "env" | "volumeMounts" as field, index, *rest)
                | ("spec", "volumes" as field, index, *rest)
            ),
            _,
        ):
            holder = manifest["spec"] if field == "volumes" else manifest["spec"]["containers"][0]
            listed = {str(number): each for number, each in enumerate(holder.get(field) or ())}
            entry = listed.get(index) if rest else value
            if isinstance(entry, dict):
                yield _LISTS[field], str(entry.get("name"))
        case ("spec", "containers"), list():
            for each in value:
                main = isinstance(each, dict) and each.get("name") == manifest["spec"]["containers"][0].get("name")
                yield from _in_pod((*path, "0" if main else "-"), each, manifest)
        case ((("spec", "containers", "0", "command" | "args" | "env" | "volumeMounts") | ("spec", "volumes")), list()):
            for each in value:
                yield from _in_pod((*path, "-"), each, manifest)
        case ((() | ("spec",) | ("spec", "containers", "0")), dict()):
            for name, inner in value.items():
                yield from _in_pod((*path, str(name)), inner, manifest)
        case ("spec", "containers", "0", field, *_), _:
            yield CONTAINER, field
        case ("spec", field, *_), _:
            yield POD, field
