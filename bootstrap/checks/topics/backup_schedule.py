"""What `backup.schedule` needs."""

from collections.abc import Iterator

from bootstrap.checks.registry import check
from bootstrap.core.findings import Finding, finding
from bootstrap.model.affected_hosts import stacks_etcd
from bootstrap.model.change import Change


@check
def scheduled_backups_have_a_snapshot(change: Change) -> Iterator[Finding]:
    if change.spec.cluster.backup.schedule and not stacks_etcd(change):
        message = "etcd is external, so the control planes have no snapshot to take, and nothing is scheduled"
        fix = "remove backup.schedule, and back etcd up with its own tools"
        yield finding("etcd-external", message, fix, **change.spec.at("Cluster", "backup", "schedule"))
