"""The host itself: what it is, what it has, and whether it is free."""

from collections.abc import Iterator

from bootstrap.checks.change import Change
from bootstrap.checks.registry import check
from bootstrap.core.findings import Finding, blocker


def lock_held(address: str, holder: str) -> Finding:
    return blocker("lock-held", f"another run holds the lock: {holder}", "wait for it to end, or end it", host=address)


@check
def no_other_run_is_under_way(change: Change) -> Iterator[Finding]:
    for host in change.roster.hosts:
        if host.facts.lock:
            yield lock_held(host.address, host.facts.lock)
