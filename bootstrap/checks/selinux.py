"""kubeadm's own guide has SELinux permissive, as its pods mount host folders that carry no container label."""

from bootstrap.checks.change import Change
from bootstrap.probe.roster import Host


def will_go_permissive(change: Change, host: Host) -> bool:
    enforcing = host.facts.files.get("/sys/fs/selinux/enforce", "").strip() == "1"
    return enforcing and host.managed and change.spec.cluster.selinux == "permissive"
