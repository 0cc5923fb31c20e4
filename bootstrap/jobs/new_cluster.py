"""A cluster that has no file yet: the choices so far, and what its hosts turn out to be."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from bootstrap.checks.registry import run_checks
from bootstrap.checks.unplannable import unplannable
from bootstrap.config.hosts import expand_hosts
from bootstrap.config.load import read_spec
from bootstrap.config.spec import Spec
from bootstrap.config.template import new_config
from bootstrap.core.findings import Blocked, Finding, Severity, blocks, by_severity
from bootstrap.core.versions import Version
from bootstrap.jobs.validate import findings_without_hosts
from bootstrap.knowledge.base import Knowledge
from bootstrap.knowledge.behaviours import INSTALLED
from bootstrap.model.change import Change, Supplies
from bootstrap.model.port_checks import ports_to_check
from bootstrap.model.roster import Standing, make_roster
from bootstrap.probe.facts import Facts
from bootstrap.probe.gather_facts import check_ports, gather_host_facts
from bootstrap.probe.host import HostFacts, Runtime
from bootstrap.probe.ssh.pool import Connections

_CONTROL_PLANE = re.compile(r"(?i)(?:^|[^a-z])(?:cp|master|control)")


@dataclass(frozen=True)
class Draft:
    hosts: tuple[str, ...] = ()
    control_planes: frozenset[str] = frozenset()
    user: str = ""
    bastion: str = ""
    name: str = "my-cluster"
    version: Version | None = None
    bundle: str = ""
    network: str = "routed"
    pod_subnet: str = ""
    virtual_ip: str = ""
    hardening: str = "none"

    @property
    def login(self) -> tuple[str, str]:
        return self.user, self.bastion

    def with_hosts(self, typed: str) -> "Draft":
        """Hosts named like control planes become those, or else the first does. Raises Blocked or ValueError."""
        new = [host for host in dict.fromkeys(expand_hosts(typed)) if host not in self.hosts]
        named = self.control_planes.union(filter(_CONTROL_PLANE.search, new))
        draft = replace(self, hosts=(*self.hosts, *new), control_planes=named)._with_a_control_plane()
        if draft.hosts:
            draft.spec()
        return draft

    def without(self, host: str) -> "Draft":
        rest = tuple(other for other in self.hosts if other != host)
        return replace(self, hosts=rest, control_planes=self.control_planes - {host})._with_a_control_plane()

    def with_other_role(self, host: str) -> "Draft":
        """The last control plane hands its role to another host, if there is one."""
        successors = [other for other in self.hosts if other != host][:1] or [host]
        return replace(self, control_planes=self.control_planes ^ {host} or frozenset(successors))

    def text(self) -> str:
        return new_config(
            name=self.name,
            control_planes=[host for host in self.hosts if host in self.control_planes],
            workers=[host for host in self.hosts if host not in self.control_planes],
            version=self.version,
            ssh_user=self.user or None,
            ssh={"proxyJump": self.bastion} if self.bastion else None,
            bundle=self.bundle or None,
            network=self.network,
            pod_subnet=self.pod_subnet or None,
            virtual_ip=self.virtual_ip,
            hardening=self.hardening,
        )

    def spec(self) -> Spec:
        """Raises Blocked."""
        spec, findings = read_spec(Path("cluster.yaml"), self.text().encode())
        if spec is None or blocks(findings):
            raise Blocked(*findings)
        return spec

    def _with_a_control_plane(self) -> "Draft":
        return replace(self, control_planes=self.control_planes or frozenset(self.hosts[:1]))


@dataclass(frozen=True)
class Candidate:
    facts: HostFacts | None
    """None if it could not be read."""
    runtime: Runtime | None
    findings: tuple[Finding, ...]
    in_cluster: bool


def check_hosts(
    draft: Draft, known: Mapping[str, Candidate], connections: Connections, knowledge: Knowledge
) -> dict[str, Candidate]:
    """Probes the hosts that are not `known`, and holds all of them to an install's checks. Raises Blocked."""
    if not draft.hosts:
        return {}
    spec = Draft(draft.hosts, draft.control_planes, draft.user, draft.bastion).spec()
    fresh = gather_host_facts([node for node in spec.nodes if node.address not in known], connections)
    read = {host: candidate.facts for host in draft.hosts if (candidate := known.get(host)) and candidate.facts} | dict(
        fresh.hosts
    )
    hosts = {host.address: host for host in make_roster(spec, Facts(datetime.now(UTC), read)).hosts}
    taken = {address: host for address, host in hosts.items() if host.standing is Standing.MEMBER or host.facts.api}
    findings = [
        *fresh.failures,
        *(item for candidate in known.values() if not candidate.facts for item in candidate.findings),
    ]
    if free := {address: facts for address, facts in read.items() if address not in taken}:
        findings += _problems(spec, Facts(datetime.now(UTC), free), connections, knowledge)
    return {
        host: Candidate(
            read.get(host),
            hosts[host].runtime if host in hosts else None,
            tuple(by_severity(item for item in findings if item.host == host)),
            in_cluster=host in taken,
        )
        for host in draft.hosts
    }


def _problems(spec: Spec, facts: Facts, connections: Connections, knowledge: Knowledge) -> list[Finding]:
    """The version and the network are yet to be chosen, so what only the newest release or `routed` refuses warns."""
    tags = knowledge.all_image_tags()
    ends = max(version for version in tags if version.branch == INSTALLED.first), max(tags)
    roster, supplies = make_roster(spec, facts), Supplies(False, {version: tags[version] for version in ends})
    oldest = Change(spec, facts, roster, knowledge, supplies, ends[0])
    oldest = replace(oldest, facts=replace(facts, port_checks=check_ports(connections, ports_to_check(oldest))))
    always = {(item.id, item.host) for item in run_checks(oldest) if item.severity is Severity.BLOCKER}
    always -= {key for key in always if key[0].startswith("routed-")}
    return [
        *unplannable(oldest),
        *(
            replace(item, severity=Severity.WARNING) if blocks([item]) and (item.id, item.host) not in always else item
            for item in run_checks(replace(oldest, version=ends[1]))
        ),
    ]


def file_findings(path: Path, content: bytes, knowledge: Knowledge, bases: Sequence[Path] = ()) -> list[Finding]:
    """Every fault of a config file that shows without a host, in the order of its lines."""
    spec, read = read_spec(path, content, bases=bases)
    return findings_without_hosts(spec, read, knowledge) if spec else read
