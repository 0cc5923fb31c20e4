"""Flags that wait in the operator's files for the kubelet's next start."""

from collections.abc import Iterator

from bootstrap.checks.registry import check
from bootstrap.config.values import FORMS
from bootstrap.core.findings import Finding, finding
from bootstrap.model.affected_hosts import affected
from bootstrap.model.change import Change
from bootstrap.model.host.kubelet_command import deletion, pending_flags
from bootstrap.model.settings.host_files import FLAGS_FILE
from bootstrap.model.upgrade_progress import kubelet_stops
from bootstrap.probe.host import socket_path


@check
def kubelets_stay_who_they_are(change: Change) -> Iterator[Finding]:
    """A flag in the operator's files outranks kubeadm's, and gives the kubelet another address, name or runtime."""
    for host in affected(change):
        for flag in pending_flags(host.facts):
            # The kubelet passes over what is no address.
            addresses = [text for text in flag.value.split(",") if FORMS["ip"].fits(text)]
            if flag.name == "node-ip" and addresses and {host.ip, "::", "0.0.0.0"}.isdisjoint(addresses):
                own = host.ip
            elif flag.name == "hostname-override" and host.joins and flag.value.lower() != host.name:
                own = host.name
            elif flag.name == "container-runtime-endpoint" and socket_path(flag.value) != socket_path(host.endpoint):
                own = host.endpoint
            else:
                continue
            message = f"the kubelet would start with --{flag.name}={flag.value}, where this node has {own}"
            fix = (flag.file != FLAGS_FILE and deletion(host.facts, flag)) or f"write --{flag.name}={own}"
            yield finding("kubelet-flag-conflict", message, fix, host=host.address, file=flag.file)


@check
def flags_have_been_tried(change: Change) -> Iterator[Finding]:
    """The tables know removed flags, but no misspelt name or bad value, and the upgrade would be the first to try."""
    for host in change.roster.members:
        if host.facts.kubelet_flags and kubelet_stops(change, host):
            for flag in (flag for flag in pending_flags(host.facts) if flag.file != FLAGS_FILE):
                message = f"the kubelet has yet to start with this --{flag.name}"
                yield finding("kubelet-flag-untried", message, "add --rehearse", host=host.address, file=flag.file)
