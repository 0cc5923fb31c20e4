"""The real controller, planner and run, over recorded facts. SSH, the lock, the bundle and Ansible are stand-ins."""

import json
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace

from bootstrap.artifacts.source import CachedFile
from bootstrap.core.findings import Blocked
from bootstrap.core.versions import Version
from bootstrap.probe.host import CA
from bootstrap.probe.ssh.remote import Result
from bootstrap.run.lock import lock_held
from bootstrap.run.playbook import TaskEvent
from tests.facts.recording import knowledge
from tests.plan.planned import facts_of
from tests.run.backup_samples import Sending


class Bundle:
    kind, description = "bundle", "the bundle"

    def __init__(self):
        self.knowledge = knowledge()
        self.image_tags = self.knowledge.image_tags

    def versions(self):
        return [Version.parse(each) for each in ("1.32.3", "1.33.4", "1.34.3")]

    def tools(self):
        return []

    def check(self, needs):
        return []

    def file(self, wanted, with_index=()):
        return CachedFile(Path("/cached"), "0" * 64, 0)

    image_archive = file


class Site:
    """`answer(playbook, variables)` may give each failing host's result."""

    def __init__(self, cluster, monkeypatch, folder):
        self.cluster, self.file = cluster, folder / "cluster.yaml"
        self.file.write_text(cluster.config)
        self.played, self.holder, self.lost_locks, self.locked = [], None, set(), False
        self.answer = lambda playbook, variables: None
        self.rehearsals, self.sandboxes = [], {}
        """How many playbooks had been played before each; and by host, what its sandbox gives."""
        self.aliases = {address: address for address in cluster.hosts}
        for name, value in {
            "jobs.controller.Connections": lambda access: nullcontext(self),
            "jobs.controller.Lock": lambda connections: self,
            "jobs.controller.gather_facts": lambda spec, connections: self.look(),
            "jobs.controller.open_source": lambda *_, **__: Bundle(),
            "jobs.apply.check_ports": lambda _, targets: self.cluster.check_ports(targets),
            "jobs.apply.read_workloads": lambda api: self.cluster.workloads,
            "jobs.api_dry_run.send_dry_run": lambda _, hosts, requests: self.cluster.dry_run(requests),
            "jobs.apply.scan_cluster": lambda *_: [],
            "run.binding.SshApi": lambda *_: self,
            "run.execute.Playbooks": lambda *_: self,
        }.items():
            monkeypatch.setattr(f"bootstrap.{name}", value)
        monkeypatch.chdir(folder)

    def look(self):
        return facts_of(self.cluster)

    def open(self, nodes):
        return []

    def for_ansible(self, folder):
        return nullcontext()

    def __contains__(self, address):
        return address in self.cluster.hosts

    def __getitem__(self, address):
        ca = Result(0, self.cluster.hosts["cp-1"]["certificates"].get(CA, "").encode(), "")
        return SimpleNamespace(run=lambda argv: ca, start=lambda argv: Sending(address.encode()))

    def get(self, path):
        return json.dumps({"items": self.cluster.cluster["nodes"]}).encode()

    def take(self, addresses):
        if self.holder:
            raise Blocked(lock_held("cp-1", self.holder))
        self.locked = True

    def lost(self, addresses):
        return [address for address in addresses if address in self.lost_locks]

    def release(self):
        self.locked = False

    def _rehearse(self, variables, listen):
        self.rehearsals.append(len(self.played))
        for host in variables:
            result = self.sandboxes.get(host, {"reports": []})
            listen(TaskEvent(host, "Work", result, failed="msg" in result))

    def run(self, playbook, variables, listen, cancelled):
        assert self.locked
        json.dumps(variables)  # Nothing is left unbound.
        if playbook == "rehearse":
            return self._rehearse(variables, listen)
        self.played.append(playbook)
        failures = self.answer(playbook, variables) or {}
        for host in variables:
            listen(TaskEvent(host, "Work"))
            listen(TaskEvent(host, "Work", failures.get(host, {"log": ["worked"]}), failed=host in failures))
        return "Ansible failed" if failures else None
