"""The timer on each control plane that approves the serving certificates of the file's nodes."""

import json
from collections.abc import Iterator, Sequence

from bootstrap.config.hardening import approves_kubelets
from bootstrap.core.documents import mapping_in
from bootstrap.model.change import Change
from bootstrap.model.node_addresses import addresses_of
from bootstrap.model.roster import Host
from bootstrap.plan.edits import HEADER, Edits
from bootstrap.plan.plays import ApproverPlay
from bootstrap.plan.runtimes.wanted import RuntimeFile
from bootstrap.plan.steps import Step, step
from playbooks.module_utils.kw_inputs import Approver, File
from playbooks.module_utils.kw_operations import Operation
from playbooks.module_utils.kw_serving_certs import CODE, SETTINGS, UNIT

TIMER = f"/etc/systemd/system/{UNIT}.timer"
TIMER_TEXT = """\
[Unit]
Description=Kubewright's approval of the kubelets' serving certificates

[Timer]
OnActiveSec=30
OnUnitInactiveSec=30
AccuracySec=1

[Install]
WantedBy=timers.target
"""


def start_approver(change: Change, nodes: Sequence[Host]) -> Iterator[Step]:
    """Before any kubelet asks."""
    files = _files(change, nodes)
    hosts = [host for host in change.roster.control_planes if files and _is_pending(host, files)]
    play, title = _play(files, None), "Approve serving certificates for the file's nodes"
    return step("approver.start", title, hosts, lambda _: play, lambda host: _edits(host, files).describe())


def finish_approver(change: Change, nodes: Sequence[Host]) -> Iterator[Step]:
    files = _files(change, nodes)
    hosts = [host for host in nodes if host.control_plane]
    hosts = [host for host in hosts if _is_pending(host, files) or (files and change.roster.joining)]
    names = [host.name for host in nodes if files and (host.joins or not change.waits(host))]

    def details(host: Host) -> list[str]:
        if not files:
            return [f"remove {UNIT}.timer"]
        return _edits(host, files).describe() if host.joins else []

    title = "See that each kubelet has its serving certificate" if names else "End the approval of serving certificates"
    return step("approver", title, hosts, lambda host: _play(files, names if host is hosts[0] else []), details)


def forget_node(hosts: Sequence[Host], name: str) -> Iterator[Step]:
    """Its client certificate stays valid. The others keep their entries, whether they answer now or not."""

    def play(host: Host) -> ApproverPlay | None:
        nodes = mapping_in(host.facts.files.get(str(SETTINGS), "")).get("nodes", {})
        return _play([_settings(nodes)], []) if nodes.pop(name, None) else None

    return step("approver", f"Approve no more certificates for {name}", hosts, play)


def _play(files: list[RuntimeFile], confirm: list[str] | None) -> ApproverPlay:
    return ApproverPlay(Approver([File(file.path, file.content, file.mode) for file in files], confirm))


def _files(change: Change, nodes: Sequence[Host]) -> list[RuntimeFile]:
    if not approves_kubelets(change.spec):
        return []
    addresses = {host.name: addresses_of(change, host) for host in nodes}
    return [_settings(addresses), RuntimeFile(TIMER, HEADER + TIMER_TEXT)]


def _settings(nodes: dict[str, list[str]]) -> RuntimeFile:
    return RuntimeFile(str(SETTINGS), json.dumps({"format": 1, "nodes": nodes}, indent=1, sort_keys=True) + "\n")


def _is_pending(host: Host, files: list[RuntimeFile]) -> bool:
    if Operation.APPROVER in host.facts.state.begun:
        return True
    return bool(_edits(host, files)) or str(CODE) not in host.facts.paths if files else TIMER in host.facts.files


def _edits(host: Host, files: list[RuntimeFile]) -> Edits:
    edits = Edits(host, Operation.APPROVER)
    for file in files:
        edits.write(file)
    return edits
