"""`versions` in the file moves only the programs that Kubewright installed."""

import shlex
from collections.abc import Iterator

from bootstrap.checks.registry import check
from bootstrap.core.findings import Finding, finding
from bootstrap.model.change import Change
from bootstrap.model.roster import Host
from bootstrap.model.runtime_upgrade import CNI_PLUGIN, Program, named_version, programs

PACKAGED = ("/usr/bin/", "/usr/sbin/", "/bin/", "/sbin/")


@check
def members_run_the_files_versions(change: Change) -> Iterator[Finding]:
    for host in change.roster.members:
        for program in (program for program in programs(host) if not program.ours):
            wanted = named_version(change, program)
            if not wanted or (program.version and program.version >= wanted):
                continue
            packaged = program.path.startswith(PACKAGED) or (
                program.path == CNI_PLUGIN and "kubernetes-cni" in host.facts.packages
            )
            owner = "a package owns it, and Kubewright" if packaged else "Kubewright did not install it, and"
            has = f"{program.name} {program.version or 'of an unknown version'} ({program.path})"
            command = _package_upgrade(host, program) if packaged else "COMMAND THAT UPGRADES IT"
            maintain = shlex.join(["kubewright", "maintain", *change.spec.file_flags, "--run", command])
            yield finding(
                "runtime-version-not-applied",
                f"versions.{program.field} is {wanted}, and it has {has}: {owner} leaves it alone",
                f"if {wanted} is meant only for new hosts, do nothing. Else: {maintain}",
                host=host.address,
            )


def _package_upgrade(host: Host, program: Program) -> str:
    """The host is asked for the package's name, which differs between distributions and Docker's repository."""
    path = shlex.quote(program.path)
    restart = " && systemctl restart containerd" * (program.name == "containerd")
    if "apt-get" in host.facts.tools:
        return f"apt-get update && apt-get install -y --only-upgrade $(dpkg -S {path} | cut -d: -f1){restart}"
    return f"dnf upgrade -y $(rpm -qf --qf %{{NAME}} {path}){restart}"
