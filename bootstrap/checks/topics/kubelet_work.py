"""New settings with which a kubelet starts and reports itself healthy, and then cannot do its work."""

from collections.abc import Iterator

from bootstrap.checks.registry import check
from bootstrap.checks.starting_kubelets import Config, starting_kubelets
from bootstrap.config.values import nanoseconds
from bootstrap.core.findings import Finding, finding
from bootstrap.model.change import Change
from bootstrap.model.roster import Host
from playbooks.module_utils.kw_kube import MANIFESTS

FEWEST_PIDS = 8
"""runc's own threads count against a pod's limit while it starts a container."""


@check
def kubelets_can_run_pods(change: Change) -> Iterator[Finding]:
    """It would be rolled out to every node before the final proof showed the harm."""
    for host, now, config in starting_kubelets(change):
        new = {name: value for name, value in config.items() if value != now.get(name)}
        for name, harm, value in _harms(host, new):
            message = f"with {name} {new[name]}, from its config or a flag, its kubelet would {harm}"
            yield finding("kubelet-cannot-work", message, f"remove that setting, or write {value}", host=host.address)


def _harms(host: Host, new: Config) -> Iterator[tuple[str, str, object]]:
    """Each with a value that would do. One from a patch may be of any type."""
    moved = str(new.get("staticPodPath", MANIFESTS)).rstrip("/") != str(MANIFESTS)
    if moved and (host.control_plane or host.facts.static_pods):
        yield "staticPodPath", "stop kubeadm's static pods", MANIFESTS
    if new.get("podPidsLimit") in range(1, FEWEST_PIDS):
        yield "podPidsLimit", "start no pod", 4096
    if 0 != nanoseconds(str(new.get("runtimeRequestTimeout"))) < nanoseconds("1s"):
        yield "runtimeRequestTimeout", "start no pod", "2m"
