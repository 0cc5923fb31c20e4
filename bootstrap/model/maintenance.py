"""The nodes that `maintain` takes, in their order, and those that an unfinished roll has done."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

from bootstrap.model.change import Change
from bootstrap.model.roster import Host
from playbooks.module_utils.kw_operations import Entry, Operation


@dataclass(frozen=True)
class Maintenance:
    change: Change
    nodes: tuple[str, ...] | None
    """Names or addresses. None means all."""
    run: str | None
    reboot: str | None

    @cached_property
    def entry(self) -> Entry:
        """The same for the same work. It does not give away the command."""
        return Operation.MAINTAIN.of(hashlib.sha256(ascii((self.run, self.reboot)).encode()).hexdigest()[:16])

    @cached_property
    def chosen(self) -> list[Host]:
        members = self.change.roster.members
        return [host for host in members if self.nodes is None or {host.name, host.address} & set(self.nodes)]

    @cached_property
    def done(self) -> list[Host]:
        return [host for host in self.chosen if self.entry in host.facts.state.finished and not host.is_out]

    @cached_property
    def batches(self) -> list[tuple[Host, ...]]:
        return self.change.in_batches([host for host in self.chosen if host not in self.done])

    @cached_property
    def hosts(self) -> list[Host]:
        return [host for batch in self.batches for host in batch]
