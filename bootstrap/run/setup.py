"""A cluster that has no file yet: the choices so far, and what its hosts turn out to be."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from bootstrap.checks.change import Change, Supplies
from bootstrap.checks.config.whole import findings_without_hosts
from bootstrap.checks.reach import reach_targets
from bootstrap.checks.registry import run_checks
from bootstrap.checks.topics.skew import OLDEST_INSTALL
from bootstrap.checks.unplannable import unplannable
from bootstrap.config.hosts import expand_hosts
from bootstrap.config.load import read_spec
from bootstrap.config.spec import Spec
from bootstrap.config.template import new_config
from bootstrap.core.findings import Blocked, Finding, Severity, blocker, blocks, by_severity
from bootstrap.core.versions import Version
from bootstrap.knowledge.base import ImageTags, Knowledge
from bootstrap.probe.facts import Facts
from bootstrap.probe.host import HostFacts, Runtime
from bootstrap.probe.roster import Standing, make_roster
from bootstrap.probe.ssh.pool import Connections
from bootstrap.probe.survey import knock, survey_hosts

_CONTROL_PLANE = re.compile(r"(?i)(?:^|[^a-z])(?:cp|master|control)")


@dataclass(frozen=True)
class Draft:
    hosts: tuple[str, ...] = ()
    control_planes: frozenset[str] = frozenset()
    user: str = ""
    name: str = "my-cluster"
    version: Version | None = None
    bundle: str = ""
    network: str = "routed"
    pod_subnet: str = ""

    def with_hosts(self, typed: str) -> "Draft":
        """Hosts named like control planes become those, or else the first does. Raises Blocked or ValueError."""
        new = [host for host in dict.fromkeys(expand_hosts(typed)) if host not in self.hosts]
        named = self.control_planes.union(filter(_CONTROL_PLANE.search, new))
        draft = replace(self, hosts=(*self.hosts, *new), control_planes=named)._led()
        if draft.hosts:
            draft.spec()
        return draft

    def without(self, host: str) -> "Draft":
        rest = tuple(each for each in self.hosts if each != host)
        return replace(self, hosts=rest, control_planes=self.control_planes - {host})._led()

    def with_other_role(self, host: str) -> "Draft":
        """The last control plane hands its role to another host, if there is one."""
        heirs = [each for each in self.hosts if each != host][:1] or [host]
        return replace(self, control_planes=self.control_planes ^ {host} or frozenset(heirs))

    def text(self) -> str:
        return new_config(
            name=self.name,
            control_planes=[host for host in self.hosts if host in self.control_planes],
            workers=[host for host in self.hosts if host not in self.control_planes],
            version=self.version,
            ssh_user=self.user or None,
            bundle=self.bundle or None,
            network=self.network,
            pod_subnet=self.pod_subnet or None,
        )

    def spec(self) -> Spec:
        """Raises Blocked."""
        spec, findings = read_spec(Path("cluster.yaml"), self.text().encode())
        if spec is None or blocks(findings):
            raise Blocked(*findings)
        return spec

    def _led(self) -> "Draft":
        return replace(self, control_planes=self.control_planes or frozenset(self.hosts[:1]))


@dataclass(frozen=True)
class Candidate:
    facts: HostFacts | None
    """None if it could not be read."""
    runtime: Runtime | None
    findings: tuple[Finding, ...]
    in_cluster: bool


def look_at(
    draft: Draft, known: Mapping[str, Candidate], connections: Connections, knowledge: Knowledge
) -> dict[str, Candidate]:
    """Probes the hosts that are not `known`, and holds all of them to an install's checks. Raises Blocked."""
    if not draft.hosts:
        return {}
    spec = Draft(draft.hosts, draft.control_planes, draft.user).spec()
    fresh = survey_hosts([node for node in spec.nodes if node.address not in known], connections)
    read = {host: each.facts for host in draft.hosts if (each := known.get(host)) and each.facts} | dict(fresh.hosts)
    hosts = {host.address: host for host in make_roster(spec, Facts(datetime.now(UTC), read)).hosts}
    taken = {address: host for address, host in hosts.items() if host.standing is Standing.MEMBER or host.facts.api}
    findings = [*fresh.failures, *(found for each in known.values() if not each.facts for found in each.findings)]
    if free := {address: found for address, found in read.items() if address not in taken}:
        findings += _problems(spec, Facts(datetime.now(UTC), free), connections, knowledge)
    return {
        host: Candidate(
            read.get(host),
            hosts[host].runtime if host in hosts else None,
            tuple(by_severity(each for each in findings if each.host == host)),
            in_cluster=host in taken,
        )
        for host in draft.hosts
    }


def _problems(spec: Spec, facts: Facts, connections: Connections, knowledge: Knowledge) -> list[Finding]:
    """The version is yet to be chosen, so what only the newest release refuses is a warning."""
    tags = {Version.parse(text): ImageTags(*row) for text, row in knowledge.rows("images").items()}
    ends = max(each for each in tags if each.branch == OLDEST_INSTALL), max(tags)
    roster, supplies = make_roster(spec, facts), Supplies(False, {each: tags[each] for each in ends})
    oldest = Change(spec, facts, roster, knowledge, supplies, ends[0])
    oldest = replace(oldest, facts=replace(facts, reach=knock(connections, reach_targets(oldest))))
    always = {(each.id, each.host) for each in run_checks(oldest) if each.severity is Severity.BLOCKER}
    return [
        *unplannable(oldest),
        *(
            replace(each, severity=Severity.WARNING) if blocks([each]) and (each.id, each.host) not in always else each
            for each in run_checks(replace(oldest, version=ends[1]))
        ),
    ]


def file_findings(path: Path, content: bytes, knowledge: Knowledge) -> list[Finding]:
    """Every fault of a config file that shows without a host, in the order of its lines."""
    spec, read = read_spec(path, content)
    return findings_without_hosts(spec, read, knowledge) if spec else read


def save_file(path: Path, content: bytes, replacing: bytes | None) -> None:
    """Someone else has written the config file since it was opened, and saving would lose their change."""
    if (path.read_bytes() if path.exists() else None) != replacing:
        message = f"{path} has changed since it was opened"
        raise Blocked(blocker("config-changed", message, "open it again", file=str(path)))
    path.write_bytes(content)
