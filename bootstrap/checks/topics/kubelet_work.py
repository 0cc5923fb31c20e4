"""New settings with which a kubelet starts and reports itself healthy, and then cannot do its work."""

from collections.abc import Iterator

from bootstrap.checks.registry import check
from bootstrap.checks.starting_kubelets import starting_kubelets
from bootstrap.config.values import MEDIA_TYPES, nanoseconds
from bootstrap.core.findings import Finding, finding
from bootstrap.model.change import Change
from bootstrap.model.next_kubelets import next_kubelets
from playbooks.module_utils.kw_kube import MANIFESTS

FEWEST_PIDS = 8
"""runc's own threads count against a pod's limit while it starts a container."""


@check
def kubelets_can_run_pods(change: Change) -> Iterator[Finding]:
    """It would be rolled out to every node before the final proof showed the harm."""
    for host, now, config in starting_kubelets(change):
        new = {name: value for name, value in config.items() if value != now.get(name)}
        folder = str(new.get("staticPodPath", MANIFESTS)).rstrip("/")
        static = host.control_plane or bool(host.facts.static_pods)
        for name, is_wrong, harm, value in (
            ("staticPodPath", static and folder != str(MANIFESTS), "stop kubeadm's static pods", MANIFESTS),
            ("podPidsLimit", 0 < new.get("podPidsLimit", 0) < FEWEST_PIDS, "start no pod", 4096),
            ("runtimeRequestTimeout", _is_short(new.get("runtimeRequestTimeout", "0")), "start no pod", "2m"),
            (
                "contentType",
                (new.get("contentType") or MEDIA_TYPES[0]) not in MEDIA_TYPES,
                "not report",
                MEDIA_TYPES[0],
            ),
        ):
            if is_wrong:
                message = f"with {name} {new[name]}, from its config or a flag, its kubelet would {harm}"
                yield finding(
                    "kubelet-cannot-work", message, f"remove that setting, or write {value}", host=host.address
                )


def _is_short(duration: str) -> bool:
    return 0 != nanoseconds(duration) < nanoseconds("1s")


@check
def kubelets_keep_their_names(change: Change) -> Iterator[Finding]:
    """A kubelet's certificate lets it report for one Node alone."""
    for host, _, flags in next_kubelets(change):
        name = dict(flags).get("hostname-override", "").strip().lower()
        if not host.joins and name not in ("", host.name):
            message = f"with --hostname-override={name} its kubelet would no longer report as {host.name}"
            yield finding("kubelet-cannot-work", message, "remove that flag", host=host.address)
