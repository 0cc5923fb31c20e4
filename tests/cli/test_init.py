import json
from pathlib import Path

import pytest

from bootstrap.cli.main import run
from bootstrap.config.load import load_spec
from bootstrap.core.versions import Minor, Version
from bootstrap.knowledge.base import load_knowledge

FILE = Path("cluster.yaml")


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_flags_become_a_file_that_validates(capsys):
    flags = "--name 007 --control-plane cp-[1-3] --worker w[09-10],no --worker 192.0.2.7 --kubernetes-version 1.34.3"
    flags += " --ssh-user ops --network none --pod-subnet 10.32.0.0/16 -o json"
    assert run(["init", *flags.split()]) == 0
    assert json.loads(capsys.readouterr().out)["file"] == "cluster.yaml"
    spec = load_spec(FILE)
    assert [node.address for node in spec.nodes] == ["cp-1", "cp-2", "cp-3", "w09", "w10", "no", "192.0.2.7"]
    assert (spec.cluster.name, spec.cluster.ssh.user, spec.cluster.network) == ("007", "ops", "none")
    assert (spec.version, spec.pod_subnet) == (Version(1, 34, 3), "10.32.0.0/16")
    assert run(["validate"]) == 0


@pytest.mark.parametrize("minor", [None, "1.33"])
def test_the_version_is_the_newest_known_patch(minor):
    knowledge = load_knowledge()
    assert run(["init", *(["--kubernetes-version", minor] if minor else [])]) == 0
    assert load_spec(FILE).version == knowledge.newest_patch(Minor.parse(minor) if minor else knowledge.newest_minor)


def test_a_bundle_is_found_from_a_file_in_another_folder_and_decides_the_version():
    Path("site").mkdir()
    assert run(["init", "-f", "site/c.yaml", "--bundle", "my: #bundle.tar"]) == 0
    spec = load_spec(Path("site/c.yaml"))
    assert (spec.cluster.bundle.resolve(), spec.version) == (Path("my: #bundle.tar").resolve(), None)


def test_a_file_is_overwritten_only_by_force(capsys):
    FILE.write_text("mine")
    assert (run(["init"]), FILE.read_text()) == (3, "mine")
    assert "--force" in capsys.readouterr().out
    assert run(["init", "--force"]) == 0
    assert load_spec(FILE).cluster.name == "my-cluster"


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--name", "My Cluster"], "DNS label"),
        (["--name", "a\nworkers: [x]"], "DNS label"),
        (["--worker", "w[3-1]"], "backwards"),
        (["--worker", "cp-1"], "same address"),
        (["--control-plane", ""], "one host or more"),
        (["--kubernetes-version", "new"], "full version"),
        (["--kubernetes-version", "1.28"], "installs need 1.31"),
        (["--network", "calico"], "routed, none"),
        (["--pod-subnet", "10.96.0.0/16"], "overlaps"),
    ],
)
def test_a_bad_flag_is_wrong_usage_and_writes_nothing(flags, said, capsys):
    assert run(["init", *flags]) == 2
    assert said in capsys.readouterr().err
    assert not FILE.exists()
