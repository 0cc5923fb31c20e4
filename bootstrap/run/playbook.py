"""Runs one playbook through ansible-runner. Its files, which hold secrets, are in a short-lived private folder."""

import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any, NamedTuple

import ansible_runner
import yaml

from bootstrap.probe.ssh.inventory import AnsibleAccess

PLAYBOOKS = Path(str(files("playbooks")))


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


_Literal.add_representer(str, _Literal.represent_text)


class _Task(NamedTuple):
    needs: str = "step"
    """The variable without which it is skipped. `step.NAME is defined` is the only condition in use."""
    fatal: bool = False


def _tasks(tasks: list[dict[str, Any]], parent: _Task) -> Iterator[tuple[str, _Task]]:
    for task in tasks:
        needs = task["when"].split()[0].removeprefix("step.") if "when" in task else parent.needs
        own = _Task(needs, parent.fatal or bool(task.get("run_once") or task.get("any_errors_fatal")))
        yield task["name"], own
        for part in ("tasks", "block", "rescue", "always"):
            yield from _tasks(task.get(part, []), own)


@contextmanager
def private_folder() -> Iterator[Path]:
    """Removed by a shell that waits on a pipe from this process, and so even if this process is killed."""
    # Short, since SSH's control sockets go in it.
    folder = tempfile.mkdtemp(prefix="kw-", dir="/tmp" if len(tempfile.gettempdir()) > 40 else None)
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
        """None on success; else what Ansible said that belongs to no host."""
        addresses = {alias: address for address, alias in self.aliases.items()}
        said: list[str] = []
        tasks = dict(_tasks(yaml.safe_load((PLAYBOOKS / f"{playbook}.yml").read_text()), _Task()))

        def handle(event: Mapping[str, Any]) -> bool:
            kind, data = event.get("event", ""), event.get("event_data", {})
            if kind in ("runner_on_start", "runner_on_ok", "runner_on_failed", "runner_on_unreachable"):
                host, task = addresses[data["host"]], tasks.get(data["task"], _Task())
                # Ansible announces a task before it looks at its condition.
                if task.needs not in ("step", *variables[host]):
                    return False
                result = None if kind == "runner_on_start" else data.get("res", {})
                failed, unreachable = kind == "runner_on_failed", kind == "runner_on_unreachable"
                listen(TaskEvent(host, data["task"], result, failed, unreachable, task.fatal))
            elif kind in ("error", "verbose"):
                said.append(event.get("stdout", ""))
            return False

        work = Path(tempfile.mkdtemp(dir=self._folder))
        try:
            runner = ansible_runner.run(
                private_data_dir=str(work),
                playbook=str(PLAYBOOKS / f"{playbook}.yml"),
                inventory=str(self._inventory(work, variables)),
                envvars=self._environment(work),
                settings={"pexpect_timeout": 1, "suppress_output_file": True},
                suppress_env_files=True,
                quiet=True,
                event_handler=handle,
                cancel_callback=cancelled,
            )
        finally:
            shutil.rmtree(work)
        return None if runner.status == "successful" else "\n".join(said[-15:]) or f"Ansible {runner.status}"

    def _inventory(self, work: Path, variables: Mapping[str, Any]) -> Path:
        hosts = {
            alias: {**self._access.variables[address], "ansible_python_interpreter": self._pythons[address]}
            for address, alias in self.aliases.items()
        }
        targets = {self.aliases[address]: {"step": given} for address, given in variables.items()}
        path = work / "inventory.yml"
        path.touch(0o600)
        with path.open("w", encoding="utf-8") as file:
            yaml.dump({"all": {"hosts": hosts}, "targets": {"hosts": targets}}, file, _Literal, sort_keys=False)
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
