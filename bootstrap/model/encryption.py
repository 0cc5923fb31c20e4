"""Where the control planes stand with the key for Secrets. Their files alone say what is left to do.

At rest each has one provider, the same on all. With any other list, a change of key is under way.
"""

import re

from bootstrap.config.hardening import ENCRYPTION, encrypts_secrets
from bootstrap.model.change import Change
from bootstrap.model.roster import Host, Roster
from playbooks.module_utils.kw_keys import IDENTITY
from playbooks.module_utils.kw_operations import Operation


def config_in_force(host: Host) -> str | None:
    pod = host.facts.static_pod("kube-apiserver")
    return dict(pod.flags).get("encryption-provider-config") if pod else None


def reads_our_keys(host: Host) -> bool:
    return config_in_force(host) == ENCRYPTION


def may_have_old_keys(host: Host) -> bool:
    return Operation.ENCRYPTION in host.facts.state.begun


def _newest(roster: Roster) -> int:
    names = (name for host in roster.control_planes for name in host.facts.encryption_keys)
    return max((int(name[4:]) for name in names if re.fullmatch("key-[0-9]{1,9}", name)), default=0)


def key_at_rest(roster: Roster) -> str | None:
    """None if there is no key, or a change is under way."""
    name = f"key-{_newest(roster)}"
    hosts = roster.control_planes
    at_rest = all(host.facts.encryption_keys == (name,) and not may_have_old_keys(host) for host in hosts)
    return name if hosts and at_rest else None


def wanted_provider(change: Change, *, rotate: bool = False) -> str:
    """A rotation that is under way is finished, and no second one begun."""
    if not encrypts_secrets(change.spec):
        return IDENTITY
    return f"key-{max(1, _newest(change.roster) + bool(rotate and key_at_rest(change.roster)))}"
