"""The order of charts and add-ons on a cluster that has no pod network yet."""

from dataclasses import replace

from bootstrap.artifacts.needs import images_in
from bootstrap.config.spec import Addon, Chart, Spec
from bootstrap.model.custom_resources import defined_groups
from bootstrap.model.network_plugins import field, plugins_in

Part = list[Addon] | Chart


def with_network_first(spec: Spec) -> Spec:
    """Each part is awaited, and its pods would wait for a network that comes later.

    So the network moves ahead of the first part with such pods, and takes the charts of CRDs along.
    """
    parts = spec.in_sequence
    network = next((number for number, part in enumerate(parts) if _is_network(part)), 0)
    first = next((number for number in range(network) if _needs_network(parts[number])), network)
    if first == network:
        return spec
    passed = parts[first:network]
    late = [part for part in passed if not _only_crds(part)]
    moved = parts[network]
    if isinstance(moved, list):
        # Custom resources beside the network stay behind their CRDs.
        crds = (crd for part in late if isinstance(part, Chart) and part.rendered for crd in part.rendered.crds)
        groups = defined_groups([*crds, *(addon for part in late for addon in objects_of(part))])
        late.append([addon for addon in moved if addon.ref.group in groups])
        moved = [addon for addon in moved if addon.ref.group not in groups]
    early = [*parts[:first], *filter(_only_crds, passed), moved]
    addons: list[Addon] = []
    charts = []
    for part in (*early, *late, *parts[network + 1 :]):
        if isinstance(part, list):
            addons += part
        else:
            charts.append(replace(part, position=len(addons)))
    return replace(spec, addons=tuple(addons), charts=tuple(charts))


def objects_of(part: Part) -> list[Addon]:
    return part if isinstance(part, list) else [*part.rendered.objects] if part.rendered else []


def pod_owners(part: Part) -> list[Addon]:
    return [addon for addon in objects_of(part) if addon.ref.kind in ("DaemonSet", "Deployment", "StatefulSet", "Job")]


def _is_network(part: Part) -> bool:
    return bool(plugins_in(image for addon in pod_owners(part) for image in images_in(addon.data)))


def _needs_network(part: Part) -> bool:
    return not all(field(addon.data, "spec", "template", "spec", "hostNetwork") for addon in pod_owners(part))


def _only_crds(part: Part) -> bool:
    return isinstance(part, Chart) and all(addon.ref.kind == "CustomResourceDefinition" for addon in objects_of(part))
