"""Every check of a change. A file in `topics/` joins by marking its functions with `@check`."""

import importlib
import pkgutil
from collections.abc import Callable, Iterable

from bootstrap.checks import topics
from bootstrap.checks.change import Change
from bootstrap.core.findings import Finding

Check = Callable[[Change], Iterable[Finding]]
_checks: list[Check] = []


def check(function: Check) -> Check:
    _checks.append(function)
    return function


def run_checks(change: Change) -> list[Finding]:
    for module in pkgutil.iter_modules(topics.__path__):
        importlib.import_module(f"{topics.__name__}.{module.name}")
    return list(dict.fromkeys(finding for each in _checks for finding in each(change)))
