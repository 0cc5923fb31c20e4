"""Runs one playbook through ansible-runner. Its files, which hold secrets, are in a short-lived private folder."""

import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, fields
from importlib.resources import files
from pathlib import Path
from typing import Any

import ansible_runner
import yaml

from bootstrap.plan.late import Shared, SharedMapping, SharedText
from bootstrap.plan.plays import Play
from bootstrap.probe.ssh.inventory import AnsibleAccess

PLAYBOOKS = Path(str(files("playbooks")))
PLAYS = {play.playbook(): play for play in Play.__subclasses__()}
SESSIONS = 10
"""sshd's default MaxSessions."""


@dataclass(frozen=True)
class TaskEvent:
    """`result` is None as the task starts."""

    host: str
    task: str
    result: Mapping[str, Any] | None = None
    failed: bool = False
    unreachable: bool = False
    fatal: bool = False
    """A failure of this task ends the play on every host, and Ansible says nothing of the others."""


class _Literal(yaml.CSafeDumper):
    """Marks strings as unsafe, so that Ansible takes none for a template."""

    def represent_text(self, text: str) -> yaml.ScalarNode:
        # Under that mark Ansible ignores the quotes, and would read "007", "yes" or "" as another type.
        # No such text holds a template.
        is_text = self.resolve(yaml.ScalarNode, text, (True, False)) == self.DEFAULT_SCALAR_TAG  # type: ignore[no-untyped-call]
        return self.represent_scalar("!unsafe" if is_text else self.DEFAULT_SCALAR_TAG, text, style='"')


class _Template(str):
    """The only text that Ansible is to evaluate."""


_Literal.add_representer(str, _Literal.represent_text)
_Literal.add_representer(SharedText, lambda dumper, text: dumper.represent_text(str(text)))
_Literal.add_representer(SharedMapping, _Literal.represent_dict)
_Literal.add_representer(_Template, lambda dumper, text: dumper.represent_str(str(text)))


def _referring(value: Any, shared: dict[str, Shared]) -> Any:
    """`value`, with each shared part moved to a variable in `shared`."""
    match value:
        case Shared():
            shared[name := f"shared_{id(value)}"] = value
            return _Template(f"{{{{ {name} }}}}")
        case dict():
            return {key: _referring(item, shared) for key, item in value.items()}
        case list():
            return [_referring(item, shared) for item in value]
    return value


def _fatal_tasks(tasks: list[dict[str, Any]], inherited: bool = False) -> Iterator[str]:
    for task in tasks:
        if fatal := inherited or bool(task.get("run_once") or task.get("any_errors_fatal")):
            yield task["name"]
        for part in ("tasks", "block", "rescue", "always"):
            yield from _fatal_tasks(task.get(part, []), fatal)


def forks(hosts: int, cores: int) -> int:
    """A fork mostly waits for its host, but each is a process on the controller."""
    return min(hosts, max(50, 25 * cores), 200)


@contextmanager
def private_folder(parent: Path | None = None) -> Iterator[Path]:
    """Removed by a shell that waits on a pipe from this process, and so even if this process is killed."""
    # Short, since SSH's control sockets go in it.
    folder = tempfile.mkdtemp(prefix="kw-", dir=parent or ("/tmp" if len(tempfile.gettempdir()) > 40 else None))
    script = 'read _; for s in "$0"/*.cm; do ssh -F /dev/null -S "$s" -O exit host; done; rm -rf "$0"'
    with subprocess.Popen(
        ["sh", "-c", script, folder],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    ):
        yield Path(folder)


class Playbooks:
    def __init__(self, folder: Path, access: AnsibleAccess, pythons: Mapping[str, str]) -> None:
        self._folder = folder
        self._access = access
        self._pythons = pythons
        # Ansible reads ranges, ports and patterns into host names, so addresses are not used as names.
        self.aliases = {address: f"host{number}" for number, address in enumerate(pythons)}

    def run(
        self,
        playbook: str,
        variables: Mapping[str, Any],
        listen: Callable[[TaskEvent], None],
        cancelled: Callable[[], bool],
    ) -> str | None:
        """None on success; else Ansible's output that belongs to no host."""
        addresses = {alias: address for address, alias in self.aliases.items()}
        output: list[str] = []
        names = [field.name for field in fields(PLAYS[playbook])]
        skipped = {host: {f"kw_{name}" for name in names if name not in given} for host, given in variables.items()}
        fatal = set(_fatal_tasks(yaml.safe_load((PLAYBOOKS / f"{playbook}.yml").read_text())))
        rescued: set[str] = set()

        def handle(event: Mapping[str, Any]) -> bool:
            kind, data = event.get("event", ""), event.get("event_data", {})
            if kind in ("runner_on_start", "runner_on_ok", "runner_on_failed", "runner_on_unreachable"):
                host, task = addresses[data["host"]], data["task"]
                # Ansible announces a task before it looks at its condition. A rescue's may be on another task's
                # input, so that is announced only once it is known to have run.
                if kind == "runner_on_start" and (host in rescued or data.get("task_action") in skipped[host]):
                    return False
                if host in rescued:
                    listen(TaskEvent(host, task))
                result = None if kind == "runner_on_start" else data.get("res", {})
                failed, unreachable = kind == "runner_on_failed", kind == "runner_on_unreachable"
                listen(TaskEvent(host, task, result, failed, unreachable, task in fatal))
                if failed:
                    rescued.add(host)
            elif kind in ("error", "verbose"):
                output.append(event.get("stdout", ""))
            return False

        work = Path(tempfile.mkdtemp(dir=self._folder))
        try:
            runner = ansible_runner.run(
                private_data_dir=str(work),
                playbook=str(PLAYBOOKS / f"{playbook}.yml"),
                inventory=str(self._inventory(work, variables)),
                envvars=self._environment(work),
                forks=forks(len(variables), os.cpu_count() or 1),
                settings={"pexpect_timeout": 1, "suppress_output_file": True},
                suppress_env_files=True,
                quiet=True,
                event_handler=handle,
                cancel_callback=cancelled,
            )
        finally:
            shutil.rmtree(work)
        return None if runner.status == "successful" else "\n".join(output[-15:]) or f"Ansible {runner.status}"

    def _inventory(self, work: Path, variables: Mapping[str, Any]) -> Path:
        delegates = {given.get("delegate") for given in variables.values()}
        hosts = {
            alias: {**self._access.variables[address], "ansible_python_interpreter": self._pythons[address]}
            for address, alias in self.aliases.items()
            if address in variables or alias in delegates
        }
        # Beyond sshd's MaxSessions, OpenSSH logs in anew for each task, and MaxStartups may turn that login away.
        for alias in hosts.keys() & delegates if len(variables) > SESSIONS else ():
            hosts[alias]["ansible_ssh_retries"] = 5
        shared: dict[str, Shared] = {}
        steps = {self.aliases[address]: {"step": _referring(given, shared)} for address, given in variables.items()}
        groups = {"all": {"hosts": hosts}, "targets": {"hosts": steps, "vars": shared}}
        path = work / "inventory.yml"
        path.touch(0o600)
        with path.open("w", encoding="utf-8") as file:
            yaml.dump(groups, file, _Literal, sort_keys=False)
        return path

    def _environment(self, work: Path) -> dict[str, str]:
        # The operator's own Ansible settings are for their own playbooks, and the runner passes on all that it finds.
        for name in [name for name in os.environ if name.startswith("ANSIBLE_")]:
            os.environ.pop(name, None)
        return {
            **self._access.environment,
            # This installation's ansible-playbook, whether or not its folder is on PATH.
            "PATH": os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", os.defpath)]),
            "LC_ALL": "en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8",
            "ANSIBLE_CONFIG": str(PLAYBOOKS / "ansible.cfg"),
            "ANSIBLE_HOME": str(work / "home"),
            "ANSIBLE_NOCOLOR": "1",
        }
