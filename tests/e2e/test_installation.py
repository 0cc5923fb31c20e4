"""Kubewright as users install it: from a wheel, or from a bundle, into an environment that is not on PATH."""

import json
import sys
from pathlib import Path

import pytest

from tests.lab import mirror, parts

pytestmark = pytest.mark.lab

PYTHON = Path(sys.executable).resolve()
# The lines of docs/install.md.
FROM_BUNDLE = f"""
tar -xf site.tar wheels
{PYTHON} -m venv --without-pip kubewright
kubewright/bin/python "$(echo wheels/pip-*.whl)/pip" install --no-index --find-links wheels kubewright
"""


def assert_changes_a_host(lab, program):
    lab.ssh("w-1", "rm /etc/modules-load.d/kubewright.conf")
    command = ("env", "--chdir=/", "PATH=/usr/bin:/bin", program, "apply", "-f", lab.config, "--yes", "-o", "json")
    assert [step["hosts"] for step in json.loads(lab.run(*command).stdout)["steps"]] == [["w-1"]]
    lab.ssh("w-1", "test -e /etc/modules-load.d/kubewright.conf")


def test_a_wheel_and_a_bundle_made_with_it_each_give_a_working_controller(cluster, tmp_path):
    offline = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(parts.wheels()), "PIP_CONFIG_FILE": "/dev/null"}
    pip, checkout = (sys.executable, "-m", "pip"), Path(__file__).parents[2]
    cluster.run(*pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, checkout, env=offline)
    cluster.run(PYTHON, "-m", "venv", "--without-pip", tmp_path / "tool")
    wheel = next(tmp_path.glob("*.whl"))
    cluster.run(*pip, "--python", tmp_path / "tool/bin/python", "install", "--no-compile", wheel, env=offline)
    assert_changes_a_host(cluster, tmp_path / "tool/bin/kubewright")

    mirror.publish("1.33.4")
    create = ("bundle", "create", "--with-kubewright", "--out", tmp_path / "site.tar")
    cluster.run(tmp_path / "tool/bin/kubewright", *create, env=offline)
    cluster.run("env", "-i", f"--chdir={tmp_path}", "PATH=/usr/bin:/bin", "sh", "-ec", FROM_BUNDLE)
    (tmp_path / "site.tar").unlink()
    assert_changes_a_host(cluster, tmp_path / "kubewright/bin/kubewright")
