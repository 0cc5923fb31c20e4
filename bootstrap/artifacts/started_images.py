"""Works out the images that Calico's operator and Longhorn's tools start, whose names are compiled into them."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from typing import Any

from bootstrap.artifacts.image_mentions import Mention
from bootstrap.artifacts.needs import images_in
from bootstrap.artifacts.references import Reference
from bootstrap.config.spec import Addon, Spec
from bootstrap.core.versions import Version
from bootstrap.knowledge.started_images import (
    CALICO_COMPONENTS,
    CALICO_OF_OPERATOR,
    CALICO_OPERATOR,
    COMPANIONS,
    calico_registry,
)


def started_images(spec: Spec) -> Iterator[tuple[Mention, Addon]]:
    """Each with the object that causes it."""
    templates = (addon for addon in spec.objects if addon.ref.kind in ("Deployment", "DaemonSet"))
    running = {text.partition("@")[0]: addon for addon in templates for text in images_in(addon.data)}
    for text, addon in running.items():
        repository, _, tag = text.rpartition(":")
        if repository.endswith(CALICO_OPERATOR) and tag in CALICO_OF_OPERATOR:
            for name, cause in _calico(spec.objects, CALICO_OF_OPERATOR[tag]):
                yield from _mention(name, "spec", cause)
        for image, (companion, first) in COMPANIONS.items():
            if repository.endswith(f"/{image}") and (version := Version.search(tag)) and version >= first:
                yield from _mention(f"{repository.removesuffix(image)}{companion}:{tag}", image, addon)


def _mention(text: str, key: str, addon: Addon) -> Iterator[tuple[Mention, Addon]]:
    with suppress(ValueError):
        yield Mention(text, key, True, Reference.parse(text), True), addon


def _calico(objects: Collection[Addon], version: str) -> Iterator[tuple[str, Addon]]:
    """Nothing where other images than the usual ones are asked for, which leaves the operator a doubt."""
    own = {addon.ref.kind: addon for addon in objects if addon.ref.group == "operator.tigera.io"}
    settings = (own["Installation"].data.get("spec") or {}) if "Installation" in own else None
    if not isinstance(settings, Mapping) or "ImageSet" in own:
        return
    if settings.get("variant", "Calico") != "Calico" or settings.get("fipsMode") == "Enabled":
        return

    def given(field: str, default: str) -> str:
        return default if settings.get(field) in (None, "", "UseDefault") else str(settings[field]).strip("/")

    start = f"{given('registry', calico_registry(version))}/{given('imagePath', 'calico')}/{given('imagePrefix', '')}"
    for kind, addon in own.items():
        for name in (*CALICO_COMPONENTS.get(kind, ()), *_optional(kind, settings, objects)):
            yield f"{start}{name}:{version}", addon


def _optional(kind: str, settings: Mapping[str, Any], objects: Collection[Addon]) -> Iterator[str]:
    if kind == "Installation":
        yield from ["pod2daemon-flexvol"] * (settings.get("flexVolumePath") != "None")
        yield from ["csi", "node-driver-registrar"] * (settings.get("kubeletVolumePluginPath") != "None")
        yield from ["key-cert-provisioner"] * bool(settings.get("certificateManagement"))
    # Where CRDs serve the group projectcalico.org, webhooks do the work of Calico's API server.
    if kind == "APIServer" and any(addon.ref.name == "ippools.projectcalico.org" for addon in objects):
        yield "webhooks"
