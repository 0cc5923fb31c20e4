"""What a change of the key for Secrets needs."""

from collections.abc import Iterator

from bootstrap.checks.unplannable import unread_fact
from bootstrap.config.hardening import ENCRYPTION, encrypts_secrets
from bootstrap.core.findings import Finding, ObjectRef, finding
from bootstrap.model.change import Change
from bootstrap.model.encryption import key_at_rest, may_have_old_keys, reads_our_keys
from bootstrap.model.health import node_ref, unlisted_nodes
from bootstrap.model.roster import Standing
from bootstrap.probe.api_requests import Answers, Request


def key_can_be_rotated(change: Change) -> Iterator[Finding]:
    if not encrypts_secrets(change.spec):
        message = "Kubewright manages no key for this cluster's Secrets"
        fix = "set `hardening: cis`, with no encryption-provider-config of your own, and run `kubewright apply`"
        yield finding("encryption-off", message, fix, **change.spec.at("Cluster", "hardening"))
        return
    for host in (host for host in change.roster.hosts if host.control_plane and host.standing is not Standing.BARE):
        if host.joins or not reads_our_keys(host):
            message = f"its API server does not read {ENCRYPTION} yet"
            yield finding("encryption-off", message, "run `kubewright apply` first", host=host.address)
        elif not (host.serves_api or may_have_old_keys(host)):
            message = "its API server is not ready, and a new key restarts the others in turn"
            yield finding("encryption-unsafe", message, "fix it first, or `kubewright remove` it", host=host.address)
    yield from _all_have_the_keys(change)


def keys_can_change(change: Change) -> Iterator[Finding]:
    """For `apply` and `upgrade`."""
    planes = change.roster.control_planes
    if encrypts_secrets(change.spec):
        changing = planes and not key_at_rest(change.roster)
    else:
        changing = any(map(reads_our_keys, planes))
    if changing:
        yield from _all_have_the_keys(change)
    stored = {flag.get("value") for flag in change.stored.get("apiServer", {}).get("extraArgs", ())}
    for host in planes if changing and encrypts_secrets(change.spec) and ENCRYPTION in stored else ():
        if not reads_our_keys(host):
            message = "its API server's manifest lacks the encryption flag that the cluster's configuration has"
            fix = "take `hardening` out and apply; then put it back and apply again"
            yield finding("encryption-unsafe", message, fix, host=host.address)


def rewriting(namespace: str, name: str) -> Request:
    return Request("patch", ObjectRef("v1", "Secret", namespace, name), "store it anew")


def secrets_can_be_written(answers: Answers) -> Iterator[Finding]:
    """The server's words are left out, as they may quote the Secret."""
    for request, answer in answers.items():
        ref = request.ref
        if not answer.status:
            yield finding("api-write-untried", f"it was not tried whether Secrets can be stored anew: {answer.message}")
        elif answer.status not in (200, 404):
            message = f"the API server answers {answer.status} to storing it anew, unchanged"
            fix = f"see why with: kubectl -n {ref.namespace} patch secret {ref.name} --type=merge -p '{{}}'"
            yield finding("api-write-refused", message, fix, object=ref)


def _all_have_the_keys(change: Change) -> Iterator[Finding]:
    planes = change.roster.control_planes
    yield from (unread_fact(host, "encryption_keys") for host in planes if "encryption_keys" in host.facts.unread)
    for node in (node for node in unlisted_nodes(change.spec, change.facts, change.roster) if node.control_plane):
        message = "this control plane is not in the file, so it would not get the key, and could read no Secret"
        fix = f"add its host to controlPlanes; if it is gone for good, run `kubewright remove {node.name}`"
        yield finding("encryption-unsafe", message, fix, object=node_ref(node.name))
    for host in (host for host in change.roster.members if not host.control_plane and host.facts.api):
        message = "it runs an API server, but is listed under workers, so it would not get the key"
        yield finding("encryption-unsafe", message, "move it to controlPlanes", host=host.address)
    if not any(host.facts.encryption_keys or "encryption_keys" in host.facts.unread for host in planes):
        for host in filter(reads_our_keys, planes):
            message = f"{ENCRYPTION} is gone from every control plane, and no new key can read the Secrets"
            fix = "restart no API server; copy that file from the newest backup to one control plane"
            yield finding("encryption-unsafe", message, fix, host=host.address)
