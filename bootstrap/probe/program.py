"""Runs one of the programs in `remote/` on a host, in one round trip, leaving no file there."""

import json
from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bootstrap.probe.ssh.connection import Connection

NO_PYTHON = 97
# The range is the one in which the pinned Ansible runs on a host.
FIND_PYTHON = f"""
for python in python3 python3.13 python3.12 python3.11 python3.10 python3.9 python3.8 /usr/libexec/platform-python; do
    "$python" -ISc 'import sys; sys.exit(not (3, 8) <= sys.version_info < (3, 15))' 2>/dev/null &&
        exec "$python" -IBc "$1"
done
python3 --version 2>&1
exit {NO_PYTHON}
"""
LOADER = """
import json, sys, types
request = json.loads(sys.stdin.buffer.readline())
for name, source in request["modules"]:
    module = sys.modules[name] = types.ModuleType(name)
    module.__path__, module.__package__ = [], name.rpartition(".")[0]
    exec(compile(source, name, "exec"), module.__dict__)
print(json.dumps(module.main(*request["arguments"])))
"""
COMMAND = ("sh", "-c", FIND_PYTHON, "kubewright", LOADER)
SHARED, REMOTE = "playbooks.module_utils", "bootstrap.probe.remote"
IMPORTS = {
    "reader": (
        *((SHARED, name) for name in ("kw_host", "kw_grpc", "kw_cri", "kw_kube", "kw_keys")),
        *((REMOTE, name) for name in ("commands", "runtimes")),
    ),
    "api": ((SHARED, "kw_host"), (SHARED, "kw_kube")),
    "api_dry_run": ((SHARED, "kw_host"), (SHARED, "kw_kube")),
    "host_settings": ((SHARED, "kw_host"), (SHARED, "kw_operations"), (SHARED, "kw_state"), (REMOTE, "arp")),
    "lock": ((SHARED, "kw_host"),),
    "port_check": (),
    "packages": ((SHARED, "kw_host"),),
    "redirects": (),
}
"""What is sent with each program, in the order of loading. A host compiles all that it is sent."""


class ProgramFailed(Exception):
    pass


class NoPython(ProgramFailed):
    pass


def request(program: str, *arguments: Any) -> bytes:
    """The line that COMMAND expects on its standard input."""
    return json.dumps({"modules": _modules(program), "arguments": arguments}).encode() + b"\n"


def call(connection: "Connection", program: str, *arguments: Any) -> Any:
    result = connection.run(COMMAND, request(program, *arguments), timeout=120)
    if result.code == NO_PYTHON:
        raise NoPython(result.stdout.decode(errors="replace").strip())
    if result.code:
        raise ProgramFailed(result.stderr.strip().rpartition("\n")[2])
    return json.loads(result.stdout)


@cache
def _modules(program: str) -> list[tuple[str, str]]:
    packages = ("playbooks", SHARED, "bootstrap", "bootstrap.probe", REMOTE)
    wanted = [*IMPORTS[program], (REMOTE, program)]
    sources = [(f"{package}.{name}", (files(package) / f"{name}.py").read_text()) for package, name in wanted]
    return [(package, "") for package in packages] + sources
