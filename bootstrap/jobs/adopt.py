"""`adopt`: reads a running kubeadm cluster, given one of its control planes, into a config file."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import ValidationError

from bootstrap.checks.adoption import adopted_text, adoption_findings, refuse_unadoptable
from bootstrap.config.cluster import Node
from bootstrap.config.load import read_spec
from bootstrap.config.values import is_ip
from bootstrap.core.api import ApiError
from bootstrap.core.findings import Blocked, Finding, finding
from bootstrap.knowledge.base import load_knowledge
from bootstrap.model.adopted_settings import own_files
from bootstrap.model.roster import registered_name
from bootstrap.probe.api import SshApi
from bootstrap.probe.cluster import NodeFacts, parse_cluster, read_cluster
from bootstrap.probe.facts import Facts
from bootstrap.probe.gather_facts import gather_host_facts
from bootstrap.probe.host import HostFacts
from bootstrap.probe.host_settings import read_settings
from bootstrap.probe.ssh.access import Access
from bootstrap.probe.ssh.pool import Connections

_NO_ANSWER = ("ssh-name-unresolved", "ssh-unreachable")


@dataclass(frozen=True)
class Adoption:
    text: str
    findings: tuple[Finding, ...]


def first_host(host: str, user: str | None, port: int | None, identity: Path | None, jump: str | None) -> Node:
    """`host` is as ssh takes it, and may have a user. Raises ValueError."""
    own_user, _, address = host.rpartition("@")
    identity_file = identity and str(identity.expanduser().absolute())
    ssh = {"user": user or own_user or None, "port": port, "identityFile": identity_file, "proxyJump": jump}
    try:
        return Node.model_validate({"address": address, "ssh": ssh})
    except ValidationError as invalid:
        faults = (f"{' '.join(map(str, error['loc']))}: {error['msg']}" for error in invalid.errors())
        raise ValueError("\n".join(faults).replace("Value error, ", "")) from None


def adopt(
    first: Node,
    file: Path,
    access: Access,
    progress: Callable[[str], None],
    *,
    name: str | None = None,
    bundle: Path | None = None,
) -> Adoption:
    """Every host is logged in to as `first` is. The caller writes `file`. Raises Blocked."""
    with Connections(access) as connections:
        progress(f"reading {first.address}")
        facts = _with_cluster(first, connections)
        assert facts.cluster
        progress("looking for every node")
        linux = {name: node for name, node in facts.cluster.nodes.items() if not node.windows}
        addresses, hosts, findings = _find_nodes(first, facts.hosts[first.address], linux, connections)
        listed = {address: own_files(host.state.listed) for address, host in hosts.items()}
        asked = {address: [dict.fromkeys(paths, False), [], [], []] for address, paths in listed.items() if paths}
        facts = replace(facts, hosts=hosts, host_settings=read_settings(connections, asked))
    text = adopted_text(facts, addresses, name=name, ssh=first.ssh, bundle=bundle)
    spec, faults = read_spec(file, text.encode())
    more = adoption_findings(spec, facts, load_knowledge()) if spec and spec.declared_cluster and spec.version else ()
    return Adoption(text, (*findings, *faults, *more))


def _with_cluster(first: Node, connections: Connections) -> Facts:
    """`adopt` reads the cluster through the API server on the host that it is given, and so needs one that answers."""
    facts = gather_host_facts([first], connections)
    if facts.failures:
        raise Blocked(*facts.failures)
    if not (api := facts.hosts[first.address].api):
        message = "it is no control plane of a kubeadm cluster: it has no manifest of an API server"
        raise Blocked(finding("adopt-no-control-plane", message, "name a control plane", host=first.address))
    try:
        facts = replace(facts, cluster=parse_cluster(read_cluster(SshApi(connections, {first.address: api.url}))))
    except ApiError as error:
        fix = "name another control plane; if certificates have expired, run `kubeadm certs renew all` on this one"
        message = f"the cluster's API cannot be read: {error.message}"
        raise Blocked(finding("api-unavailable", message, fix, host=first.address)) from None
    refuse_unadoptable(facts, first.address)
    return facts


def _find_nodes(
    first: Node, known: HostFacts, nodes: Mapping[str, NodeFacts], connections: Connections
) -> tuple[dict[str, str], dict[str, HostFacts], list[Finding]]:
    """Each Node's address by its name; the facts by address; and a finding for each Node that was not reached."""
    addresses, hosts = {registered_name(known) or known.hostname.lower(): first.address}, {first.address: known}
    untried = {name: list(_candidates(node, first)) for name, node in nodes.items() if name not in addresses}
    failures: dict[str, Finding] = {}
    while trying := {name: left.pop(0) for name, left in untried.items() if left and name not in addresses}:
        facts = gather_host_facts(list(trying.values()), connections)
        for name, entry in trying.items():
            host_facts = facts.hosts.get(entry.address)
            failure = next((item for item in facts.failures if item.host == entry.address), None)
            if (
                host_facts
                and host_facts.ca_hash == known.ca_hash
                and (registered_name(host_facts) or host_facts.hostname.lower()) == name
            ):
                addresses[name], hosts[entry.address] = entry.address, host_facts
            # A host that answers and refuses says more than a name that does not resolve.
            elif failure and (name not in failures or failures[name].id in _NO_ANSWER):
                failures[name] = failure
    lost = [name for name in untried if name not in addresses]
    addresses |= {name: (name in failures and failures[name].host) or name for name in lost}
    return addresses, hosts, [_unreached(name, addresses[name], failures.get(name)) for name in lost]


def _candidates(node: NodeFacts, first: Node) -> Iterator[Node]:
    """Names first, unless the operator gave an IP."""
    reported = [entry["address"] for entry in node.item.get("status", {}).get("addresses", ())]
    for address in sorted(dict.fromkeys([node.name, *reported]), key=lambda name: is_ip(name) != is_ip(first.address)):
        with suppress(ValidationError):
            yield Node(address=address, ssh=first.ssh)


def _unreached(name: str, address: str, failure: Finding | None) -> Finding:
    """A Node is in the file under an address that does not work, so no plan can be made until that is fixed."""
    cause = failure.message if failure else "they all belong to other hosts"
    fix = f"put the address that reaches it in the file, in place of {address}"
    if failure and failure.id not in _NO_ANSWER:
        fix = failure.fix
    message = f"the Node {name} was reached by none of its names and addresses: {cause}"
    return finding("adopt-node-unreached", message, fix, host=address)
