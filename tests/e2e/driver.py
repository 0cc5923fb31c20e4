"""The running lab, as a test uses it: the operator's commands, and root on each node."""

import json
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from tests.lab import site
from tests.lab.node import Node


@dataclass(frozen=True)
class Lab:
    folder: Path
    """The operator's, with `cluster.yaml` in it."""

    @property
    def config(self):
        return self.folder / "cluster.yaml"

    def edit(self, old, new):
        text = self.config.read_text()
        assert old in text
        self.config.write_text(text.replace(old, new, 1))

    def start(self, *argv, env=None, **options):
        environment = site.environment() | {"XDG_STATE_HOME": str(self.folder / "state")} | (env or {})
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        return subprocess.Popen(site.command(*argv), env=environment, cwd=self.folder, text=True, **pipes | options)

    def run(self, *argv, env=None, check=True, input=None):
        with self.start(*argv, env=env) as process:
            said = process.communicate(input)
        return _checked(subprocess.CompletedProcess(argv, process.returncode, *said), check)

    def kubewright(self, *arguments, **options):
        return self.run("kubewright", *arguments, **options)

    def json(self, *arguments, **options):
        """The report, whatever the exit code."""
        done = self.kubewright(*arguments, "-o", "json", check=False, **options)
        assert done.returncode in (0, 1, 3) and done.stdout, done.stderr
        return json.loads(done.stdout)

    def ssh(self, node, script, check=True, input=None):
        return _checked(Node(node).shell(script, input), check)

    def kubectl(self, *arguments, input=None, check=True, on="cp-1"):
        command = [*Node(on).command('exec kubectl "$@"'), "kubectl", *arguments]
        return _checked(subprocess.run(command, input=input or "", capture_output=True, text=True), check)

    def get(self, *arguments, **options):
        return json.loads(self.kubectl("get", *arguments, "--output=json", **options).stdout)

    def address(self, node):
        return Node(node).address


def eventually(condition, seconds=120):
    """Repeat until it is true and asserts nothing false."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            result = condition()
            assert result
            return result
        except AssertionError:
            if time.monotonic() > deadline:
                raise
        time.sleep(1)


def _checked(done, check):
    assert not check or done.returncode == 0, f"exit {done.returncode}\n{done.stdout[-6000:]}\n{done.stderr[-6000:]}"
    return done
