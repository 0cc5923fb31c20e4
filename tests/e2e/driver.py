"""The running lab, as a test uses it: the operator's commands, and root on each node."""

import json
import shlex
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

import yaml

from tests.lab import nodes, site


@dataclass(frozen=True)
class Lab:
    folder: Path
    """The operator's, with `cluster.yaml` in it."""
    rehearses: bool = False
    """Otherwise `apply` and `upgrade` get `--no-rehearse`, unless they are asked to rehearse."""

    @property
    def config(self):
        return self.folder / "cluster.yaml"

    def edit(self, old, new):
        text = self.config.read_text()
        assert old in text
        self.config.write_text(text.replace(old, new, 1))

    def start(self, *argv, env=None, **options):
        if argv[:2] in (("kubewright", "apply"), ("kubewright", "upgrade")) and not self.rehearses:
            argv += ("--no-rehearse",) * ("--rehearse" not in argv)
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
        return _checked(nodes.named(node).shell(script, input), check)

    def kubectl(self, *arguments, input=None, check=True, on="cp-1"):
        return self.ssh(on, shlex.join(["exec", "kubectl", *arguments]), check, input)

    def get(self, *arguments, **options):
        return json.loads(self.kubectl("get", *arguments, "--output=json", **options).stdout)

    def address(self, node):
        return nodes.named(node).address

    def change(self, *arguments, **options):
        """The report of a run that must succeed."""
        return json.loads(self.kubewright(*arguments, "--yes", "-o", "json", **options).stdout)

    def reaches(self, node, ssh, *flags, env=None):
        """The report of an apply that logs in to `node` with these settings, and has a small repair to make there."""
        first, *rest = yaml.safe_load_all(self.config.read_text())
        first["workers"] = [{"address": each, "ssh": ssh} if each == node else each for each in first["workers"]]
        (self.folder / "reaches.yaml").write_text(yaml.safe_dump_all([first, *rest]))
        self.ssh(node, "rm -f /etc/modules-load.d/kubewright.conf")
        return self.json("apply", "-f", "reaches.yaml", "--yes", *flags, env=env)

    def versions(self, on="cp-1"):
        """The API server's, and every kubelet's."""
        server = json.loads(self.kubectl("get", "--raw", "/version", on=on).stdout)["gitVersion"]
        listed = self.get("nodes", on=on)["items"]
        return {server, *(node["status"]["nodeInfo"]["kubeletVersion"] for node in listed)}

    def deploy_web(self):
        self.kubectl("apply", "--filename=-", input=Path(__file__).with_name("web.yaml").read_text())
        self.kubectl("rollout", "status", "deployment/web", "--timeout=120s")

    def web_answers(self, on="cp-1"):
        address = self.get("service", "web", on=on)["spec"]["clusterIP"]
        fetch = f"import urllib.request as u; print(u.urlopen('http://{address}', timeout=2).read().decode())"
        return self.ssh(on, "python3", check=False, input=fetch).stdout.strip() == "ok"

    def processes(self, node):
        """The daemons and containers, each with its pid, which a restart changes."""
        names = "kubelet,containerd,etcd,kube-apiserver,kube-controller,kube-scheduler,kube-proxy,coredns,pause"
        return set(self.ssh(node, f"ps -C {names} -o pid=,comm=").stdout.splitlines())

    def files(self, node):
        """Size and time of every file, but for logs and what the running cluster itself keeps changing."""
        busy = (
            "/var/log",
            "/var/lib/containerd",
            "/var/lib/docker",
            "/var/lib/dockershim",
            "/var/lib/etcd",
            "/var/lib/kubelet/pods",
            "/var/lib/systemd",
        )
        pruned = " -o ".join(f"-path {path}" for path in busy)
        listing = f"find / /var -xdev \\( {pruned} \\) -prune -o ! -type d -printf '%p %s %T@\\n'"
        return set(self.ssh(node, listing).stdout.splitlines())


def ids(report, severity="blocker"):
    return sorted({finding["id"] for finding in report["findings"] if finding["severity"] == severity})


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
