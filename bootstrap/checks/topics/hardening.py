"""What `hardening: cis` needs of a cluster, and what it would break."""

from collections.abc import Iterator

from bootstrap.checks.registry import check
from bootstrap.config.flags import flags_of
from bootstrap.config.hardening import ENCRYPTION, approves_kubelets, is_hardened
from bootstrap.core.findings import Finding, finding
from bootstrap.knowledge import behaviours
from bootstrap.model.change import Change
from bootstrap.model.encryption import config_in_force
from bootstrap.model.node_addresses import addresses_of
from bootstrap.probe.host import CA


@check
def release_can_be_hardened(change: Change) -> Iterator[Finding]:
    if is_hardened(change.spec) and change.version not in behaviours.POD_SECURITY_CONFIG_V1:
        message = f"`hardening: cis` needs Kubernetes {behaviours.POD_SECURITY_CONFIG_V1.first}, for Pod Security"
        fix, place = "upgrade first, and add it then", change.spec.at("Cluster", "hardening")
        yield finding("hardening-unsupported", message, fix, **place)


@check
def kubelets_can_get_certificates(change: Change) -> Iterator[Finding]:
    """Without one a kubelet serves no logs, no exec and no metrics."""
    fix = "write `serverTLSBootstrap: false` in the KubeletConfiguration, which leaves this part of the hardening out"
    for host in change.roster.members if approves_kubelets(change.spec) else ():
        reported = {entry["address"] for entry in host.node.item["status"].get("addresses", ())} if host.node else set()
        if others := sorted(reported - {host.name, *addresses_of(change, host)}):
            message = f"its kubelet would ask for a certificate for {', '.join(others)} too, which is not approved"
            yield finding("hardening-unsupported", message, fix, host=host.address)
        if host.control_plane and CA.replace(".crt", ".key") not in host.facts.paths:
            message = "it lacks the CA's key, so no kubelet's serving certificate can be signed"
            yield finding("hardening-unsupported", message, fix, host=host.address)


@check
def own_keys_are_kept(change: Change) -> Iterator[Finding]:
    """Kubewright's EncryptionConfiguration cannot read what yours wrote, and yours may lack `identity`."""
    wanted = dict(flags_of(change.spec, "kube-apiserver").flags).get("encryption-provider-config")
    for host in change.roster.control_planes:
        now = config_in_force(host)
        if now and wanted == ENCRYPTION != now:
            message = f"its API server would read Kubewright's keys in place of {now}, and so none of the Secrets"
            fix = f"keep encryption-provider-config={now} in the ClusterConfiguration"
            yield finding("encryption-changed", message, fix, host=host.address)
        elif wanted and now == ENCRYPTION != wanted:
            message = f"the Secrets would be decrypted, and then read by {wanted}"
            fix = "see that its last provider is `identity`; then add --ignore encryption-changed"
            yield finding("encryption-changed", message, fix, host=host.address)
