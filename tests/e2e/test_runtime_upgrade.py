"""A newer containerd and runc for members whose runtime Kubewright installed."""

import re
import time

import pytest

from bootstrap.core.versions import Version
from tests.bench.availability import answers, start_client
from tests.e2e.driver import eventually
from tests.lab import mirror, nodes
from tests.lab.runtimes import load_busybox

pytestmark = [pytest.mark.lab, pytest.mark.slow]

# It passes for runc until it is asked for a container.
BROKEN_RUNC = b'#!/bin/sh\n[ "$1" = --version ] && echo runc version 1.1.99 && exit\necho no such kernel >&2; exit 1\n'


def runtimes(lab):
    return {Version.search(node["status"]["nodeInfo"]["containerRuntimeVersion"]) for node in lab.get("nodes")["items"]}


def test_a_broken_runc_is_put_back_and_containerd_goes_from_1_7_to_2_under_running_pods(new_lab):
    lab = new_lab(1, 2, runtimes=("none",))
    lab.change("apply")
    for node in nodes.existing():
        load_busybox(node, "containerd")
    lab.deploy_web()
    eventually(lab.web_answers)
    lab.config.write_text(re.sub(r"(?m)^bundle: .*\n", "", lab.config.read_text()))
    containerd, before = mirror.publish_containerd("sid"), runtimes(lab)

    mirror.publish_runc("1.1.99", lambda: BROKEN_RUNC)
    lab.edit("runc: 1.1.5", "runc: 1.1.99")
    failed = lab.json("apply", "--yes")
    assert "so the old one and its config were put back" in failed["error"], failed
    assert [failure["host"] for failure in failed["failures"]] == ["cp-1"]
    assert "1.1.5" in lab.ssh("cp-1", "runc --version").stdout
    assert "SchedulingDisabled" not in lab.kubectl("get", "nodes").stdout

    lab.edit("runc: 1.1.99", "runc: 1.1.5")
    lab.edit("containerd: 1.7.24", f"containerd: {containerd}")
    start_client(lab, "cp-1", "service", f"http://{lab.get('service', 'web')['spec']['clusterIP']}")
    began = time.time()
    lab.change("apply")
    served = [ok for *_, ok in answers(lab, "cp-1", "service", began)]
    print(f"{sum(served)} of {len(served)} requests were answered")
    assert len(served) > 100 and all(served)
    assert (before, runtimes(lab)) == ({Version(1, 7, 24)}, {containerd})
    assert lab.change("apply")["steps"] == []
