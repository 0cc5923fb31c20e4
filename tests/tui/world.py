"""Hosts that answer from recorded facts. Checks, plans and the run record are the real ones; no playbook runs."""

import threading
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from types import SimpleNamespace

from bootstrap.config.load import load_spec
from bootstrap.core.findings import Blocked, Finding, Severity, finding
from bootstrap.core.versions import Version
from bootstrap.jobs.controller import Controller
from bootstrap.run import events
from bootstrap.run.record import Recorder
from tests.facts.recording import Recording, knowledge

RECORDED_STATE = Path(__file__).parent / "state"
"""A state folder with the record of an upgrade on lab nodes."""
VERSIONS = ("1.33.4", "1.33.7", "1.34.3")


@dataclass
class FullSource:
    """A source that holds everything."""

    kind: str = "bundle"
    description: str = "the bundle k8s.tar"
    held: tuple = VERSIONS
    upstream_answers: bool = False

    @property
    def knowledge(self):
        return knowledge()

    def versions(self):
        return list(map(Version.parse, self.held))

    def published(self, label):
        if not self.upstream_answers:
            raise Blocked(Finding("download-failed", Severity.BLOCKER, "the site's name does not resolve"))
        return self.versions()[-1]

    def image_tags(self, version):
        return knowledge().image_tags(version)

    def tools(self):
        return []

    def check(self, needs):
        return []


def _set():
    event = threading.Event()
    event.set()
    return event


@dataclass
class World:
    recording: Recording
    answering: threading.Event = field(default_factory=_set)
    """Cleared, it holds every probe."""
    taken: datetime | None = None
    """By default the time of the recording, since its certificates last only a year."""
    silent: set = field(default_factory=set)
    hold_at: int | None = None
    """The number of a step that waits, half done, for `released`."""
    released: threading.Event = field(default_factory=threading.Event)
    fail_at: int | None = None
    log: str = "changed"
    afterwards: Recording | None = None
    """What the hosts answer once a run has succeeded."""
    login: object = None
    """Called with the Access before hosts are read."""
    sources: dict = field(default_factory=lambda: {kind: FullSource(kind) for kind in ("bundle", "online", "cache")})
    in_cluster: list = field(default_factory=list)
    """What a scan of the cluster finds."""
    rehearsal: list = field(default_factory=lambda: [finding("rehearsal-passed", "the rehearsal passed")])
    """What one finds."""
    rehearsed: list = field(default_factory=list)
    probed: list = field(default_factory=list)
    ran: list = field(default_factory=list)
    """The goal and the id of each step that finished."""

    def install(self, patch):
        """`patch` is `monkeypatch.setattr`."""
        world = self

        class Recorded(Controller):
            source = world.sources["bundle"]

            def look(self):
                return world.gather_facts(self.spec.nodes, self.connections)

            def lock(self):
                self._lock = SimpleNamespace(release=lambda: None)

            def _run(self, plan, roster, ignore, listener, stop_request):
                return world.execute(self.spec, plan, listener, stop_request)

        patch("bootstrap.jobs.interactive_session.Controller", Recorded)
        patch("bootstrap.jobs.controller.rehearse", self.rehearse)
        patch("bootstrap.jobs.new_cluster.gather_host_facts", self.gather_facts)
        patch("bootstrap.jobs.new_cluster.check_ports", self.check_ports)
        patch("bootstrap.jobs.version_choices.open_source", self.open_source)
        patch("bootstrap.jobs.apply.check_ports", self.check_ports)
        patch("bootstrap.jobs.apply.read_workloads", lambda *_: self.recording.workloads)
        patch("bootstrap.jobs.api_dry_run.send_dry_run", lambda _, hosts, requests: self.recording.dry_run(requests))
        patch("bootstrap.jobs.apply.scan_cluster", lambda *_: [])
        patch("bootstrap.jobs.scan.scan_cluster", lambda *_: self.in_cluster)
        patch("tui.screens.hosts.configured_hosts", lambda: list(self.recording.hosts))
        return self

    def rehearse(self, plan, *_):
        self.rehearsed.append(plan.goal)
        return self.rehearsal

    def write_config(self):
        Path("cluster.yaml").write_text(self.recording.config)
        return load_spec(Path("cluster.yaml"))

    def open_source(self, spec, *, offline, **_):
        return self.sources["bundle" if spec.cluster.bundle else "cache" if offline else "online"]

    def gather_facts(self, nodes, connections):
        assert self.answering.wait(60)
        if self.login:
            self.login(connections)
        facts, asked = self.recording.facts(), [node.address for node in nodes]
        self.probed += asked
        hosts = {host: facts.hosts[host] for host in asked if host in facts.hosts and host not in self.silent}
        failures = tuple(
            finding("ssh-unreachable", "nothing answers on port 22", "start sshd, or correct the address", host=host)
            for host in asked
            if host not in hosts
        )
        return replace(facts, taken=self.taken or facts.taken, hosts=hosts, failures=failures)

    def check_ports(self, connections, targets):
        return self.recording.check_ports(targets)

    def execute(self, spec, plan, listener, stop_request):
        recorder = Recorder(spec.cluster.name, plan)

        def emit(event):
            recorder.add(event)
            listener(event)

        def ended(result, *failures):
            emit(events.RunFinished(result, 1))
            return events.Outcome(result, failures)

        for number, step in enumerate(plan.steps, 1):
            if stop_request.after_step.is_set():
                return ended("stopped")
            emit(events.StepStarted(step.id))
            for host in step.hosts:
                emit(events.TaskStarted(step.id, host, step.title))
                emit(events.Logged(step.id, host, self.log.replace("HOST", host)))
            if number == self.hold_at:
                assert self.released.wait(120)
            failing = step.hosts[-1] if number == self.fail_at else None
            for host in step.hosts:
                emit(events.HostFinished(step.id, host, host != failing))
            emit(events.StepFinished(step.id, not failing, 2))
            if failing:
                state = f"The step may be half done; {number - 1} of {len(plan.steps)} steps had finished"
                cause, fix = "no space left on device", "free space on the host"
                emit(failure := events.Failed(step.id, failing, cause, "", state, fix, f"runs/0001/{failing}.log"))
                return ended("failed", failure)
            self.ran.append((plan.goal, step.id))
        self.recording = self.afterwards or self.recording
        return ended("done")
