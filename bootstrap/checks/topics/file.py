"""The config file, against every release on the way."""

from collections.abc import Iterator

from bootstrap.checks.change import Change
from bootstrap.checks.config.whole import check_spec
from bootstrap.checks.registry import check
from bootstrap.core.findings import Finding


@check
def file_suits_the_target(change: Change) -> Iterator[Finding]:
    yield from check_spec(change.spec, change.target, change.knowledge, change.facts.taken.date())
