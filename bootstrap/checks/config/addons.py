"""Add-ons that the cluster in the file would not serve, or whose pod network does not match it."""

from collections.abc import Iterator, Mapping
from ipaddress import ip_network
from typing import Any

from bootstrap.checks.config.limits import unless_patched
from bootstrap.config.faults import closest, shown
from bootstrap.config.flags import BOOLEANS, flags_of
from bootstrap.config.spec import Addon, Spec
from bootstrap.config.values import FORMS
from bootstrap.core.findings import Finding, ObjectRef, finding
from bootstrap.core.versions import Minor
from bootstrap.knowledge import behaviours
from bootstrap.knowledge.base import Knowledge
from bootstrap.model.network_plugins import calico_pools, field, flannel_config

_TURNED_OFF = "it is turned off"


def _objects(spec: Spec) -> Iterator[tuple[Addon, ObjectRef, Mapping[str, Any]]]:
    for addon in spec.objects:
        is_list = addon.ref.kind.endswith("List") and isinstance(addon.data.get("items"), list)
        for data in addon.data["items"] if is_list else [addon.data]:
            names = [
                field(data, *path)
                for path in (["apiVersion"], ["kind"], ["metadata", "namespace"], ["metadata", "name"])
            ]
            api_version, kind, namespace, name = (text if isinstance(text, str) else None for text in names)
            if api_version and kind:
                yield addon, ObjectRef(api_version, kind, namespace, name), data


def _place(addon: Addon, ref: ObjectRef, text: str) -> dict[str, Any]:
    """The add-on's first line that has this text outside a comment."""
    numbers = (number for number, line in enumerate(addon.text.split("\n")) if text in line.partition("#")[0])
    return addon.at(next(numbers, 0)) | {"object": ref}


def addon_api_findings(spec: Spec, minor: Minor, knowledge: Knowledge) -> Iterator[Finding]:
    """`scan` reports the APIs that are removed. These are the ones that are not there yet, or are turned off."""
    objects = list(_objects(spec))
    custom = {str(field(data, "spec", "group")) for _, ref, data in objects if ref.kind == "CustomResourceDefinition"}
    built_in = knowledge.built_in_groups() - custom
    for addon, ref, _ in objects:
        if ref.group in built_in and (fault := _not_served(spec, ref, minor, knowledge)):
            cause, fix = fault
            message = f"Kubernetes {minor} does not serve {shown(ref.api_version)} {shown(ref.kind)}: {cause}"
            place = _place(addon, ref, ref.api_version)
            doubt = "as far as is known, " * (minor > knowledge.newest_minor)
            problem = finding("addon-api-not-served", doubt + message, fix, harmless=doubt, **place)
            yield unless_patched(spec, problem) if cause == _TURNED_OFF else problem


def _not_served(spec: Spec, ref: ObjectRef, minor: Minor, knowledge: Knowledge) -> tuple[str, str] | None:
    lifecycle = knowledge.api(ref.api_version, ref.kind)
    if lifecycle is None or minor < lifecycle.introduced:
        served = [f"{version} {kind}" for (version, kind), life in knowledge.apis().items() if life.served_at(minor)]
        guess = closest(f"{ref.api_version} {ref.kind}", [api for api in served if api.endswith(f" {ref.kind}")], 0)
        guess = guess or closest(f"{ref.api_version} {ref.kind}", served, 0.85)
        cause = f"it comes in {lifecycle.introduced}" if lifecycle else "there is no such API"
        return cause, f"use {guess}, whose fields may differ" if guess else "correct apiVersion and kind, or remove it"
    if not lifecycle.served_at(minor):
        return None
    stage = next((stage for stage in ("alpha", "beta") if stage in ref.api_version), "ga")
    new_beta = lifecycle.introduced in behaviours.BETA_APIS_OFF_BY_DEFAULT and not ref.api_version.startswith("flowc")
    on = stage == "ga" or (stage == "beta" and not new_beta)
    switches = flags_of(spec, "kube-apiserver").pairs("runtime-config")
    resources = (key for key in switches if key.startswith(f"{ref.api_version}/{ref.kind.lower()[:-1]}"))
    for key in ("api/all", f"api/{stage}", ref.api_version, f"api/{ref.api_version}", *resources):
        on = BOOLEANS.get(switches[key] or "true", on) if key in switches else on
    fix = f"give the API server the flag runtime-config: {ref.api_version}=true"
    return None if on else (_TURNED_OFF, fix + ", and turn on the API's feature gate" * (stage != "ga"))


def cni_range_findings(spec: Spec) -> Iterator[Finding]:
    """Calico's operator refuses a pool outside podSubnet, and Flannel exits on a node outside its network."""
    pods = [ip_network(cidr) for cidr in (spec.pod_subnet or "").split(",") if cidr]
    for addon, ref, data in _objects(spec) if pods else ():
        for text in _calico_pools(ref, data):
            pool = ip_network(text, strict=False)
            if not any(
                pod.version == pool.version and pod.overlaps(pool) and pod.prefixlen <= pool.prefixlen for pod in pods
            ):
                message = f"Calico's pool {pool} is not inside the pod range {spec.pod_subnet}"
                fix = "make the pool a part of networking.podSubnet, or the same"
                yield finding("addon-pod-range", message, fix, **_place(addon, ref, text))
        for text in _flannel_networks(ref, data):
            network = ip_network(text, strict=False)
            if not any(pod.version == network.version and pod.network_address in network for pod in pods):
                message = f"Flannel's network {network} does not hold the pod range {spec.pod_subnet}"
                fix = "make `Network` in net-conf.json the same as networking.podSubnet"
                yield finding("addon-pod-range", message, fix, **_place(addon, ref, text))


def _calico_pools(ref: ObjectRef, data: Mapping[str, Any]) -> list[str]:
    if (ref.group, ref.kind) != ("operator.tigera.io", "Installation"):
        return []
    return _ranges([field(pool, "cidr") for pool in calico_pools(data.get("spec"))])


def _flannel_networks(ref: ObjectRef, data: Mapping[str, Any]) -> list[str]:
    if ref.kind == "ConfigMap" and "flannel" in (ref.name or ""):
        return _ranges([field(flannel_config(data.get("data")), "Network")])
    return []


def _ranges(values: list[Any]) -> list[str]:
    return [text for text in values if isinstance(text, str) and FORMS["cidr"].fits(text)]
