import json
import signal

import pytest

from bootstrap.cli.main import run
from tests.facts.recording import recorded
from tests.run.stand_ins import Site


@pytest.fixture
def handlers(monkeypatch):
    installed = {}
    monkeypatch.setattr(signal, "signal", installed.__setitem__)
    return installed


@pytest.fixture
def site_of(monkeypatch, tmp_path, handlers):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.setattr("time.sleep", lambda _: None)
    return lambda cluster: Site(cluster, monkeypatch, tmp_path)


@pytest.fixture
def site(site_of):
    return site_of(recorded("installed"))


@pytest.fixture
def kubewright(capsys):
    """The exit code, and the one JSON document."""

    def command(line):
        code = run([*line.split(), "-o", "json"])
        report = json.loads(capsys.readouterr().out)
        assert report["ok"] == (code == 0)
        return code, report

    return command
