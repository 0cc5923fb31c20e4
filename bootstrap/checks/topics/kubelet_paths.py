"""Files and sockets that a kubelet's new settings name, and that it opens only once it has reached the runtime."""

from collections.abc import Iterator

from bootstrap.checks.registry import check
from bootstrap.checks.starting_kubelets import starting_kubelets
from bootstrap.core.findings import Finding, finding
from bootstrap.model.change import Change
from bootstrap.probe.host import socket_path
from bootstrap.probe.named_files import kubelet_paths


@check
def new_paths_exist(change: Change) -> Iterator[Finding]:
    """Without its image service the kubelet exits, and without its resolver file it starts no pod."""
    named = kubelet_paths(change.spec)
    for host, now, config in starting_kubelets(change):
        written = (file.path for file in change.spec.files_of(host.address))
        there = {*host.facts.paths, *host.facts.files, *written, host.endpoint}
        # A new host's resolver file has a check of its own.
        for field in ("imageServiceEndpoint", *["resolvConf"] * (not host.joins)):
            path = str(config.get(field) or "").removeprefix("unix://")
            if (
                config.get(field) != now.get(field)
                and path in named
                and socket_path(path) not in map(socket_path, there)
            ):
                message = f"it has no {path}, which the kubelet needs for {field}"
                yield finding("component-file-missing", message, "correct that setting", host=host.address)
