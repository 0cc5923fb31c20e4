"""Labs for tests. One runs at a time: `new_lab` replaces it, and `cluster` is shared for as long as it stands."""

import os
import shutil
from functools import cache

import pytest

from tests.e2e import watch
from tests.e2e.driver import Lab
from tests.lab import control, mirror, parts, site
from tests.lab.home import BUNDLES, LIVE, unavailable
from tests.lab.node import Node

KEEP = bool(os.environ.get("KUBEWRIGHT_LAB_KEEP"))
"""Leave the lab up afterwards, and use the shared cluster and the bundles that an earlier run left."""
SHARED = LIVE / "shared"


def pytest_collection_modifyitems(items):
    """Tests of the shared cluster run together, before any that uses it up or replaces it."""
    order = ("cluster", "last_use_of_cluster", "new_lab", "bare_hosts")
    items.sort(key=lambda item: max((order.index(name) for name in item.fixturenames if name in order), default=-1))


@pytest.fixture(scope="session")
def lab_machine():
    if reason := unavailable():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
    yield
    if not KEEP:
        control.down()


@cache
def bundle_of(*versions):
    kept = BUNDLES / f"k8s-{'-'.join(versions)}.tar"
    return kept if KEEP and kept.exists() else control.bundle(*versions)


@pytest.fixture(scope="session")
def new_lab(lab_machine):
    def make(control_planes=1, workers=2, *, versions=("1.33.4", "1.34.3"), runtimes=("containerd",)):
        """Bare hosts, and a config for the first of `versions` with a bundle of them all."""
        config = control.up(control_planes, workers, versions[0], runtimes, lambda: bundle_of(*versions))
        return Lab(config.parent)

    return make


@pytest.fixture
def cluster(request, lab_machine):
    """cp-1, w-1 and w-2, running 1.33.4 and the `web` Service. Leave it as you found it."""
    lab = Lab(control.CONFIG.parent)
    if not (SHARED.exists() and site.is_up()):
        request.getfixturevalue("new_lab")()
        with watch.watching(lab.folder / "install.json"):
            lab.change("apply")
        lab.deploy_web()
        SHARED.write_bytes(lab.config.read_bytes())
    lab.config.write_bytes(SHARED.read_bytes())
    failed = request.session.testsfailed
    yield lab
    if request.session.testsfailed > failed and request.node.get_closest_marker("slow"):
        SHARED.unlink(missing_ok=True)


@pytest.fixture
def last_use_of_cluster(cluster):
    SHARED.unlink()
    return cluster


@pytest.fixture
def bare_hosts(request, new_lab):
    """cp-1, w-1 and w-2 with no Kubernetes, shared by tests that install none."""
    lab, mark = Lab(control.CONFIG.parent), LIVE / "bare"
    if not (mark.exists() and site.is_up()):
        mark.write_bytes(new_lab().config.read_bytes())
    lab.config.write_bytes(mark.read_bytes())
    failed = request.session.testsfailed
    yield lab
    if request.session.testsfailed > failed:
        mark.unlink()


@pytest.fixture
def kubeadm_on_node(cluster):
    def run(version, arguments, config=None):
        program = f"/var/kubeadm-{version}"
        if not (copy := Node("cp-1").folder / program[1:]).exists():
            mirror.publish(version)
            shutil.copy(parts.kubernetes(version) / "kubeadm", copy)
        option = " --config /run/asked.yaml" if config else ""
        script = f"cat > /run/asked.yaml; {program} {' '.join(arguments)}{option}"
        return cluster.ssh("cp-1", script, check=False, input=config)

    return run
