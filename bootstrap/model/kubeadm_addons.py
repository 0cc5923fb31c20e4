"""The DaemonSet kube-proxy and the Deployment coredns, which kubeadm writes whole from its own templates."""

from collections.abc import Iterator, Mapping
from typing import Any

from bootstrap.config.settings import CLUSTER, PROXY
from bootstrap.core.versions import Version
from bootstrap.knowledge import api_objects
from bootstrap.model.change import Change
from bootstrap.model.settings.difference import difference, names_an_image
from bootstrap.model.settings.patches import files_after, patches_folder
from bootstrap.model.upgrade_progress import control_plane_stops
from bootstrap.probe.cluster import Item

_SECTIONS = {"kube-proxy": "proxy", "coredns": "dns"}
# kubeadm copies them into kube-proxy from its own environment.
_PROXY_VARIABLES = ("http_proxy", "https_proxy", "no_proxy")


def follows_upgrades(change: Change, name: str) -> bool:
    spec, cluster = change.spec, change.facts.cluster
    skipped = all(spec.skips(f"addon/{name}", "UpgradeConfiguration", part) for part in ("apply", "node"))
    disabled = spec.get("ClusterConfiguration", _SECTIONS[name], "disabled")
    return bool(cluster and name in cluster.addons and name in cluster.config_maps and not (skipped or disabled))


def rewritten_at(change: Change, name: str) -> list[Version]:
    """The releases whose kubeadm writes it anew in this run."""
    if not change.facts.cluster or name not in change.facts.cluster.addons:
        return []
    now = difference(change)
    moved = [key for key in now.changed[CLUSTER] if names_an_image(key)] if now and not change.hops else []
    if name == "kube-proxy":
        reconfigured = bool(now and now.changed[PROXY]) or ("imageRepository",) in moved
    else:
        reconfigured = any(key[0] != "etcd" for key in moved)
    upgrades = control_plane_stops(change) if follows_upgrades(change, name) else []
    return list(dict.fromkeys([*[change.version] * reconfigured, *upgrades]))


def image_of(change: Change, name: str, version: Version) -> str:
    images = change.images(version)
    return (images.proxy if name == "kube-proxy" else images.coredns) or ""


def patches_for(change: Change, name: str) -> str:
    """The text of the control planes' kubeadm patches for it."""
    target, releases = api_objects.PATCH_TARGETS[name]
    return "\n".join(
        text
        for host in (change.roster.control_planes if change.target in releases else ())
        if (folder := patches_folder(change.spec, host))
        for path, text in files_after(change.spec, host).items()
        if path.startswith(folder.rstrip("/")) and path.rpartition("/")[2].startswith(target)
    )


def edited_fields(change: Change, name: str) -> list[str]:
    """Those in which it differs from what any kubeadm writes, and that no patch brings back."""
    assert change.facts.cluster
    live = change.facts.cluster.addons[name]
    stock, fields = _fields(api_objects.addon(name, "")), _fields(live)
    managers = {entry.get("manager") for entry in live["metadata"].get("managedFields") or ()}
    # Then what differs came from a newer kubeadm or from a mutating webhook. A removal leaves no manager behind.
    only_kubeadm = "kubeadm" in managers and managers <= {"kubeadm", "kube-controller-manager"}
    edited = [
        field
        for field in stock | fields
        if fields.get(field) not in (stock.get(field), *api_objects.EARLIER[name].get(field, ()))
        and (not only_kubeadm or _is_within(fields.get(field), stock.get(field)))
    ]
    image = live["spec"]["template"]["spec"]["containers"][0]["image"]
    edited += ["image"] * (not only_kubeadm and not image.startswith(tuple(_registries(change))))
    patches = patches_for(change, name)
    return [field for field in edited if field.split()[0] not in patches]


def _is_within(value: Any, whole: Any) -> bool:
    """Whether removals alone make `value` of `whole`."""
    if isinstance(value, dict) and isinstance(whole, dict):
        return all(_is_within(inner, whole.get(key)) for key, inner in value.items())
    if isinstance(value, list) and isinstance(whole, list):
        return all(any(_is_within(entry, other) for other in whole) for entry in value)
    return value is None or value == whole


def _registries(change: Change) -> Iterator[str]:
    yield from ("registry.k8s.io/", "k8s.gcr.io/")
    for configuration in (change.stored, change.configuration(change.version)):
        sections = (configuration, configuration.get("dns") or {})
        yield from filter(None, (section.get("imageRepository") for section in sections))


def _fields(workload: Item) -> dict[str, Any]:
    """Those of its spec, its pod and its container, side by side. kubeadm keeps the replicas."""
    spec = workload["spec"]
    pod, metadata = spec["template"]["spec"], spec["template"].get("metadata") or {}
    container, *others = pod["containers"]
    fields = {
        **_without(spec, "replicas", "template"),
        **_without(pod, "serviceAccount"),
        **_without(container, "image", "securityContext"),
        "containers": others,
        "securityContext of the container": container.get("securityContext"),
        "env": [entry for entry in container.get("env") or () if entry["name"].lower() not in _PROXY_VARIABLES],
        "labels": metadata.get("labels"),
        "annotations": _without(metadata.get("annotations") or {}, "kubectl.kubernetes.io/restartedAt"),
    }
    return {field: value for field, value in fields.items() if value not in (None, {}, [])}


def _without(mapping: Mapping[str, Any], *keys: str) -> dict[str, Any]:
    return {key: value for key, value in mapping.items() if key not in keys}
