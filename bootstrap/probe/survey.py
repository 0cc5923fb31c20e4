"""Reads the hosts in parallel, and then the API. Nothing here writes."""

import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from bootstrap.config.cluster import Node
from bootstrap.config.spec import Spec
from bootstrap.core.api import ApiError
from bootstrap.core.findings import Finding, blocker
from bootstrap.probe import program
from bootstrap.probe.api import SshApi
from bootstrap.probe.cluster import parse_cluster, read_cluster
from bootstrap.probe.facts import Facts
from bootstrap.probe.host import HostFacts
from bootstrap.probe.parse import parse_host
from bootstrap.probe.roster import make_roster
from bootstrap.probe.ssh.connection import Connection, ConnectionLost
from bootstrap.probe.ssh.pool import Connections

HOSTS_AT_ONCE = 100
Targets = Mapping[str, Sequence[tuple[str, int]]]


def survey(spec: Spec, connections: Connections) -> Facts:
    facts = survey_hosts(spec.nodes, connections, named_files(spec))
    # Before the roster can tell an unfinished init from a cluster in use, it needs to hear from that API server.
    control_planes = (facts.hosts.get(entry.address) for entry in spec.cluster.control_planes)
    serving = {found.address: found.api.url for found in control_planes if found and found.api and found.api.version}
    urls = make_roster(spec, facts).api_urls or serving
    if not urls:
        return facts
    try:
        facts = replace(facts, cluster=parse_cluster(read_cluster(SshApi(connections, urls))))
    except ApiError as error:
        facts = replace(facts, cluster_error=error.message)
    return facts if make_roster(spec, facts).members else replace(facts, cluster=None, cluster_error=None)


def survey_hosts(nodes: Sequence[Node], connections: Connections, files: Sequence[str] = ()) -> Facts:
    failures = connections.open(nodes)
    reached = [connections[node.address] for node in nodes if node.address in connections]
    with ThreadPoolExecutor(HOSTS_AT_ONCE) as pool:
        answers = list(pool.map(lambda connection: _facts_or_failure(connection, files), reached))
    return Facts(
        taken=datetime.now(UTC),
        hosts={answer.address: answer for answer in answers if isinstance(answer, HostFacts)},
        failures=(*failures, *(answer for answer in answers if isinstance(answer, Finding))),
    )


def named_files(spec: Spec) -> list[str]:
    """Files on the hosts that the config names."""
    upgrade = "UpgradeConfiguration"
    places = (("InitConfiguration",), ("JoinConfiguration",), (upgrade, "apply"), (upgrade, "node"))
    folders = filter(None, (spec.get(*place, "patches", "directory") for place in places))
    patches = [path for folder in folders for path in (folder, f"{folder}/*")]
    etcd = [f"{folder}/*" for folder in [spec.get("ClusterConfiguration", "etcd", "local", "dataDir")] if folder]
    return patches + etcd + [path for path in [spec.get("KubeletConfiguration", "resolvConf")] if path]


def read_host(connection: Connection, files: Sequence[str]) -> dict[str, Any]:
    asked = time.time()
    raw: dict[str, Any] = program.call(connection, "reader", files)
    return raw | {"asked": [asked, time.time()], "ssh_address": connection.peer_address}


def knock(connections: Connections, targets: Targets) -> dict[tuple[str, str, int], str]:
    """Have each host try its targets. A host that cannot be asked gives no answers."""

    def ask(address: str) -> dict[tuple[str, str, int], str]:
        try:
            answers = program.call(connections[address], "reach", targets[address])
        except (ConnectionLost, program.ProgramFailed):
            return {}
        return {(address, *target): answer for target, answer in zip(targets[address], answers, strict=True)}

    with ThreadPoolExecutor(HOSTS_AT_ONCE) as pool:
        return {
            key: answer for answers in pool.map(ask, filter(targets.get, targets)) for key, answer in answers.items()
        }


def _facts_or_failure(connection: Connection, files: Sequence[str]) -> HostFacts | Finding:
    try:
        found = parse_host(connection.address, read_host(connection, files))
        # Without these, a member could pass for a bare host, or for another cluster's.
        if causes := [found.unread[part] for part in ("files", "paths", "certificates") if part in found.unread]:
            raise program.ProgramFailed(causes[0])
        return found
    except program.NoPython as python:
        return blocker(
            "python-missing",
            f"Python 3.8 or newer is needed, and it has {python if str(python).startswith('Python') else 'none'}",
            "apt-get install -y python3 || dnf install -y python3.11",
            host=connection.address,
        )
    except (ConnectionLost, program.ProgramFailed, ValueError, LookupError, TypeError) as error:
        return blocker("host-unreadable", f"the probe failed: {error}", "try again", host=connection.address)
