"""`kubeconfig`: the administrator's kubeconfig, made to work from where the operator is."""

from pathlib import Path
from urllib.parse import urlsplit

from bootstrap.config.dump import dump
from bootstrap.config.spec import Spec
from bootstrap.core.documents import mapping_in
from bootstrap.core.findings import Blocked, finding
from bootstrap.core.private import private_file
from bootstrap.core.text import with_port
from bootstrap.jobs.controller import Controller
from bootstrap.jobs.reports import Report
from bootstrap.jobs.targets import why_no_cluster
from bootstrap.model.host.certificates import is_served_as
from bootstrap.model.roster import Host, make_roster
from bootstrap.model.virtual_ip import address_on
from bootstrap.probe.facts import Facts
from bootstrap.probe.host import ADMIN
from bootstrap.probe.ssh.connection import ConnectionLost
from bootstrap.probe.ssh.pool import Connections


def save_kubeconfig(cluster: Controller, path: Path) -> Report:
    text = fetch_kubeconfig(cluster.spec, cluster.look(), cluster.connections)
    with private_file(path) as file:
        file.write(text.encode())
    return Report(f"Wrote {path}. Give it to kubectl with --kubeconfig, or in KUBECONFIG.", (), {"file": str(path)})


def fetch_kubeconfig(spec: Spec, facts: Facts, connections: Connections) -> str:
    """The kubeconfig can come only from a control plane whose admin.conf is whole.

    Healthy ones are tried first. Raises Blocked.
    """
    hosts = sorted(make_roster(spec, facts).control_planes, key=lambda host: not host.serves_api)
    if not hosts:
        raise Blocked(*why_no_cluster(spec, facts))
    failures = []
    for host in hosts:
        try:
            result = connections[host.address].run(["cat", ADMIN])
            if result.code:
                raise ValueError(result.stderr.strip())
            return rewritten(result.stdout.decode(), spec, host)
        except (ConnectionLost, ValueError) as error:
            message, fix = f"it cannot be used: {error}", "kubeadm init phase kubeconfig admin"
            failures.append(finding("kubeconfig-unreadable", message, fix, host=host.address, file=ADMIN))
    raise Blocked(*failures)


def rewritten(admin_conf: str, spec: Spec, host: Host) -> str:
    """Its names come from the cluster's, so that the files of several clusters can be merged."""
    match mapping_in(admin_conf):
        case {"clusters": [{"cluster": dict(cluster)}, *_], "users": [{"user": dict(user)}, *_]}:
            name, admin = spec.cluster.name, f"{spec.cluster.name}-admin"
            server = _server(spec, host, str(cluster.get("server", "")))
            return dump(
                {
                    "apiVersion": "v1",
                    "kind": "Config",
                    "clusters": [{"name": name, "cluster": cluster | {"server": server}}],
                    "users": [{"name": admin, "user": user}],
                    "contexts": [{"name": name, "context": {"cluster": name, "user": admin}}],
                    "current-context": name,
                }
            )
    raise ValueError("it names no cluster or no user")


def _server(spec: Spec, host: Host, given: str) -> str:
    """The operator's own endpoint outlives any one control plane. Kubewright's name resolves only on the nodes."""
    own = urlsplit(host.facts.api.url if host.facts.api else given)
    endpoint = urlsplit(given).hostname
    # A name that the host finds in its own /etc/hosts is unlikely to resolve anywhere else.
    local = {word for line in host.facts.files.get("/etc/hosts", "").splitlines() for word in line.split()[1:]}
    local |= {spec.managed_endpoint_name or "", "localhost", "127.0.0.1", "::1"}
    if endpoint not in (*local, own.hostname) and is_served_as(host, endpoint or ""):
        return given
    if (virtual := address_on(host)) and is_served_as(host, virtual):
        return f"https://{virtual}:{own.port or spec.api_port}"
    # The file's address may be an alias of ~/.ssh/config, and a node's short name is in its certificate.
    reached = [host.address] * ("." in host.address or ":" in host.address) + [host.facts.ssh_address]
    usable = (candidate for candidate in reached if candidate and candidate not in ("127.0.0.1", "::1"))
    address = next((candidate for candidate in usable if is_served_as(host, candidate)), own.hostname or "")
    return f"https://{with_port(address, own.port or spec.api_port)}"
