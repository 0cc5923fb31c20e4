"""Making hosts members: the first by init, the others by join."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from bootstrap.checks.change import Change
from bootstrap.config.kubeadm import init_config, join_config
from bootstrap.plan import binaries, kubeadm
from bootstrap.plan.late import VIA, Late, Moment
from bootstrap.plan.reset import kubeadm_reset
from bootstrap.plan.steps import Step, step
from bootstrap.probe.roster import Host, Standing


def undo_unfinished(change: Change) -> Iterator[Step]:
    unfinished = [host for host in change.roster.joining if host.standing is Standing.UNFINISHED]
    if not change.installing:
        # While its etcd still runs, as the cluster may need that member's vote to remove it.
        for host in unfinished:
            member = {"name": host.name, "ip": host.ip} if host.control_plane else None
            forget = {"via": VIA, "forget": {"node": host.name, "member": member}}
            title = f"Take the unfinished join of {host.name} out of the cluster"
            yield Step(f"forget-{host.name}", title, "forget", {host.address: forget})

    def variables(host: Host) -> dict[str, Any]:
        return {"reset": kubeadm_reset(change.spec, host) | {"keep_authorities": "init" in host.facts.state.begun}}

    yield from step("undo", "Undo an init or join that did not finish", "reset", unfinished, variables)


def init(change: Change, host: Host) -> Step:
    version = change.target
    documents = {**change.spec.documents, "ClusterConfiguration": change.configuration(version)}
    arguments = {
        "argv": [_installed_kubeadm(host), "init", "--skip-token-print", "--skip-certificate-key-print"],
        "config": init_config(replace(change.spec, documents=documents), version, kubeadm.identity(change, host)),
        "work": "init",
        "leaves": ["proof"],
        "hosts_line": change.endpoint_name and f"{host.ip} {change.endpoint_name}",
    }
    details = {host.address: [f"kubeadm init, as {host.name} at {host.ip}, with the endpoint {change.endpoint}"]}
    return Step(
        "init", f"Start the control plane at {version}", "kubeadm", {host.address: {"kubeadm": arguments}}, details
    )


def join(change: Change, hosts: Sequence[Host]) -> Iterator[Step]:
    """etcd takes one new member at a time; workers join together."""
    for host in hosts:
        if host.control_plane:
            yield from _join(change, [host], f"join-{host.name}", f"Join {host.name} as a control plane")
    yield from _join(change, [host for host in hosts if not host.control_plane], "join-workers", "Join workers")


def _join(change: Change, hosts: Sequence[Host], id: str, title: str) -> Iterator[Step]:
    def variables(host: Host) -> dict[str, Any]:
        found: dict[str, Any] = {
            "via": VIA,
            "invite": {"token": Late(lambda moment: moment.token)},
            "kubeadm": {
                "argv": [_installed_kubeadm(host), "join"],
                "config": Late(lambda moment: _config(change, host, moment)),
                "work": "join",
                "leaves": ["proof"],
                # No static pod runs before a join, so until then the name leads straight to a control plane.
                "hosts_line": change.endpoint_name
                and Late(lambda moment: f"{moment.control_plane.ip} {change.endpoint_name}"),
            },
        }
        if host.control_plane:
            found["invite"]["certificates"] = Late(lambda moment: _upload_certificates(change, moment))
            found["settle"] = {"runtime": host.endpoint, "version": change.target.tag, "steady": 1}
        return found

    yield from step(id, title, "join", hosts, variables, lambda host: [f"kubeadm join, as {host.name} at {host.ip}"])


def _config(change: Change, host: Host, moment: Moment) -> str:
    direct = (moment.control_plane.facts.api.url if moment.control_plane.facts.api else "").removeprefix("https://")
    return join_config(
        change.spec,
        change.target,
        kubeadm.identity(change, host),
        control_plane=host.control_plane,
        endpoint=(
            change.endpoint
            if ":" in change.endpoint
            else change.endpoint and f"{change.endpoint}:{change.spec.api_port}"
        )
        or direct,
        token=moment.token,
        ca_hash=moment.ca_hash,
        certificate_key=moment.certificate_key if host.control_plane else None,
    )


def _upload_certificates(change: Change, moment: Moment) -> dict[str, Any]:
    via = moment.control_plane
    phase = ["init", "phase", "upload-certs", "--upload-certs", "--skip-certificate-key-print"]
    config = kubeadm.phase_config(change, via, change.target, certificateKey=moment.certificate_key)
    return {"argv": [_installed_kubeadm(via), *phase], "config": config}


def _installed_kubeadm(host: Host) -> str:
    return host.facts.tools.get("kubeadm", f"{binaries.BIN}/kubeadm")
