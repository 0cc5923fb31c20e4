"""A plan is data. A dry-run prints the very steps that a run executes."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from bootstrap.artifacts.needs import Needs
from bootstrap.config.cluster import Gate, Hook
from bootstrap.core.findings import Finding, blocks
from bootstrap.core.versions import Version
from bootstrap.model.change import Change
from bootstrap.model.roster import Host
from bootstrap.model.upgrade_summary import UpgradeSummary
from bootstrap.plan.goals import Goal
from bootstrap.plan.late import ImageArchive, Shared
from bootstrap.plan.plays import Play

Variables = Mapping[str, Any]
_NESTED = (list, tuple, Mapping)


@dataclass(frozen=True)
class Step:
    """One playbook on some hosts."""

    id: str
    title: str
    playbook: str
    variables: Mapping[str, Variables] = field(repr=False)
    """By host, from its `Play`. Artifacts, and the values of `late.py`, are bound as the step starts."""
    details: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """By host: what changes there, a line or a diff each."""
    checks_again: bool = False
    """Before this step the hosts are probed anew, and the rest of the way is checked."""
    alongside: bool = False
    """It runs at the same time as the step before it, on other hosts."""
    backup: "BackupTarget | None" = None
    on_controller: Hook | Gate | None = None
    """The controller does this itself, and there is no playbook."""
    batch: str | None = None
    """The same in all the steps that take some nodes out and bring them back."""

    @property
    def hosts(self) -> list[str]:
        return list(self.variables)

    def to_json(self) -> dict[str, Any]:
        details = {host: list(lines) for host, lines in self.details.items() if lines}
        return {"id": self.id, "title": self.title, "hosts": self.hosts, "details": details}


@dataclass(frozen=True)
class BackupTarget:
    """The step's hosts each hand over an archive, and the run packs them into one file with this description."""

    description: Mapping[str, Any]
    path: str | None = None
    keep: int | None = None
    """Once it is verified, all but this many of the cluster's backups in the state folder are deleted."""
    recipients: Sequence[str] = ()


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
    needs_rehearsal: tuple[str, ...] = ()
    """What only a rehearsal can vouch for."""
    untried: tuple[str, ...] = ()
    """What a rehearsal does not try either."""
    upgrade: UpgradeSummary | None = None
    """For a change request."""
    change: Change | None = field(default=None, repr=False, compare=False)
    """What the steps of an `apply` or an `upgrade` were planned from, and so their rehearsal is."""
    rehearsed: bool = False
    """A rehearsal was begun, whatever came of it."""

    @property
    def blocked(self) -> bool:
        return blocks(self.findings)

    @property
    def rounds(self) -> list[list[Step]]:
        """The steps, with those that run at the same time together."""
        rounds: list[list[Step]] = []
        for step in self.steps:
            rounds += [] if step.alongside else [[]]
            rounds[-1].append(step)
        return rounds

    @property
    def needs(self) -> Needs:
        values = [leaf for step in self.steps for leaf in leaves(step.variables)]
        archives = [leaf for leaf in values if isinstance(leaf, ImageArchive)]
        indexes = frozenset(image for archive in archives if archive.with_index for image in archive.images)
        return Needs.of([*values, *(image for archive in archives for image in archive.images)]) | Needs(
            indexes=indexes
        )


def step(
    id: str,
    title: str,
    hosts: Sequence[Host],
    play: Callable[[Host], Play | None],
    details: Callable[[Host], Sequence[str]] = lambda _: (),
    backup: BackupTarget | None = None,
) -> Iterator[Step]:
    """The step, for those of `hosts` that have a play. Nothing, if none has."""
    if plays := {host: given for host in hosts if (given := play(host))}:
        (playbook,) = {given.playbook() for given in plays.values()}
        variables = {host.address: given.variables() for host, given in plays.items()}
        yield Step(id, title, playbook, variables, {host.address: details(host) for host in plays}, backup=backup)


def single_step(id: str, title: str, address: str, play: Play, details: Sequence[str] = ()) -> Step:
    return Step(id, title, play.playbook(), {address: play.variables()}, {address: details})


def leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, _NESTED) and not isinstance(value, Shared):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from leaves(item)
    else:
        yield value
