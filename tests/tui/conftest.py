import pytest

from tests.facts.recording import recorded
from tests.tui.world import World


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    for name in ("NO_COLOR", "COLORFGBG"):
        monkeypatch.delenv(name, raising=False)


def _world(name, monkeypatch):
    world = World(recorded(name)).install(monkeypatch.setattr)
    yield world
    world.answering.set()
    world.released.set()


@pytest.fixture
def bare(monkeypatch):
    """Three bare hosts, and no file."""
    yield from _world("bare", monkeypatch)


@pytest.fixture
def cluster(monkeypatch):
    """Three nodes that run 1.33.4, and their file."""
    for world in _world("installed", monkeypatch):
        world.write_config()
        yield world
