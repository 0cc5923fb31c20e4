"""The TUI in a real terminal, on real nodes. tests/tui/test_terminal.py presses the same keys on recorded facts."""

import re

import pytest

from tests.lab import site
from tests.tui import journey
from tests.tui.terminal import terminal

pytestmark = [pytest.mark.lab, pytest.mark.slow]


def test_keys_alone_lead_from_an_empty_folder_to_a_running_cluster_and_an_upgrades_dry_run(new_lab, tmp_path):
    lab = new_lab(control_planes=1, workers=1)
    config = re.sub(r"kubernetesVersion: \S+", "kubernetesVersion: v1.33.4", lab.config.read_text())
    (folder := tmp_path / "empty").mkdir()
    environment = site.environment() | {"XDG_STATE_HOME": str(lab.folder / "state")}

    with terminal(site.command("kubewright"), folder, environment) as screen:
        journey.install(screen, config, seconds=900)
        assert re.fullmatch(r"Upgrade \S+ from 1\.33\.4 to 1\.34\.3", journey.plan_next_minor(screen))
        screen.press("q")
        screen.wait_for("ended with status 0")

    nodes = {each["metadata"]["name"]: each["status"] for each in lab.get("nodes")["items"]}
    assert sorted(nodes) == ["cp-1", "w-1"]
    for status in nodes.values():
        assert status["nodeInfo"]["kubeletVersion"] == "v1.33.4"
        assert [each["status"] for each in status["conditions"] if each["type"] == "Ready"] == ["True"]
    assert lab.json("apply", "-f", folder / "cluster.yaml", "--dry-run")["steps"] == []
