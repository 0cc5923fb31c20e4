"""Turning the encryption of Secrets on, changing its key and turning it off are one change of provider.

Every API server learns to read it before any writes with it, and the old one goes only once etcd has nothing under it.
So every Secret is readable on every server after each step, and half-way through each.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from bootstrap.config.hardening import ENCRYPTION, encrypts_secrets
from bootstrap.model.change import Change
from bootstrap.model.encryption import may_have_old_keys, reads_our_keys, wanted_provider
from bootstrap.model.roster import Host
from bootstrap.plan.endpoint import rotation
from bootstrap.plan.late import Late
from bootstrap.plan.plays import EncryptionPlay
from bootstrap.plan.steps import Step, single_step, step
from playbooks.module_utils.kw_inputs import ControlPlaneVersion, Encryption
from playbooks.module_utils.kw_keys import IDENTITY


def rotation_steps(change: Change) -> Iterator[Step]:
    provider = wanted_provider(change, rotate=True)
    yield from _add(change, provider)
    yield from _switch(change, provider)


def before_flags(change: Change) -> Iterator[Step]:
    """The file must be there before a flag names it, and Secrets must be decrypted before that flag goes."""
    provider = wanted_provider(change)
    if provider != IDENTITY:
        yield from _add(change, provider)
    elif any(map(reads_our_keys, change.roster.control_planes)):
        yield from _add(change, provider)
        yield from _switch(change, provider)


def after_flags(change: Change) -> Iterator[Step]:
    """`change` is the cluster as the last hop leaves it."""
    if encrypts_secrets(change.spec):
        yield from _switch(change, wanted_provider(change))
    else:
        hosts = [host for host in change.roster.control_planes if host.facts.encryption_keys]
        play, title = EncryptionPlay(Encryption([])), "Remove the EncryptionConfiguration"
        yield from step("key-remove", title, hosts, lambda _: play, lambda _: [f"remove {ENCRYPTION}"])


def for_new_control_planes(change: Change) -> Iterator[Step]:
    if not encrypts_secrets(change.spec):
        return
    key, new = wanted_provider(change), [host for host in change.roster.joining if host.control_plane]
    source = next(iter((*change.roster.control_planes, *new)), None)
    if source in new:
        play, title = EncryptionPlay(Encryption([key], make=key)), f"Make the key for Secrets on {source.name}"
        yield single_step("key-make", title, new.pop(0).address, play, [f"write {ENCRYPTION}"])
    if source:
        copy, title = _with_keys_of(source, Encryption([key])), "Give the new control planes the key for Secrets"
        yield from step("key-copy", title, new, lambda _: copy, lambda _: [f"write {ENCRYPTION}"])


def _readable(change: Change, provider: str) -> dict[Host, tuple[str, ...]]:
    """Each control plane's providers once it has this one. One that is down comes first."""
    hosts = sorted(change.roster.control_planes, key=lambda host: host.serves_api)
    usual = max((host.facts.encryption_keys for host in hosts), key=len, default=()) or (IDENTITY,)
    hosts = [host for host in hosts if provider != IDENTITY or reads_our_keys(host)]
    return {host: tuple(dict.fromkeys((*(host.facts.encryption_keys or usual), provider))) for host in hosts}


def _add(change: Change, provider: str) -> Iterator[Step]:
    lists = _readable(change, provider)
    having = (host for host in change.roster.control_planes if provider in host.facts.encryption_keys)
    source = max(having, key=lambda host: len(host.facts.encryption_keys), default=None)
    for host, names in lists.items():
        if names != host.facts.encryption_keys or may_have_old_keys(host):
            task = Encryption(names, make=None if source or provider == IDENTITY else provider)
            title = f"Let the API server on {host.name} read {_described(provider)}"
            yield from _on(change, host, "key-add", title, task, source, restarts=reads_our_keys(host))
            source = source or host


def _switch(change: Change, provider: str) -> Iterator[Step]:
    lists = _readable(change, provider)
    for host, names in lists.items():
        if names[0] != provider:
            task = Encryption(list(dict.fromkeys((provider, *names))))
            title = f"Let the API server on {host.name} write {_described(provider)}"
            yield from _on(change, host, "key-use", title, task, None, restarts=True)
    if hosts := [host for host, names in lists.items() if len(names) > 1]:
        yield from rotation(change, None, "in-key")
        play = EncryptionPlay(Encryption([provider], rewrite=True))
        title = "Decrypt every Secret" if provider == IDENTITY else f"Encrypt every Secret with {provider}"
        yield single_step("key-rewrite", f"{title}, and check that in etcd", hosts[-1].address, play)
        drop = EncryptionPlay(Encryption([provider]))
        yield from step("key-drop", "Drop the other providers", hosts, lambda _: drop, lambda _: _details([provider]))


def _on(
    change: Change, host: Host, id: str, title: str, task: Encryption, source: Host | None, *, restarts: bool
) -> Iterator[Step]:
    if restarts:
        serving = max(host.component_versions, default=change.version)
        task = replace(task, restart=ControlPlaneVersion(host.endpoint, serving.tag))
        yield from rotation(change, host, f"out-{id}-{host.name}")
    details = [*[f"make {task.make}"] * bool(task.make), *_details(task.providers)]
    play = _with_keys_of(source, task) if source else EncryptionPlay(task)
    yield single_step(f"{id}-{host.name}", title, host.address, play, details + ["restart kube-apiserver"] * restarts)


def _with_keys_of(source: Host, task: Encryption) -> EncryptionPlay:
    return EncryptionPlay(Late(lambda context: replace(task, keys=context.encryption_keys(source))))


def _described(provider: str) -> str:
    return "Secrets that are not encrypted" if provider == IDENTITY else f"Secrets with {provider}"


def _details(providers: Sequence[str]) -> list[str]:
    return [f"write {ENCRYPTION}, with {', '.join(providers)}"]
