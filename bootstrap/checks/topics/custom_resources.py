"""Custom resources of a first install, where no API server can be asked for their CRDs."""

from collections.abc import Iterator

from bootstrap.checks.registry import check
from bootstrap.core.findings import Finding, finding
from bootstrap.model.change import Change
from bootstrap.model.custom_resources import defined_groups
from bootstrap.model.network_first import objects_of, pod_owners
from bootstrap.model.releases import hooks_of


@check
def crds_come_first(change: Change) -> Iterator[Finding]:
    """Helm looks up every kind of a release before it creates anything but `crds/`. Add-ons' CRDs go first."""
    known, runs_pods = {"", *change.knowledge.built_in_groups()}, False
    in_file = defined_groups(change.spec.objects)
    for part in change.in_sequence if change.installing else ():
        if isinstance(part, list):
            known, runs_pods = known | defined_groups(part), runs_pods or bool(pod_owners(part))
        elif part.rendered:
            known |= defined_groups(part.rendered.crds)
        lacking = (item for item in objects_of(part) if item.ref.group not in known and not hooks_of(item))
        for group, item in {item.ref.group: item for item in lacking}.items():
            # An operator may install its CRDs as it starts.
            doubt = runs_pods and group not in in_file
            yield finding(
                "crd-missing",
                f"nothing before it in the file defines {group}" + ", unless an operator does" * doubt,
                "put the chart or the documents with its CRD earlier in the file",
                harmless=doubt,
                object=item.ref,
                **item.at(),
            )
        known, runs_pods = known | defined_groups(objects_of(part)), runs_pods or bool(pod_owners(part))
