"""The text of the config file for a cluster that runs already."""

from collections.abc import Mapping, Set
from pathlib import Path
from typing import Any

from bootstrap.config.cluster import Ssh
from bootstrap.config.dump import dump, for_reading, inline
from bootstrap.config.kinds import header
from bootstrap.config.template import Hosts


def adopted_config(
    *,
    name: str,
    ssh: Ssh,
    control_planes: Hosts,
    workers: Hosts,
    network: str,
    bundle: Path | None,
    architectures: Set[str],
    packages: Set[str],
    settings: Mapping[str, Any],
    documents: Mapping[str, Mapping[str, Any]],
) -> str:
    """`settings` are more fields of the Cluster. `documents` are by kind, with no header. Empty ones are left out."""
    login = ssh.model_dump(mode="json", by_alias=True, exclude_none=True)
    lines = [
        "# Read from the running cluster. What is left out has kubeadm's default.",
        "apiVersion: kubewright/v1",
        "kind: Cluster",
        f"name: {inline(name)}",
        *[f"ssh: {inline(login)}"] * bool(login),
        dump({"controlPlanes": list(control_planes), "workers": list(workers)}).rstrip(),
        f"network: {network}" + "  # The cluster's own CNI stays as it is." * (network == "none"),
        *[f"bundle: {inline(str(bundle))}"] * bool(bundle),
        *[f"bundleArchitectures: {inline(sorted(architectures))}"] * bool(architectures - {"amd64"}),
        *[f"bundlePackages: {inline(sorted(packages))}"] * bool(packages),
        for_reading(dict(settings)) if settings else "",
    ]
    return "---\n".join(
        ["\n".join(lines), *(dump(header(kind) | dict(fields)) for kind, fields in documents.items() if fields)]
    )
