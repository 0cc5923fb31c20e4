"""Executes a plan, a round of steps at a time."""

import threading
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

from bootstrap.artifacts.registries import registry_credentials
from bootstrap.artifacts.source import Source
from bootstrap.config.spec import Spec
from bootstrap.core.api import ApiError
from bootstrap.core.findings import Blocked, Finding, blocks
from bootstrap.core.text import masked, printable
from bootstrap.plan.steps import Plan, Step
from bootstrap.probe.roster import Roster
from bootstrap.probe.ssh.connection import ConnectionLost
from bootstrap.probe.ssh.pool import Connections
from bootstrap.run import backups, events
from bootstrap.run.binding import Binding, NotReady
from bootstrap.run.diagnosis import Symptom, diagnose
from bootstrap.run.lock import Lock
from bootstrap.run.playbook import Playbooks, TaskEvent, private_folder
from bootstrap.run.record import Recorder

Listener = Callable[[events.Event], None]


@dataclass(frozen=True)
class Brakes:
    """Safe to pull from any thread, or from a signal handler."""

    after_step: threading.Event = field(default_factory=threading.Event)
    at_once: threading.Event = field(default_factory=threading.Event)
    """Kills Ansible. kubeadm goes on by itself, and the next run waits for it."""


@dataclass
class Run:
    spec: Spec
    plan: Plan
    roster: Roster
    connections: Connections
    source: Source | None
    lock: Lock
    check_again: Callable[[], Sequence[Finding]]
    listener: Listener
    brakes: Brakes
    collect: Callable[[str, Mapping[str, Any]], None] = lambda host, result: None
    """Given each task's raw result."""

    def __post_init__(self) -> None:
        self._recorder = Recorder(self.spec.cluster.name, self.plan)
        self._emitting = threading.Lock()
        self._failures: list[events.Failed] = []
        self._findings: list[Finding] = []
        self._finished: set[str] = set()
        self._secrets = [password for _, password in registry_credentials(self.spec).values()]

    def execute(self) -> events.Outcome:
        began = time.monotonic()
        pythons = {host.address: host.facts.python for host in self.roster.hosts}
        with private_folder() as folder, self.connections.for_ansible(folder) as access:
            result = self._steps(Playbooks(folder, access, pythons))
        seconds = time.monotonic() - began
        self._emit(events.RunFinished(result, seconds))
        failures, findings, record = tuple(self._failures), tuple(self._findings), str(self._recorder.folder)
        return events.Outcome(result, failures, findings, record, seconds, frozenset(self._finished))

    def _steps(self, playbooks: Playbooks) -> events.Result:
        for together in self.plan.rounds:
            if self.brakes.after_step.is_set() or self.brakes.at_once.is_set():
                return "stopped"
            if together[0].checks_again and blocks(found := self.check_again()):
                self._findings += found
                return "blocked"
            for step in together:
                self._emit(events.StepStarted(step.id))
            with ThreadPoolExecutor() as pool:
                succeeded = list(pool.map(lambda step: self._finishes(step, playbooks), together))
            if not all(succeeded):
                return "failed" if self._failures else "stopped"
        return "done"

    def _finishes(self, step: Step, playbooks: Playbooks) -> bool:
        began = time.monotonic()
        symptoms, cut_short = self._step(step, playbooks)
        for host in step.hosts:
            failed = host in symptoms or None in symptoms
            if failed or not cut_short:
                self._emit(events.HostFinished(step.id, host, not failed))
        self._emit(events.StepFinished(step.id, not symptoms, time.monotonic() - began))
        for address, symptom in () if self.brakes.at_once.is_set() else symptoms.items():
            host = address or step.hosts[0]
            self._failures.append(failure := diagnose(self.plan, step, host, symptom, self._recorder.log_of(host)))
            self._emit(failure)
        if not symptoms:
            self._finished.add(step.id)
        return not symptoms

    def _step(self, step: Step, playbooks: Playbooks) -> tuple[dict[str | None, Symptom], bool]:
        """What went wrong, by host (under None, what belongs to no one host), and whether that stopped the others."""
        if lost := self.lock.lost(step.hosts):
            symptom = Symptom("the connection that held this host's lock was lost", unreachable=True)
            return dict.fromkeys(lost, symptom), True
        symptoms: dict[str | None, Symptom] = {}
        cut_short = False

        def listen(event: TaskEvent) -> None:
            nonlocal cut_short
            if event.result is None:
                self._emit(events.TaskStarted(step.id, event.host, event.task))
                return
            self.collect(event.host, event.result)
            lines = list(event.result.get("log", ()))
            if event.failed or event.unreachable:
                cut_short |= event.fatal
                message = " ".join(str(event.result.get(key, "")) for key in ("msg", "module_stderr")).strip()
                evidence = {name: self._clean(text) for name, text in event.result.get("evidence", {}).items()}
                symptoms.setdefault(event.host, Symptom(self._clean(message), evidence, event.unreachable))
                lines += [message, *(f"-- {name}\n{text}" for name, text in evidence.items())]
            if lines:
                self._emit(events.Logged(step.id, event.host, self._clean("\n".join(lines))))

        binding = Binding(step, self.roster, self.spec.api_port, self.connections, self.source, playbooks.aliases)
        try:
            variables = binding.variables()
            self._secrets += binding.secrets
            said = playbooks.run(step.playbook, variables, listen, self.brakes.at_once.is_set)
            if said and not symptoms:
                raise NotReady(said)
            if step.backup and not symptoms:
                self._findings.append(backups.collect(step, step.backup, self.connections))
        except (NotReady, ApiError, ConnectionLost, Blocked, OSError, ValueError) as error:
            fix = error.findings[0].fix if isinstance(error, Blocked) else None
            symptoms[None] = Symptom(self._clean(str(error)), unreachable=isinstance(error, ConnectionLost), fix=fix)
            self._emit(events.Logged(step.id, step.hosts[0], symptoms[None].message))
        return symptoms, cut_short

    def _clean(self, text: str) -> str:
        for secret in filter(None, self._secrets):
            text = text.replace(secret, "****")
        return printable(masked(text))

    def _emit(self, event: events.Event) -> None:
        with self._emitting:
            self._recorder.add(event)
            self.listener(event)
