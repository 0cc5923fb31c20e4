"""A plan is data. A dry-run prints the very steps that a run executes."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from bootstrap.artifacts.needs import Artifact, Image, Needs
from bootstrap.core.findings import Finding, blocks
from bootstrap.core.versions import Version
from bootstrap.plan.goals import Goal
from bootstrap.plan.late import ImageArchive
from bootstrap.probe.roster import Host

Variables = Mapping[str, Any]


@dataclass(frozen=True)
class Step:
    """One playbook on some hosts."""

    id: str
    title: str
    playbook: str
    variables: Mapping[str, Variables] = field(repr=False)
    """By host. Artifacts, and the values of `late.py`, are bound as the step starts."""
    details: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """By host: what changes there, a line or a diff each."""
    checks_again: bool = False
    """Before this step the hosts are probed anew, and the rest of the way is checked."""
    alongside: bool = False
    """It runs at the same time as the step before it, on other hosts."""
    backup: "BackupOrder | None" = None

    @property
    def hosts(self) -> list[str]:
        return list(self.variables)

    def to_json(self) -> dict[str, Any]:
        details = {host: list(lines) for host, lines in self.details.items() if lines}
        return {"id": self.id, "title": self.title, "hosts": self.hosts, "details": details}


@dataclass(frozen=True)
class BackupOrder:
    """The step's hosts each hand over an archive, and the run packs them into one file with this description."""

    description: Mapping[str, Any]
    path: str | None = None


@dataclass(frozen=True)
class Plan:
    goal: Goal
    title: str
    findings: tuple[Finding, ...] = ()
    steps: tuple[Step, ...] = ()
    refusals: tuple[Finding, ...] = ()
    """Blockers that no waiver lifts, as the steps would be wrong or missing. The controller adds them to `findings`."""
    current: Version | None = None
    path: tuple[Version, ...] = ()
    """The versions that the cluster is taken through, ending with the one that it will run."""
    pins: Version | None = None
    """Written to the file's `kubernetesVersion` once the run has succeeded."""
    drops: str | None = None
    """The address of a host to take out of the file, likewise."""
    pins_after: str | None = None
    """A step after which the file is written even if the run goes no further."""

    @property
    def blocked(self) -> bool:
        return blocks(self.findings)

    @property
    def rounds(self) -> list[list[Step]]:
        """The steps, with those that run at the same time together."""
        rounds: list[list[Step]] = []
        for each in self.steps:
            rounds += [] if each.alongside else [[]]
            rounds[-1].append(each)
        return rounds

    @property
    def needs(self) -> Needs:
        values = [leaf for step in self.steps for leaf in leaves(step.variables)]
        packed = (image for leaf in values if isinstance(leaf, ImageArchive) for image in leaf.images)
        return Needs(
            frozenset(leaf for leaf in values if isinstance(leaf, Artifact)),
            frozenset([*packed, *(leaf for leaf in values if isinstance(leaf, Image))]),
        )


def step(
    id: str,
    title: str,
    playbook: str,
    hosts: Sequence[Host],
    variables: Callable[[Host], Variables | None],
    details: Callable[[Host], Sequence[str]] = lambda _: (),
    **more: Any,
) -> Iterator[Step]:
    """The step, for those of `hosts` that have variables. Nothing, if none has."""
    each = {host: given for host in hosts if (given := variables(host))}
    if each:
        by_address = {host.address: given for host, given in each.items()}
        yield Step(id, title, playbook, by_address, {host.address: details(host) for host in each}, **more)


def leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from leaves(item)
    else:
        yield value
